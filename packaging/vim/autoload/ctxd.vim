" What Vim shows, and which directory it asks about.

let s:highlights = {'ok': 'CtxdOk', 'warn': 'CtxdWarn', 'compress': 'CtxdCompress'}
let s:started = v:false
" Made absolute once, since Vim's directory can change.
let s:home = empty($HERMES_HOME) ? '' : fnamemodify($HERMES_HOME, ':p')

" The plain line, for a %{} item or a status-line plugin.
function! ctxd#line() abort
  return get(ctxd#status(), 'line', '')
endfunction

" The coloured line, for a %{% %} item.
function! ctxd#statusline() abort
  let l:line = ctxd#line()
  let l:highlight = get(s:highlights, get(ctxd#status(), 'level', 'ok'), 'CtxdOk')
  return empty(l:line) ? '' : '%#' . l:highlight . '#' . substitute(l:line, '%', '%%', 'g') . '%*'
endfunction

" The daemon's latest status, or {}. Nothing connects until this is called.
function! ctxd#status() abort
  if !s:started
    let s:started = v:true
    call timer_start(0, {-> s:start()})
  endif
  return ctxd#client#status()
endfunction

function! ctxd#details() abort
  let l:rows = get(ctxd#status(), 'details', [])
  if empty(l:rows)
    echo 'ctxd: ' . (empty(ctxd#status()) ? ctxd#client#problem() : 'no profile or session here')
    return
  endif
  let l:width = max(map(copy(l:rows), {_, row -> len(row.label)}))
  echo join(map(copy(l:rows), {_, row -> printf('%-*s  %s', l:width, row.label, row.value)}), "\n")
endfunction

" Shows the line to users who have no status line of their own.
function! ctxd#place() abort
  if !get(g:, 'ctxd_autoplace', 1) || !empty(&g:statusline)
    return
  endif
  let &g:statusline = '%<%f %h%w%m%r%=%{%ctxd#statusline()%} %-14.(%l,%c%V%) %P'
  if &laststatus == 1
    set laststatus=2
  endif
endfunction

function! s:start() abort
  augroup ctxd
    autocmd!
    autocmd BufEnter,BufFilePost,DirChanged * call s:follow_buffer()
    autocmd ColorScheme * call s:define_highlights()
  augroup END
  call s:define_highlights()
  call s:follow(s:buffer_directory())
endfunction

function! s:define_highlights() abort
  highlight default CtxdOk ctermfg=DarkGreen guifg=SeaGreen
  highlight default CtxdWarn ctermfg=Black ctermbg=Yellow guifg=Black guibg=Gold
  highlight default link CtxdCompress ErrorMsg
endfunction

" Help, terminals and lists belong to no project, so they keep the last one.
function! s:follow_buffer() abort
  if empty(&buftype)
    call s:follow(s:buffer_directory())
  endif
endfunction

function! s:buffer_directory() abort
  let l:dir = expand('%:p:h')
  return empty(&buftype) && l:dir =~# '^/' ? l:dir : getcwd()
endfunction

function! s:follow(dir) abort
  let l:format = get(g:, 'ctxd_format', $CTXD_FORMAT)
  call ctxd#client#follow({'cwd': resolve(a:dir), 'home': s:home, 'format': l:format})
endfunction
