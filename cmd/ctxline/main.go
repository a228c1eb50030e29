// Ctxline prints ctxd's line for the current directory, or nothing, within a
// deadline. It runs at every prompt, so it links next to nothing.
package main

import (
	"os"
	"syscall"
	"time"

	"github.com/ctxd-project/ctxd/ipc/sock"
)

const (
	// promptDeadline leaves room for the process itself within 50 ms.
	promptDeadline = 40 * time.Millisecond
	// Claude Code draws its status line in the background and seldom, so there
	// a right line is worth more than a quick blank.
	claudeDeadline = time.Second
	claudeFreshMS  = "700"
	maxClaudeInput = 1 << 20
	redialPause    = 5 * time.Millisecond
)

// claudeVariables are the settings of Claude Code's window and route that only
// its environment shows. None of them is a key.
var claudeVariables = [...]string{
	"CLAUDE_CONFIG_DIR",
	"CLAUDE_CODE_AUTO_COMPACT_WINDOW", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
	"DISABLE_AUTO_COMPACT", "DISABLE_COMPACT", "CLAUDE_CODE_DISABLE_1M_CONTEXT", "CLAUDE_CODE_MAX_CONTEXT_TOKENS",
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "AWS_REGION", "CLOUD_ML_REGION",
	"ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL",
}

func main() {
	opts, problem := parseArgs(os.Args[1:])
	switch {
	case problem != "":
		// Even so the status is 0: a prompt must never see ctxline fail.
		_, _ = os.Stderr.WriteString("ctxline: " + problem + "; see ctxline --help\n")
	case opts.help:
		_, _ = os.Stdout.WriteString(usage)
	default:
		_, _ = os.Stdout.Write(opts.render(ask(opts)))
	}
}

// ask returns the daemon's reply, or nil. If the deadline passes first, the
// process ends with nothing printed, whatever it was waiting for.
func ask(opts options) []byte {
	deadline := promptDeadline
	if opts.claude {
		deadline = claudeDeadline
	}
	defer time.AfterFunc(deadline, func() { os.Exit(0) }).Stop()

	path, request := sock.Path(), buildRequest(opts)
	reply, err := sock.Exchange(path, request)
	if sock.Absent(err) && sock.MayStart() && startDaemon() && opts.claude {
		for sock.Absent(err) {
			time.Sleep(redialPause)
			reply, err = sock.Exchange(path, request)
		}
	}
	return reply
}

func buildRequest(opts options) []byte {
	request := append(make([]byte, 0, 512), sock.Verb...)
	request = sock.AppendField(request, "format", os.Getenv("CTXD_FORMAT"))
	if opts.claude {
		input, _ := sock.ReadUntil(syscall.Stdin, func(data []byte) bool { return len(data) > maxClaudeInput })
		request = sock.AppendField(request, "agent", "claude-code")
		request = sock.AppendField(request, "fresh_ms", claudeFreshMS)
		request = sock.AppendField(request, "input", string(input))
		for _, name := range claudeVariables {
			request = sock.AppendField(request, "env."+name, os.Getenv(name))
		}
	} else {
		if !opts.namesHome {
			cwd, _ := syscall.Getwd() // without one, the profile's line is still of use
			request = sock.AppendField(request, "cwd", cwd)
		}
		request = sock.AppendField(request, "home", physical(os.Getenv("HERMES_HOME")))
	}
	// The last of two fields wins, so flags come last.
	return append(append(request, opts.fields...), '\n')
}
