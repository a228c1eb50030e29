// Vsix writes the VS Code extension's package to standard output, for a release.
package main

import (
	"log"
	"os"

	"github.com/ctxd-project/ctxd/packaging"
)

func main() {
	vsix, err := packaging.VSIX("")
	if err == nil {
		_, err = os.Stdout.Write(vsix)
	}
	if err != nil {
		log.Fatal(err)
	}
}
