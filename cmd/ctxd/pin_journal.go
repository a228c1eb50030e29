package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ctxd-project/ctxd/daemon"
	"github.com/ctxd-project/ctxd/packaging/safefile"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/pinning"
)

// A journalFile is the path of one config file's [pinning.Journal].
type journalFile string

func journalOf(config string, env profiles.Env) journalFile {
	return journalFile(filepath.Join(daemon.StateDir(env), "pins", fmt.Sprintf("%x.json", sha256.Sum256([]byte(config)))))
}

// load takes a missing or damaged journal for an empty one: unpin then removes
// a pin instead of putting back what it replaced.
func (f journalFile) load() (journal pinning.Journal) {
	if data, err := os.ReadFile(string(f)); err != nil || json.Unmarshal(data, &journal) != nil {
		return pinning.Journal{}
	}
	return journal
}

func (f journalFile) save(journal pinning.Journal) error {
	err := safefile.Edit(string(f), 0o600, func([]byte) ([]byte, error) {
		if len(journal.Written) == 0 {
			return nil, nil
		}
		return json.Marshal(journal)
	})
	if err != nil {
		return fmt.Errorf("cannot record how to undo the edit: %w", err)
	}
	return nil
}
