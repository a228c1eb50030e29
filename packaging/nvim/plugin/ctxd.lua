if vim.g.loaded_ctxd or vim.fn.has("nvim-0.10") == 0 then
  return
end
vim.g.loaded_ctxd = true

vim.api.nvim_create_user_command("Ctxd", function()
  require("ctxd").details()
end, { desc = "Show the details behind ctxd's line" })

-- Deferred, so that it sees the status line as the user's other plugins leave it.
vim.schedule(function()
  require("ctxd.place").in_stock_statusline()
end)
