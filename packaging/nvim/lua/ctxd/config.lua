-- The user's settings, and where the daemon and its program are.
local M = {}

---@class ctxd.Config
---@field program? string the ctxd program
---@field format? string replaces the default line, as in "{model} {percent}"
---@field autostart? boolean start the daemon when it is not running
---@field autoplace? boolean add the line to Neovim's stock status line

---@param name string
---@return string? value nil when unset or empty
function M.env(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---@return ctxd.Config
function M.get()
  return vim.tbl_extend("keep", vim.g.ctxd or {}, {
    format = M.env("CTXD_FORMAT"),
    autostart = M.env("CTXD_AUTOSTART") ~= "0",
    autoplace = true,
  })
end

---The setting, else the program that installed this plugin, else the one on PATH.
---@return string
function M.program()
  local chosen = M.get().program
  if chosen then
    return vim.fs.normalize(chosen)
  end
  local record = vim.api.nvim_get_runtime_file("ctxd-program", false)[1]
  local installer = record and vim.fn.readfile(record)[1]
  return installer and vim.fn.executable(installer) == 1 and installer or "ctxd"
end

---@return string
function M.socket()
  local runtime = M.env("XDG_RUNTIME_DIR")
  local dir = runtime and runtime .. "/ctxd" or ("%s/ctxd-%d"):format(M.env("TMPDIR") or "/tmp", vim.uv.getuid())
  return M.env("CTXD_SOCKET") or dir .. "/ctxd.sock"
end

return M
