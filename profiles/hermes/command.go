package hermes

import (
	"os"
	"path/filepath"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

// A cli spells the commands that act on one home. A bare `hermes` would act on
// whichever profile is active.
type cli struct{ root, profile string }

func cliFor(dir string, env profiles.Env) cli {
	c := cli{profile: "default"}
	if isProfile(dir) {
		c.profile = filepath.Base(dir)
	}
	if root := rootOf(dir, env); root != defaultRoot(env) {
		c.root = root
	}
	return c
}

func (c cli) command(args ...string) string {
	words := append([]string{"hermes", "-p", c.profile}, args...)
	if c.root != "" {
		words = append([]string{"env", "HERMES_HOME=" + c.root}, words...)
	}
	return resolver.Command(words...)
}

// restart returns the command that makes a session read the config again.
func (c cli) restart(s *profiles.Session) string {
	if s != nil && s.Kind == profiles.Interactive {
		return c.command("--resume", s.ID)
	}
	return c.command("gateway", "restart")
}

// RestartGateway returns the command that restarts the gateway of the home at
// dir, or "" if none has run there: the command would then start one.
func RestartGateway(dir string, env profiles.Env) string {
	for _, home := range []string{dir, rootOf(dir, env)} { // the root's may serve every profile
		if _, err := os.Stat(filepath.Join(home, "gateway.lock")); err == nil {
			return cliFor(home, env).restart(nil)
		}
	}
	return ""
}
