;;; ctxd.el --- Show how full your agent's context window is  -*- lexical-binding: t -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "28.1"))
;; Keywords: tools
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; `ctxd-mode' puts the ctxd daemon's line for the current buffer's project,
;; such as "ctx 42K/200K 21%", in the mode line.  The daemon pushes each
;; change, and is started when it is not running.  `ctxd-details' shows what
;; lies behind the line.

;;; Code:

(require 'json)
(require 'subr-x)

(defgroup ctxd nil
  "How full an agent's context window is."
  :group 'tools)

(defcustom ctxd-program nil
  "The ctxd program.
Nil means the one that installed this file, else the one on variable
`exec-path'."
  :type '(choice (const nil) file)
  :risky t)

(defcustom ctxd-format (getenv "CTXD_FORMAT")
  "A format that replaces the default line, as in \"{model} {percent}\"."
  :type '(choice (const nil) string))

(defcustom ctxd-autostart (not (equal (getenv "CTXD_AUTOSTART") "0"))
  "Non-nil means start the daemon when it is not running."
  :type 'boolean)

(defface ctxd-ok '((t :inherit success :weight normal))
  "Face of the line while there is room.")

(defface ctxd-warn '((t :inherit warning))
  "Face of the line near the threshold.")

(defface ctxd-compress '((t :inherit error))
  "Face of the line when it is time to compress.")

(defconst ctxd--first-retry 0.1 "Seconds before the first reconnection.")
(defconst ctxd--last-retry 10 "Seconds between reconnections, at most.")
(defconst ctxd--patience 3 "Seconds of silence after which the daemon counts as gone.")
(defconst ctxd--program-record
  (expand-file-name "ctxd-program" (file-name-directory (or load-file-name default-directory)))
  "The file in which the installer names its own program.")

(defvar ctxd--status nil "The daemon's latest status, as an alist.")
(defvar ctxd--problem nil "Why there is no status.")
(defvar ctxd--directory nil "The directory followed, before symlinks are resolved.")
(defvar ctxd--wanted nil "The query to subscribe to.")
(defvar ctxd--asked nil "The query in flight.  With one at most, a write never waits.")
(defvar ctxd--connection nil "The network process, while there is one.")
(defvar ctxd--starter nil "The latest \"ctxd start\" process.")
(defvar ctxd--timer nil "The next retry, or the answer's deadline.")
(defvar ctxd--retry ctxd--first-retry "Seconds before the next retry.")

;;;; The daemon

(defun ctxd--getenv (name)
  "Return the environment variable NAME, or nil if it is unset or empty."
  (let ((value (getenv name)))
    (unless (member value '(nil "")) value)))

(defun ctxd--socket ()
  "Return the path of the daemon's socket."
  (or (ctxd--getenv "CTXD_SOCKET")
      (if-let* ((runtime (ctxd--getenv "XDG_RUNTIME_DIR")))
          (concat runtime "/ctxd/ctxd.sock")
        (format "%s/ctxd-%d/ctxd.sock" (or (ctxd--getenv "TMPDIR") "/tmp") (user-uid)))))

(defun ctxd--program ()
  "Return the ctxd program to run."
  (or ctxd-program
      (and (file-readable-p ctxd--program-record)
           (with-temp-buffer
             (insert-file-contents ctxd--program-record)
             (executable-find (string-trim-right (buffer-string) "\n"))))
      "ctxd"))

(defun ctxd--start-daemon ()
  "Run \"ctxd start\" in the background, if that is allowed."
  (when (and ctxd-autostart (not (process-live-p ctxd--starter)))
    (let ((default-directory "/"))
      (setq ctxd--starter
            (ignore-error file-error
              (make-process :name "ctxd start" :command (list (ctxd--program) "start")
                            :connection-type 'pipe :noquery t :sentinel #'ignore))))))

(defun ctxd--connect ()
  "Open a connection without waiting for it."
  (let* ((socket (ctxd--socket))
         (owner (ignore-error file-error
                  (file-attribute-user-id (file-attributes (file-truename socket))))))
    (if (and owner (/= owner (user-uid)))
        (ctxd--try-later (concat socket " belongs to another user"))
      (setq ctxd--connection
            (ignore-errors
              (make-network-process :name "ctxd" :family 'local :service socket
                                    :nowait t :noquery t :coding 'utf-8-unix
                                    :filter #'ctxd--read :sentinel #'ctxd--state-changed)))
      ;; A connection that fails at once never reaches its sentinel.
      (unless (process-live-p ctxd--connection)
        (ctxd--unreachable)))))

(defun ctxd--unreachable ()
  "Start the daemon and try it later."
  (ctxd--start-daemon)
  (ctxd--try-later (concat "no daemon at " (ctxd--socket))))

(defun ctxd--state-changed (process _event)
  "Act on the opening, failing or closing of the connection PROCESS."
  (when (eq process ctxd--connection)
    (pcase (process-status process)
      ('open (ctxd--subscribe))
      ('failed (ctxd--unreachable))
      (_ (ctxd--try-later "the daemon closed the connection")))))

(defun ctxd--subscribe ()
  "Replace the subscription with one to the wanted query."
  (setq ctxd--asked ctxd--wanted)
  (ctxd--after ctxd--patience #'ctxd--try-later "the daemon does not answer")
  (let ((request `((jsonrpc . "2.0") (id . 1) (method . "subscribe") (params . ,ctxd--asked))))
    (ignore-errors                      ; the sentinel reports a lost connection
      (process-send-string ctxd--connection (concat (json-encode request) "\n")))))

(defun ctxd--read (process chunk)
  "Handle the whole lines that CHUNK completes on PROCESS."
  (let ((lines (save-match-data
                 (split-string (concat (process-get process 'partial) chunk) "\n"))))
    (process-put process 'partial (car (last lines)))
    (dolist (line (butlast lines))
      (let ((message (ignore-error json-error (json-read-from-string line))))
        (when (and (consp message) (eq process ctxd--connection))
          (ctxd--receive message))))))

(defun ctxd--receive (message)
  "Handle one MESSAGE from the daemon."
  (let-alist message
    (cond
     (.method
      ;; Until the answer comes, notifications belong to the old subscription.
      (when (and (equal .method "status") (not ctxd--asked) ctxd--status)
        (ctxd--publish .params nil)))
     ((not (equal ctxd--asked ctxd--wanted))
      (ctxd--subscribe))
     (t
      (cancel-timer ctxd--timer)
      (setq ctxd--asked nil ctxd--retry ctxd--first-retry)
      (ctxd--publish .result .error.message)))))

(defun ctxd--disconnect ()
  "Close the connection and cancel what was planned."
  (let ((process ctxd--connection))
    (setq ctxd--connection nil ctxd--asked nil)
    (when process (delete-process process)))
  (when ctxd--timer (cancel-timer ctxd--timer)))

(defun ctxd--try-later (problem)
  "Blank the line because of PROBLEM, and reconnect after a growing pause."
  (ctxd--disconnect)
  (ctxd--after ctxd--retry #'ctxd--connect)
  (setq ctxd--retry (min (* 2 ctxd--retry) ctxd--last-retry))
  (ctxd--publish nil problem))

(defun ctxd--after (seconds function &rest args)
  "In SECONDS call FUNCTION with ARGS, in place of what was planned."
  (when ctxd--timer (cancel-timer ctxd--timer))
  (setq ctxd--timer (apply #'run-at-time seconds nil function args)))

;;;; The display

(defun ctxd--publish (status problem)
  "Show STATUS, or nothing because of PROBLEM."
  (setq ctxd--status status ctxd--problem problem)
  (force-mode-line-update t))

(defun ctxd--details-text ()
  "Return the rows behind the line, or why there are none."
  (let* ((rows (mapcar (lambda (row) (let-alist row (cons .label .value)))
                       (alist-get 'details ctxd--status)))
         (width (apply #'max 0 (mapcar (lambda (row) (length (car row))) rows))))
    (if rows
        (mapconcat (lambda (row) (concat (string-pad (car row) (+ width 2)) (cdr row))) rows "\n")
      (or ctxd--problem "No profile or session here"))))

(defun ctxd--tooltip (&rest _)
  "Return the details, marked so that key sequences in them are not expanded."
  (propertize (ctxd--details-text) 'help-echo-inhibit-substitution t))

(defun ctxd-mode-line ()
  "Return the line as a mode line construct, or nil if there is none."
  (let-alist ctxd--status
    (unless (member .line '(nil ""))
      (concat (propertize (string-replace "%" "%%" .line)
                          'face (pcase .level
                                  ("warn" 'ctxd-warn)
                                  ("compress" 'ctxd-compress)
                                  (_ 'ctxd-ok))
                          'help-echo #'ctxd--tooltip)
              " "))))

;;;###autoload
(defun ctxd-details ()
  "Show the details behind the line."
  (interactive)
  (with-output-to-temp-buffer "*ctxd*"
    (princ (if (bound-and-true-p ctxd-mode) (ctxd--details-text) "Turn on ctxd-mode first"))))

(defun ctxd--follow-buffer ()
  "Subscribe to the directory of the selected window's buffer, if that is new.
The minibuffer and remote files keep the last one."
  (let ((directory (buffer-local-value 'default-directory (window-buffer))))
    (unless (or (null directory) (equal directory ctxd--directory)
                (window-minibuffer-p) (file-remote-p directory))
      (ctxd--follow directory))))

(defun ctxd--follow (directory)
  "Subscribe to the local DIRECTORY."
  (setq ctxd--directory directory
        ctxd--wanted `((cwd . ,(directory-file-name
                                (or (ignore-errors (file-truename directory)) directory)))
                       (home . ,(if-let* ((home (ctxd--getenv "HERMES_HOME")))
                                    (expand-file-name home command-line-default-directory)
                                  ""))
                       (format . ,(or ctxd-format ""))))
  (when (and ctxd--connection (not ctxd--asked) (eq (process-status ctxd--connection) 'open))
    (ctxd--subscribe)))

(defun ctxd--follow-window (_frame)
  "Follow a buffer that was shown by something other than a command."
  (ctxd--follow-buffer))

;;;###autoload
(define-minor-mode ctxd-mode
  "Show ctxd's line for the current buffer's project in the mode line."
  :global t
  (let ((construct '(:eval (ctxd-mode-line))))
    (ctxd--disconnect)
    (ctxd--publish nil "Connecting to the daemon")
    (setq-default mode-line-misc-info (remove construct (default-value 'mode-line-misc-info)))
    (remove-hook 'post-command-hook #'ctxd--follow-buffer)
    (remove-hook 'window-buffer-change-functions #'ctxd--follow-window)
    (when ctxd-mode
      (push construct (default-value 'mode-line-misc-info))
      (add-hook 'post-command-hook #'ctxd--follow-buffer)
      (add-hook 'window-buffer-change-functions #'ctxd--follow-window)
      (ctxd--follow "~/")
      (ctxd--follow-buffer)
      (ctxd--connect))))

(provide 'ctxd)
;;; ctxd.el ends here
