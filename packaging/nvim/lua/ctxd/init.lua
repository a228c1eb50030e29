-- ctxd's line for the current buffer's project. See :help ctxd.
local config = require("ctxd.config")

local M = {}

local HIGHLIGHTS = { ok = "CtxdOk", warn = "CtxdWarn", compress = "CtxdCompress" }

local client = require("ctxd.client").new(function()
  vim.api.nvim_exec_autocmds("User", { pattern = "CtxdUpdate", modeline = false })
  vim.cmd("redrawstatus!")
end)

-- Made absolute once, since Neovim's directory can change.
local home = config.env("HERMES_HOME")
home = home and vim.fn.fnamemodify(home, ":p")

---@type string? the directory followed, before its symlinks are resolved
local directory

local function define_highlights()
  vim.api.nvim_set_hl(0, "CtxdOk", { link = "DiagnosticOk", default = true })
  vim.api.nvim_set_hl(0, "CtxdWarn", { link = "DiagnosticWarn", default = true })
  vim.api.nvim_set_hl(0, "CtxdCompress", { link = "DiagnosticError", default = true })
end

---Help, terminals and pickers belong to no project, so they keep the last one.
---@return string
local function buffer_directory()
  local name = vim.api.nvim_buf_get_name(0)
  if vim.bo.buftype ~= "" then
    return directory or vim.fn.getcwd()
  end
  return vim.startswith(name, "/") and vim.fs.dirname(name) or vim.fn.getcwd()
end

local function follow_buffer()
  local dir = buffer_directory()
  directory = dir
  vim.uv.fs_realpath(dir, vim.schedule_wrap(function(_, physical)
    if dir == directory then
      client:follow({ cwd = physical or dir, home = home, format = config.get().format })
    end
  end))
end

local started = false

-- Nothing connects until something asks for the line.
local function start()
  if started then
    return
  end
  started = true
  vim.schedule(function()
    local group = vim.api.nvim_create_augroup("ctxd", {})
    vim.api.nvim_create_autocmd({ "BufEnter", "BufFilePost", "DirChanged" }, {
      group = group,
      callback = vim.schedule_wrap(follow_buffer), -- by then a plugin has set its buffer's type
    })
    vim.api.nvim_create_autocmd("ColorScheme", { group = group, callback = define_highlights })
    define_highlights()
    follow_buffer()
  end)
end

---Changes settings. Calling it is optional.
---@param options? ctxd.Config
function M.setup(options)
  vim.g.ctxd = vim.tbl_extend("force", vim.g.ctxd or {}, options or {})
  if started then
    follow_buffer()
  end
end

---@return ctxd.Status? status the daemon's latest answer
---@return string? problem why there is none
function M.status()
  start()
  return client.status, client.problem
end

---@return string text the line, escaped for 'statusline'
---@return string highlight the group for its level
function M.segment()
  local status = M.status()
  if not status then
    return "", HIGHLIGHTS.ok
  end
  return (status.line:gsub("%%", "%%%%")), HIGHLIGHTS[status.level] or HIGHLIGHTS.ok
end

---The coloured line, for a %{% %} item of 'statusline' or 'winbar'.
---@return string
function M.statusline()
  local text, highlight = M.segment()
  return text == "" and "" or ("%%#%s#%s%%*"):format(highlight, text)
end

---Opens a window with the details behind the line.
function M.details()
  require("ctxd.details").open(M.status)
end

return M
