package ipc

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/ctxd-project/ctxd/ipc/sock"
)

// A LineRequest is the plain request for shells, which needs no JSON.
type LineRequest struct {
	Query
	// Agent, Input and Env forward what that agent gave its status-line command.
	Agent string
	Input []byte
	Env   map[string]string
}

func isPlain(line []byte) bool {
	rest, ok := bytes.CutPrefix(line, []byte(sock.Verb))
	return ok && (len(rest) == 0 || rest[0] == '\t' || rest[0] == ' ')
}

// parsePlain skips keys that it does not know, so that a newer client works
// with an older daemon.
func parsePlain(line []byte) (LineRequest, *Error) {
	var req LineRequest
	for field := range strings.SplitSeq(strings.TrimLeft(string(line[len(sock.Verb):]), " "), "\t") {
		key, value, ok := strings.Cut(field, "=")
		if !ok && field != "" {
			return req, Errorf(CodeInvalidParams, "fields must be key=value, separated by tabs")
		}
		value = sock.Unescape(value)
		if target := req.textField(key); target != nil {
			*target = value
		} else if name, ok := strings.CutPrefix(key, "env."); ok && len(req.Env) < maxEnvFields {
			if req.Env == nil {
				req.Env = map[string]string{}
			}
			req.Env[name] = value
		} else if key == "input" {
			req.Input = []byte(value)
		} else if key == "fresh_ms" {
			ms, err := strconv.Atoi(value)
			if err != nil {
				return req, Errorf(CodeInvalidParams, "fresh_ms must be a whole number")
			}
			req.FreshMS = ms
		}
	}
	return req, nil
}

// maxEnvFields is far above the number of variables that any agent forwards.
const maxEnvFields = 64

func (r *LineRequest) textField(key string) *string {
	switch key {
	case "session":
		return &r.Session
	case "cwd":
		return &r.Cwd
	case "home":
		return &r.Home
	case "profile":
		return &r.Profile
	case "provider":
		return &r.Provider
	case "model":
		return &r.Model
	case "base_url":
		return &r.BaseURL
	case "format":
		return &r.Format
	case "agent":
		return &r.Agent
	}
	return nil
}
