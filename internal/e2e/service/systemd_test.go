//go:build linux

package service

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

// nobody runs the manager: root would get away with hardening that users cannot have.
const nobody = 65534

// A login is an ordinary user with a real `systemd --user`.
type login struct {
	*rig.Rig
	bin string
}

// newLogin must run in namespaces of its own. The cgroups are stand-ins, so
// that the machine's are not touched.
func newLogin(t *testing.T) login {
	rig.Tool(t, "systemctl")
	r := rig.New(t)
	u := login{r, r.Mkdir("my 100% bin")}
	r.Setenv("PATH", u.bin+":/usr/bin:/bin")
	r.Setenv("XDG_STATE_HOME", r.Path("state of 100%"))
	u.asRoot(`cp "$1"/ctxd "$1"/ctxline "$2"
		mount -t tmpfs tmpfs /run; mount -t tmpfs tmpfs /sys/fs/cgroup; mkdir -p /run/systemd/system
		for group in . init.scope app.slice app.slice/ctxd.socket app.slice/ctxd.service; do
			mkdir -p /sys/fs/cgroup/systemd/$group; ln -s /dev/null /sys/fs/cgroup/systemd/$group/cgroup.procs
		done
		chown -hR 65534:65534 /sys/fs/cgroup/systemd "$HOME/.."`, rig.BinDir(t), u.bin)
	u.background("/lib/systemd/systemd", "--user")
	u.await("", "systemctl", "--user", "show-environment")
	r.Setenv("XDG_CONFIG_HOME", r.Path("config")) // as in a shell's profile, which the manager never reads
	return u
}

func (u login) asRoot(script string, args ...string) {
	u.T.Helper()
	if result := u.Run(u.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)); result.Code != 0 {
		u.T.Fatalf("%+v", result)
	}
}

func (u login) write(name, content string) {
	u.T.Helper()
	u.do("sh", "-ec", `mkdir -p "${1%/*}"; printf %s "$2" >"$1.new"; mv "$1.new" "$1"`, "sh", u.Path(name), content)
}

func (u login) command(args ...string) *exec.Cmd {
	cmd := u.Command("/usr/bin/env", args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return cmd
}

func (u login) background(args ...string) *exec.Cmd {
	cmd := u.command(args...)
	rig.Must(u.T, cmd.Start())
	u.T.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd
}

func (u login) do(args ...string) string {
	u.T.Helper()
	result := u.Run(u.command(args...))
	if result.Code != 0 {
		u.T.Fatalf("%v: %+v", args, result)
	}
	return strings.TrimSpace(result.Stdout + result.Stderr)
}

// await repeats a command until it succeeds and its output holds want.
func (u login) await(want string, args ...string) {
	u.T.Helper()
	rig.Eventually(u.T, func() error {
		if result := u.Run(u.command(args...)); result.Code != 0 || !strings.Contains(result.Stdout, want) {
			return fmt.Errorf("%v: no %q in %+v", args, want, result)
		}
		return nil
	})
}

// awaitService waits until the service runs as another process than old.
func (u login) awaitService(old int) (pid int) {
	u.T.Helper()
	rig.Eventually(u.T, func() error {
		state := u.do("systemctl", "--user", "show", "ctxd.service", "-p", "MainPID,SubState,Result", "--value")
		if pid, _ = strconv.Atoi(strings.Fields(state)[0]); pid == old || !strings.Contains(state, "running") {
			return fmt.Errorf("the service is %q", state)
		}
		return nil
	})
	return pid
}

func TestSystemd(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t, "--cgroup") {
		return
	}
	u := newLogin(t)
	u.write(".hermes/config.yaml", "model:\n  provider: zai\n  default: glm-5\n  context_length: 200000\n")

	// It takes over from a daemon that was started by hand, and keeps its state.
	stray := u.background("ctxd", "serve")
	u.await("daemon", "ctxd", "version")
	u.do("sh", "-c", `echo '{"usage":{"prompt_tokens":42000,"completion_tokens":1}}' | ctxd report --session kept`)
	rig.Contains(t, u.do("ctxd", "install", "systemd"), "created", "stopped")
	rig.Must(t, stray.Wait())
	pid := u.awaitService(0)
	u.Setenv("CTXD_AUTOSTART", "0")
	answers := func(when string) {
		t.Helper()
		// On a busy machine the first answers carry a note that the home is loading.
		rig.Eventually(t, func() error {
			var status ipc.Status
			rig.Must(t, json.Unmarshal([]byte(u.do("ctxd", "status", "--json", "--session", "kept")), &status))
			if status.Line != "ctx 42K/200K 21% pinned" || len(status.Notes) > 0 {
				return fmt.Errorf("%s: %+v", when, status)
			}
			return nil
		})
	}
	answers("after the take-over")
	rig.Contains(t, u.do("systemctl", "--user", "is-enabled", "ctxd.socket"), "enabled")
	units := u.Path(".config/systemd/user")
	if findings := u.do("systemd-analyze", "--user", "--recursive-errors=no", "verify", units+"/ctxd.socket", units+"/ctxd.service"); findings != "" {
		t.Errorf("systemd-analyze: %s", findings)
	}

	u.do("ctxd", "install", "systemd")
	u.do("systemctl", "--user", "reload", "ctxd.service")
	answers("after a reload")
	if now := u.awaitService(0); now != pid {
		t.Errorf("a second install or a reload restarted the daemon")
	}
	checkHardening(u, pid)

	// The socket starts it, the watchdog ends a hang, and an upgrade restarts it.
	// Only the process that hangs gets a short watchdog: a busy machine could set it off.
	dropIn := func(settings string) {
		u.write(units+"/ctxd.service.d/test.conf", "[Service]\nTimeoutAbortSec=1\n"+settings)
		u.do("systemctl", "--user", "daemon-reload")
	}
	u.do("systemctl", "--user", "stop", "ctxd.service")
	answers("from the socket")
	dropIn("WatchdogSec=2\n")
	u.do("systemctl", "--user", "restart", "ctxd.service")
	pid = u.awaitService(0)
	rig.Must(t, syscall.Kill(pid, syscall.SIGSTOP))
	dropIn("")
	pid = u.awaitService(pid)
	answers("after a hang")
	u.do("systemctl", "--user", "reset-failed")
	u.asRoot(`cp "$1/ctxd" "$1/new"; mv "$1/new" "$1/ctxd"`, u.bin)
	u.awaitService(pid)
	answers("after an upgrade")

	u.do("ctxd", "uninstall", "systemd")
	for _, path := range []string{u.Socket, units + "/ctxd.service", units + "/ctxd.socket", units + "/sockets.target.wants/ctxd.socket"} {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("uninstall left %s", path)
		}
	}
	rig.Contains(t, u.do("ctxd", "uninstall", "systemd"), "Nothing to change")
}

// checkHardening has the confined daemon run a credential helper, probe with
// its keys, and notice that an agent's process has ended.
func checkHardening(u login, pid int) {
	rig.Contains(u.T, u.Read(fmt.Sprintf("/proc/%d/status", pid)), "NoNewPrivs:\t1", "Seccomp:\t2")

	aws := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.Contains(req.Header.Get("Authorization"), "Credential=HELPER/") {
			fmt.Fprint(w, `{"models":[{"modelArn":"arn:aws:bedrock:eu-west-1::foundation-model/anthropic.claude-sonnet-4-6"}]}`)
		}
	}))
	defer aws.Close()
	u.write("helper.js", `console.log(JSON.stringify({Version: 1, AccessKeyId: "HELPER", SecretAccessKey: "made-up"}))`)
	u.write(".aws/config", "[default]\ncredential_process = node "+u.Path("helper.js")+"\n")
	u.write(".hermes/.env", "AWS_ENDPOINT_URL="+aws.URL+"\n")
	rig.Contains(u.T, u.do("ctxd", "probe", "--provider", "bedrock",
		"arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2c3d4e5f6"), "1,000,000")

	agent := u.background("sleep", "infinity")
	u.do("sqlite3", u.Path(".hermes/state.db"), `PRAGMA journal_mode = wal; CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content);
		CREATE TABLE sessions (id, started_at); INSERT INTO sessions VALUES ('followed', unixepoch())`)
	u.write(filepath.Join(".hermes", "runtime", "active_sessions.json"), fmt.Sprintf(`{"entries": [{"session_id": "followed", "pid": %d}]}`, agent.Process.Pid))
	u.await(`"live":true`, "ctxd", "status", "--json", "--session", "followed")
	rig.Must(u.T, agent.Process.Kill())
	_ = agent.Wait() // reports the signal
	u.await("", "sh", "-c", "! ctxd sessions --json | grep followed")
}
