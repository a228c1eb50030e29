" ctxd's line for the current buffer's project. See :help ctxd.
if exists('g:loaded_ctxd') || !has('channel') || !has('job') || !has('patch-8.2.4684')
  finish
endif
let g:loaded_ctxd = 1

command! -bar Ctxd call ctxd#details()

" On VimEnter, to see the status line as the user's other plugins leave it.
augroup ctxd_place
  autocmd!
  autocmd VimEnter * ++once call ctxd#place()
augroup END
