//go:build manual

package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"
)

// With the manual tag, the program writes its man pages and completions into
// the directory that it is given. The tag keeps the Markdown renderer, and its
// start-up cost, out of ctxd itself.
func init() {
	if len(os.Args) != 2 {
		log.Fatalf("usage: %s DIR", os.Args[0])
	}
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	root := newRootCommand(newApp())
	root.DisableAutoGenTag = true
	err := errors.Join(
		os.MkdirAll(man, 0o755),
		os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "ctxd", Manual: "ctxd manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "ctxd.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_ctxd")),
		root.GenFishCompletionFile(filepath.Join(completions, "ctxd.fish"), true),
	)
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
