-- One subscription to the daemon, kept alive across its restarts.
-- Every callback is scheduled, so the state changes only on the main loop.
local config = require("ctxd.config")

local FIRST_RETRY_MS, LAST_RETRY_MS = 100, 10000
-- A daemon that is silent for this long counts as gone.
local ANSWER_MS = 3000

---@class ctxd.Status
---@field line string
---@field level "ok"|"warn"|"compress"
---@field details { label: string, value: string }[]

---@class ctxd.Query
---@field cwd? string
---@field home? string
---@field format? string

---@class ctxd.Client
---@field status? ctxd.Status
---@field problem? string why there is no status
---@field private on_change fun()
---@field private wanted? ctxd.Query
---@field private asked? ctxd.Query the request in flight; there is one at most
---@field private pipe? uv.uv_pipe_t
---@field private timer uv.uv_timer_t the next retry, or the answer's deadline
---@field private retry_ms integer
---@field private starting? boolean
local Client = {}
Client.__index = Client

---@param on_change fun() called when status or problem has changed
---@return ctxd.Client
function Client.new(on_change)
  local timer = assert(vim.uv.new_timer())
  return setmetatable({ on_change = on_change, timer = timer, retry_ms = FIRST_RETRY_MS }, Client)
end

---Replaces the subscription. The first call connects.
---@param query ctxd.Query
function Client:follow(query)
  local previous = self.wanted
  if vim.deep_equal(query, previous) then
    return
  end
  self.wanted = query
  if not previous then
    self:connect()
  elseif self.pipe and not self.asked then
    self:subscribe()
  end
end

---@private
function Client:connect()
  local path = config.socket()
  local stat = vim.uv.fs_stat(path)
  if stat and stat.uid ~= vim.uv.getuid() then
    return self:retry(path .. " belongs to another user")
  end
  local pipe = assert(vim.uv.new_pipe())
  pipe:connect(path, vim.schedule_wrap(function(err)
    if err then
      pipe:close()
      self:start_daemon()
      return self:retry(("no daemon at %s (%s)"):format(path, err))
    end
    self.pipe = pipe
    self:read(pipe)
    self:subscribe()
  end))
end

---@private
---@param pipe uv.uv_pipe_t
function Client:read(pipe)
  local partial = ""
  pipe:read_start(vim.schedule_wrap(function(_, chunk)
    if pipe ~= self.pipe then
      return
    elseif not chunk then
      return self:retry("the daemon closed the connection")
    end
    local lines = vim.split(partial .. chunk, "\n", { plain = true })
    partial = table.remove(lines)
    for _, line in ipairs(lines) do
      local ok, message = pcall(vim.json.decode, line, { luanil = { object = true } })
      if ok and type(message) == "table" then
        self:receive(message)
      end
    end
  end))
end

---@private
function Client:subscribe()
  local asked = self.wanted
  self.asked = asked
  self.pipe:write(vim.json.encode({ jsonrpc = "2.0", id = 1, method = "subscribe", params = asked }) .. "\n")
  self.timer:start(ANSWER_MS, 0, vim.schedule_wrap(function()
    if self.asked == asked then
      self:retry("the daemon does not answer")
    end
  end))
end

---@private
---@param message { id?: integer, method?: string, params?: ctxd.Status, result?: ctxd.Status, error?: table }
function Client:receive(message)
  if message.method then
    -- Until the answer comes, notifications belong to the old subscription.
    if message.method == "status" and not self.asked and self.status then
      self:publish(message.params)
    end
  elseif self.asked ~= self.wanted then
    self:subscribe()
  else
    self.timer:stop()
    self.asked, self.retry_ms = nil, FIRST_RETRY_MS
    self:publish(message.result, message.error and message.error.message)
  end
end

---@private
---@param problem string
function Client:retry(problem)
  if self.pipe then
    self.pipe:close()
  end
  self.pipe, self.asked = nil, nil
  self.timer:start(self.retry_ms, 0, vim.schedule_wrap(function()
    self:connect()
  end))
  self.retry_ms = math.min(2 * self.retry_ms, LAST_RETRY_MS)
  self:publish(nil, problem)
end

---@private
function Client:start_daemon()
  if self.starting or not config.get().autostart then
    return
  end
  local options = { cwd = "/", stdout = false, stderr = false }
  self.starting = pcall(vim.system, { config.program(), "start" }, options, function()
    self.starting = false
  end)
end

---@private
---@param status? ctxd.Status
---@param problem? string
function Client:publish(status, problem)
  if status or self.status or problem ~= self.problem then
    self.status, self.problem = status, problem
    self.on_change()
  end
end

return Client
