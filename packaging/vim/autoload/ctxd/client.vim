" One subscription to the daemon, kept alive across its restarts.

let s:first_retry_ms = 100
let s:last_retry_ms = 10000
" A daemon that is silent for this long counts as gone.
let s:answer_ms = 3000
let s:program_record = expand('<sfile>:p:h:h:h') . '/ctxd-program'

let s:status = {}
let s:problem = 'connecting to the daemon'
let s:wanted = {}
" The request in flight. With one at most, a write never waits for room.
let s:asked = {}
let s:channel = v:null
" The next retry, or the answer's deadline.
let s:timer = 0
let s:retry_ms = s:first_retry_ms

function! ctxd#client#status() abort
  return s:status
endfunction

" Why there is no status.
function! ctxd#client#problem() abort
  return s:problem
endfunction

" Replaces the subscription. The first call connects.
function! ctxd#client#follow(query) abort
  if a:query ==# s:wanted
    return
  endif
  let l:first = empty(s:wanted)
  let s:wanted = a:query
  if l:first
    call s:await_daemon()
  elseif s:channel isnot v:null && empty(s:asked)
    call s:subscribe()
  endif
endfunction

" The setting, else the program that installed this plugin, else the one on PATH.
function! s:program() abort
  let l:installer = filereadable(s:program_record) ? get(readfile(s:program_record), 0, '') : ''
  return get(g:, 'ctxd_program', executable(l:installer) ? l:installer : 'ctxd')
endfunction

" ch_open() can block on a stopped daemon, and Vim cannot see who owns a socket.
" So it waits for `ctxd start`, which succeeds once the user's own daemon answers.
function! s:await_daemon() abort
  let l:program = s:program()
  if !executable(l:program)
    return s:retry(l:program . ' was not found; set g:ctxd_program')
  endif
  let l:options = {'cwd': '/', 'in_io': 'null', 'out_io': 'null', 'err_io': 'null', 'stoponexit': ''}
  let l:options.env = get(g:, 'ctxd_autostart', 1) ? {} : {'CTXD_AUTOSTART': '0'}
  let l:options.exit_cb = {_, code -> code == 0 ? s:connect() : s:retry('no daemon answers; run ctxd doctor')}
  let s:starter = job_start([l:program, 'start'], l:options)
  if job_status(s:starter) ==# 'fail'
    call s:retry(l:program . ' could not be run')
  endif
endfunction

function! s:socket() abort
  if !empty($CTXD_SOCKET)
    return $CTXD_SOCKET
  elseif !empty($XDG_RUNTIME_DIR)
    return $XDG_RUNTIME_DIR . '/ctxd/ctxd.sock'
  endif
  " Vim has no getuid().
  if !exists('s:uid')
    silent let s:uid = str2nr(system('id -u'))
  endif
  return printf('%s/ctxd-%d/ctxd.sock', empty($TMPDIR) ? '/tmp' : $TMPDIR, s:uid)
endfunction

function! s:connect() abort
  let l:options = {'mode': 'nl', 'noblock': 1, 'callback': function('s:receive')}
  let l:options.close_cb = {-> s:retry('the daemon closed the connection')}
  silent! let l:channel = ch_open('unix:' . s:socket(), l:options)
  if !exists('l:channel') || ch_status(l:channel) !=# 'open'
    return s:retry('no daemon at ' . s:socket())
  endif
  let s:channel = l:channel
  call s:subscribe()
endfunction

function! s:subscribe() abort
  let s:asked = s:wanted
  call s:after(s:answer_ms, {-> s:retry('the daemon does not answer')})
  let l:request = {'jsonrpc': '2.0', 'id': 1, 'method': 'subscribe', 'params': s:asked}
  silent! call ch_sendraw(s:channel, json_encode(l:request) . "\n")
endfunction

function! s:receive(channel, line) abort
  try
    let l:message = extend({}, json_decode(a:line))
  catch
    return
  endtry
  if has_key(l:message, 'method')
    " Until the answer comes, notifications belong to the old subscription.
    if l:message.method ==# 'status' && empty(s:asked) && !empty(s:status)
      call s:publish(l:message.params, '')
    endif
  elseif s:asked !=# s:wanted
    call s:subscribe()
  else
    call timer_stop(s:timer)
    let [s:asked, s:retry_ms] = [{}, s:first_retry_ms]
    call s:publish(get(l:message, 'result', {}), get(get(l:message, 'error', {}), 'message', ''))
  endif
endfunction

function! s:retry(problem) abort
  if s:channel isnot v:null
    silent! call ch_close(s:channel)
  endif
  let [s:channel, s:asked] = [v:null, {}]
  call s:after(s:retry_ms, {-> s:await_daemon()})
  let s:retry_ms = min([2 * s:retry_ms, s:last_retry_ms])
  call s:publish({}, a:problem)
endfunction

function! s:after(ms, callback) abort
  call timer_stop(s:timer)
  let s:timer = timer_start(a:ms, a:callback)
endfunction

function! s:publish(status, problem) abort
  let l:changed = a:status !=# s:status
  let [s:status, s:problem] = [a:status, a:problem]
  if !l:changed
    return
  endif
  if exists('#User#CtxdUpdate')
    doautocmd <nomodeline> User CtxdUpdate
  endif
  redrawstatus!
endfunction
