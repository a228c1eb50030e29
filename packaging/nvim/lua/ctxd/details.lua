-- The floating window of :Ctxd, which stays current while it is open.
local M = {}

---@param status? ctxd.Status
---@param problem? string
---@return string[]
local function render(status, problem)
  if not status then
    return vim.split(problem or "Connecting to the daemon", "\n")
  end
  local rows, width = status.details or {}, 0
  for _, row in ipairs(rows) do
    width = math.max(width, #row.label)
  end
  local lines = vim.tbl_map(function(row)
    return row.label .. (" "):rep(width - #row.label + 2) .. row.value
  end, rows)
  return #lines > 0 and lines or { "No profile or session here" }
end

---Places a window for the lines above the right end of the status line.
---@param lines string[]
---@return vim.api.keyset.win_config
local function layout(lines)
  local widths = vim.tbl_map(vim.fn.strdisplaywidth, lines)
  local width = math.max(1, math.min(math.max(unpack(widths)), vim.o.columns - 2))
  local height = 0
  for _, line_width in ipairs(widths) do
    height = height + math.max(1, math.ceil(line_width / width))
  end
  return {
    relative = "editor",
    anchor = "SE",
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = width,
    height = height,
    style = "minimal",
    border = "rounded",
    title = " ctxd ",
  }
end

---@param latest fun(): ctxd.Status?, string?
function M.open(latest)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].bufhidden = "wipe"
  vim.bo[buffer].modeline = false
  local window = vim.api.nvim_open_win(buffer, true, layout({ "" }))
  vim.wo[window].wrap = true

  ---@return boolean closed true also removes the autocommand
  local function draw()
    if not (vim.api.nvim_win_is_valid(window) and vim.api.nvim_buf_is_valid(buffer)) then
      return true
    end
    local lines = render(latest())
    vim.bo[buffer].modifiable = true
    vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
    vim.bo[buffer].modifiable = false
    vim.api.nvim_win_set_config(window, layout(lines))
    return false
  end

  local function close()
    pcall(vim.api.nvim_win_close, window, true)
  end

  draw()
  vim.api.nvim_create_autocmd("User", { pattern = "CtxdUpdate", callback = draw })
  vim.api.nvim_create_autocmd("WinLeave", { buffer = buffer, once = true, callback = vim.schedule_wrap(close) })
  for _, key in ipairs({ "q", "<Esc>" }) do
    vim.keymap.set("n", key, close, { buffer = buffer, nowait = true })
  end
end

return M
