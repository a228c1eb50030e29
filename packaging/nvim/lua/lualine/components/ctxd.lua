-- The lualine component:  sections = { lualine_x = { "ctxd" } }
local ctxd = require("ctxd")

local Component = require("lualine.component"):extend()

---Takes only the foreground, so the section keeps its own background.
---@return { fg?: string }
local function level_color()
  local _, highlight = ctxd.segment()
  local fg = vim.api.nvim_get_hl(0, { name = highlight, link = false }).fg
  return { fg = fg and ("#%06x"):format(fg) }
end

---@param options table
function Component:init(options)
  Component.super.init(self, vim.tbl_extend("keep", options or {}, { color = level_color }))
  vim.api.nvim_create_autocmd("User", {
    group = vim.api.nvim_create_augroup("ctxd.lualine", {}),
    pattern = "CtxdUpdate",
    callback = function()
      require("lualine").refresh()
    end,
  })
end

---@return string
function Component.update_status()
  return (ctxd.segment())
end

return Component
