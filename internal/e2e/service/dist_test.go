// Package service tests ctxd as it is installed: from a package, from a clone,
// and under systemd.
package service

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// shell runs a script with the Go tool's own environment, and so its cache.
func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// doesTheMainJob uses the programs in bin and nothing from the checkout.
func doesTheMainJob(t *testing.T, bin string) {
	r := rig.New(t)
	r.Setenv("PATH", bin+":/usr/bin:/bin")
	r.Write(".hermes/config.yaml", "model:\n  provider: bedrock\n  default: acme.unheard-of-v1:0\n")
	result := r.Run(r.Command("sh", "-ec", `ctxd window --provider bedrock us.openai.gpt-6.1-terra
		ctxd pin 200K
		echo '{"usage":{"prompt_tokens":42000,"completion_tokens":1}}' | ctxd report --session s --cwd .
		ctxd install hermes; ctxd install claude`))
	rig.Contains(t, result.Stdout+result.Stderr, "1,050,000 tokens (table)", "plugins/ctxd/__init__.py", "settings.json")
	rig.Contains(t, r.Read(".claude/settings.json"), bin+"/ctxline --claude")
	rig.Eventually(t, func() error {
		return r.Command("sh", "-c", `[ "$(ctxline)" = "ctx 42K/200K 21% pinned" ]`).Run()
	})
}

func TestRelease(t *testing.T) {
	t.Parallel()
	rig.Tool(t, "dpkg-deb")
	rig.BinDir(t) // fills the build cache
	dir := t.TempDir()
	built := shell(t, dir, `DIST=dist TRIMPATH=false VERSION=v1.2.3 "$1"/packaging/dist/build.sh linux/"$2"
		cd dist; sha256sum --check checksums.txt`, rig.Root(), runtime.GOARCH)
	rig.Contains(t, built, ".deb: OK", ".rpm: OK", ".tar.gz: OK", ".vsix: OK")
	rig.Contains(t, shell(t, dir, `tar -tzf dist/*.tar.gz`), "/ctxd\n", "/ctxline\n", "/LICENSE", "/man/ctxd.1.gz")

	rig.Contains(t, shell(t, dir, `dpkg-deb -x dist/*.deb root; dpkg-deb -f dist/*.deb Version; cd root; find . -type f -perm -444
		usr/bin/ctxd --version; zcat usr/share/man/man1/ctxd-install.1.gz; ldd usr/bin/ctxd || true`),
		"1.2.3\n", "ctxd v1.2.3", "not a dynamic executable", "a systemd user socket", "man1/ctxline.1.gz",
		"usr/lib/systemd/user/ctxd.socket", "usr/lib/systemd/user/ctxd.service",
		"bash-completion/completions/ctxd", "zsh/vendor-completions/_ctxd", "fish/vendor_completions.d/ctxd.fish")
	doesTheMainJob(t, filepath.Join(dir, "root", "usr", "bin"))
}

func TestGoInstallFromAClone(t *testing.T) {
	t.Parallel()
	rig.Tool(t, "git")
	rig.BinDir(t)
	if _, err := os.Stat(filepath.Join(rig.Root(), ".git")); err != nil {
		t.Skip("this is not a git checkout")
	}
	dir := t.TempDir()
	shell(t, dir, `git clone -q --depth 1 "file://$1" clone
		(cd clone; GOBIN=$2/bin go install ./cmd/...); rm -rf clone`, rig.Root(), dir)
	doesTheMainJob(t, filepath.Join(dir, "bin"))
}
