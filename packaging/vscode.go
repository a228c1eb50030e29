package packaging

import (
	"archive/zip"
	"bytes"
	"context"
	"embed"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// The compiled JavaScript is committed, so that `go install` needs no Node.js.
// .ci/lint-widgets checks it against the TypeScript.
var (
	//go:embed vscode/package.json vscode/README.md vscode/out/*.js
	vscodeExtension embed.FS
	//go:embed vscode/extension.vsixmanifest
	vsixManifest string
)

const (
	extensionID = "ctxd-project.ctxd"

	vsixContentTypes = `<?xml version="1.0" encoding="utf-8"?>
<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
  <Default Extension=".js" ContentType="application/javascript"/>
  <Default Extension=".json" ContentType="application/json"/>
  <Default Extension=".md" ContentType="text/markdown"/>
  <Default Extension=".vsixmanifest" ContentType="text/xml"/>
</Types>
`
)

// VSIX packs the VS Code extension; the same input gives the same bytes.
// program is the ctxd that it should run, or "" for the one on PATH.
func VSIX(program string) ([]byte, error) {
	names, err := treeFiles(vscodeExtension, "vscode")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"[Content_Types].xml": []byte(vsixContentTypes)}
	for _, name := range names {
		if files["extension/"+name], err = vscodeExtension.ReadFile("vscode/" + name); err != nil {
			return nil, err
		}
	}
	version := gjson.GetBytes(files["extension/package.json"], "version").Str
	files["extension.vsixmanifest"] = []byte(strings.Replace(vsixManifest, "@VERSION@", version, 1))
	if program != "" {
		files["extension/"+programRecord] = []byte(program + "\n")
	}
	return zipFiles(files)
}

func zipFiles(files map[string][]byte) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	earliest := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC) // that the format can hold
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: earliest})
		if err != nil {
			return nil, err
		}
		if _, err := file.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}

// vscodeEditors returns the command of each build of VS Code that is installed.
func vscodeEditors() (found []string) {
	const onMacOS = "/Applications/Visual Studio Code.app/Contents/Resources/app/bin/code"
	for _, spellings := range [][]string{{"code", onMacOS}, {"code-insiders"}, {"codium"}, {"code-server"}} {
		for _, name := range spellings {
			if _, err := exec.LookPath(name); err == nil {
				found = append(found, name)
				break
			}
		}
	}
	return found
}

func (in *Installer) vsixPath() string { return in.dataHome("ctxd", "ctxd.vsix") }

func installVSCode(ctx context.Context, in *Installer) error {
	vsix, err := VSIX(in.Ctxd)
	if err != nil {
		return err
	}
	if err := in.writeFile(in.vsixPath(), vsix); err != nil {
		return err
	}
	editors := vscodeEditors()
	if len(editors) == 0 {
		return fmt.Errorf("found no code, code-insiders, codium or code-server on PATH; in your editor, run \"Install from VSIX\" on %s", in.vsixPath())
	}
	for _, editor := range editors {
		if err := in.run(ctx, editor, "--install-extension", in.vsixPath(), "--force"); err != nil {
			return err
		}
	}
	return nil
}

func uninstallVSCode(ctx context.Context, in *Installer) error {
	for _, editor := range vscodeEditors() {
		// Removing an extension that is not there is an error to VS Code.
		installed, err := exec.CommandContext(ctx, editor, "--list-extensions").CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s --list-extensions: %w", editor, withOutput(err, installed))
		}
		if !slices.Contains(strings.Fields(string(installed)), extensionID) {
			continue
		}
		if err := in.run(ctx, editor, "--uninstall-extension", extensionID); err != nil {
			return err
		}
	}
	defer in.prune(filepath.Dir(in.vsixPath()), ".")
	return in.RemoveFile(in.vsixPath())
}
