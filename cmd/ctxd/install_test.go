package main

import (
	"strings"
	"testing"
)

func TestGoRunIsToldFromAnInstalledProgram(t *testing.T) {
	for program, want := range map[string]bool{
		"/tmp/go-build1234/b001/exe/ctxd":                   true,
		"/cache/ab/" + strings.Repeat("ab", 32) + "-d/ctxd": true,
		"/home/me/go/bin/ctxd":                              false,
		"/home/me/go-build/bin/ctxd":                        false,
	} {
		if isGoRun(program) != want {
			t.Errorf("%s: want %v", program, want)
		}
	}
}
