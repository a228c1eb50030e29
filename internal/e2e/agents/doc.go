// Package agents tests, through the real binaries, how ctxd follows Claude Code
// and Codex: the agents themselves where they are installed, and transcripts in
// their formats everywhere.
package agents
