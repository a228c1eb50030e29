-- Shows the line to users who have no status line of their own.
local M = {}

local SEGMENT = "%{%v:lua.require'ctxd'.statusline()%} "

-- What Neovim draws while 'statusline' is empty, its default before 0.11.
local CLASSIC = "%<%f %h%w%m%r%=%-14.(%l,%c%V%) %P"

function M.in_stock_statusline()
  local stock = vim.api.nvim_get_option_info2("statusline", {}).default
  if not require("ctxd.config").get().autoplace or vim.go.statusline ~= stock then
    return
  end
  local line = stock == "" and CLASSIC or stock --[[@as string]]
  local _, split = line:find("%=", 1, true)
  split = split or #line
  vim.go.statusline = line:sub(1, split) .. SEGMENT .. line:sub(split + 1)
end

return M
