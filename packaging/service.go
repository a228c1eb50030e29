package packaging

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"os/exec"
)

// unitStamp tells a service definition of ours from one that the user wrote.
const unitStamp = "Written by ctxd."

// serviceEnv yields the settings that a service takes over from the shell that
// installs it, since a service manager reads no shell profile. None is a secret.
func (in *Installer) serviceEnv(more ...string) iter.Seq2[string, string] {
	names := append([]string{
		"PATH", // for credential helpers
		"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "CTXD_SOCKET", "CTXD_OFFLINE",
		"HERMES_HOME", "HERMES_MANAGED_DIR", "HERMES_DATA_DIR_SUFFIX", "CLAUDE_CONFIG_DIR", "CODEX_HOME",
		"AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE",
		"AWS_EC2_METADATA_DISABLED", "SSL_CERT_FILE", "SSL_CERT_DIR",
	}, more...)
	return func(yield func(string, string) bool) {
		for _, name := range names {
			if value := in.Getenv(name); value != "" && !yield(name, value) {
				return
			}
		}
	}
}

// writeUnit installs a service definition and reports whether that changed it.
func (in *Installer) writeUnit(path, text string) (changed bool, err error) {
	err = in.Edit(path, func(old []byte) ([]byte, error) {
		if old != nil && !bytes.Contains(old, []byte(unitStamp)) && !in.Replace {
			return nil, errors.New("ctxd did not write this file; pass --replace to overwrite it")
		}
		changed = string(old) != text
		return []byte(text), nil
	})
	return changed, err
}

// ownsUnit reports whether path holds a service definition that ctxd wrote.
func (in *Installer) ownsUnit(path string) (bool, error) {
	text, err := readFile(path)
	ours := bytes.Contains(text, []byte(unitStamp))
	if text != nil && !ours {
		in.Advise("%s stays, because ctxd did not write it.", path)
	}
	return ours, err
}

// succeeds runs a program that only asks a question, also in a dry run.
func succeeds(ctx context.Context, name string, args ...string) bool {
	return exec.CommandContext(ctx, name, args...).Run() == nil
}

// stopDaemon calls what HoldDaemon returned, as a reported step.
func (in *Installer) stopDaemon(stop func() error) error {
	if stop == nil {
		return nil
	}
	if !in.DryRun {
		if err := stop(); err != nil {
			return err
		}
	}
	in.record(Stopped, "the daemon that was started by hand")
	return nil
}
