-- :checkhealth ctxd
local M = {}

local PATIENCE_MS = 2000

local function check_program()
  local program = require("ctxd.config").program()
  if vim.fn.executable(program) == 1 then
    vim.health.ok("program: " .. vim.fn.exepath(program))
  else
    vim.health.warn(program .. " was not found, so the daemon cannot be started from here", {
      "Put ctxd on PATH, or set program in vim.g.ctxd.",
    })
  end
end

local function check_daemon()
  local ctxd = require("ctxd")
  vim.wait(PATIENCE_MS, function()
    local status, problem = ctxd.status()
    -- After a failure, only a daemon that is being started is worth the wait.
    return status ~= nil or problem ~= nil and not require("ctxd.config").get().autostart
  end)
  local status, problem = ctxd.status()
  if not status then
    return vim.health.error(problem or "the daemon does not answer", { "Run `ctxd doctor` in a shell." })
  end
  vim.health.ok("subscribed at " .. require("ctxd.config").socket())
  vim.health.info(status.line == "" and "no profile or session here, so the line is empty" or status.line)
end

function M.check()
  vim.health.start("ctxd")
  if vim.fn.has("nvim-0.10") == 0 then
    return vim.health.error("Neovim 0.10 or later is needed")
  end
  check_program()
  check_daemon()
end

return M
