package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
)

// A Reader follows the files that make up one config. It is not safe for
// concurrent use.
type Reader struct {
	dialect Dialect
	env     profiles.Env

	user   *lastgood.File[*yamldoc.Doc]
	admin  *lastgood.File[*yamldoc.Doc] // Hermes only
	dotenv *lastgood.File[dotenv]       // Hermes only
	aws    *lastgood.File[*ini.File]

	// What the last pass found.
	userDoc, adminDoc *yamldoc.Doc
	vars              dotenv
	awsRegion         string
}

// NewReader returns a reader for the config file at path, which need not exist.
func NewReader(dialect Dialect, path string, env profiles.Env) *Reader {
	r := &Reader{dialect: dialect, env: env, user: lastgood.YAML(path)}
	if dialect == Hermes {
		r.admin = lastgood.YAML(filepath.Join(cmp.Or(strings.TrimSpace(env.Getenv("HERMES_MANAGED_DIR")), "/etc/hermes"), "config.yaml"))
		r.dotenv = &lastgood.File[dotenv]{
			Path: filepath.Join(filepath.Dir(path), ".env"), Limit: maxEnvBytes,
			Parse: func(text []byte) (dotenv, error) { return parseDotenv(text, env.Getenv) },
		}
	}
	return r
}

// Refresh looks at the files again. It is cheap when none has changed.
func (r *Reader) Refresh(p *lastgood.Pass) {
	r.userDoc = r.user.Read(p)
	if r.dialect == Hermes {
		r.adminDoc, r.vars = r.admin.Read(p), r.dotenv.Read(p)
	}
	if region := r.readAWSRegion(p); region != r.awsRegion {
		r.awsRegion, p.Changed = region, true
	}
}

// HasConfig reports whether the user's file has values in use.
func (r *Reader) HasConfig() bool { return r.userDoc != nil }

// Config interprets the files as of the last [Reader.Refresh].
func (r *Reader) Config() *Config { return r.interpret(r.userDoc) }

// Preview is [Reader.Config] as it would be if the user's file held text.
func (r *Reader) Preview(text string) (*Config, error) {
	doc, err := r.user.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	return r.interpret(doc), nil
}

func (r *Reader) interpret(user *yamldoc.Doc) *Config {
	c := &Config{
		Root: yamldoc.Load(layer{user}, layer{r.adminDoc}), dialect: r.dialect, file: r.user.Path,
		getenv: r.vars.over(r.env.Getenv), dotenv: r.vars.vars, region: r.awsRegion,
	}
	c.read()
	if bad := r.vars.badLines; len(bad) > 0 {
		// The line is not quoted, since it may hold a key.
		message := fmt.Sprintf("%s:%d: the line is skipped: it is not NAME=value, or a quote is not closed", r.dotenv.Path, bad[0])
		if len(bad) > 1 {
			message += fmt.Sprintf(" (and %d more)", len(bad)-1)
		}
		c.Notes = append(c.Notes, resolver.Note{Code: NoteBadValue, Message: message})
	}
	return c
}

// A layer is a document made fit to merge with another, leaf by leaf.
type layer struct{ *yamldoc.Doc }

// Read spells out `model: ID` and drops bare headings, either of which would
// replace the whole of the other layer's section.
func (l layer) Read() (map[string]any, error) {
	tree, err := l.Doc.Read()
	for key, node := range tree {
		if v := yamldoc.Of(node); !v.IsSet() {
			delete(tree, key)
		} else if key == "model" && v.Kind() < yamldoc.List {
			tree[key] = map[string]any{"default": node}
		}
	}
	return tree, err
}

// readAWSRegion finds the region that the AWS SDK would, or "".
func (r *Reader) readAWSRegion(p *lastgood.Pass) string {
	getenv := r.vars.over(r.env.Getenv)
	if region := cmp.Or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION")); region != "" {
		return region
	}
	path := ExpandPath(cmp.Or(getenv("AWS_CONFIG_FILE"), "~/.aws/config"), r.env)
	if r.aws == nil || r.aws.Path != path {
		r.aws = &lastgood.File[*ini.File]{Path: path, Limit: yamldoc.MaxBytes, Parse: parseAWSConfig}
	}
	// Most users have no use for this file, so its faults raise no note.
	quiet := lastgood.Pass{Watch: p.Watch, Now: p.Now}
	file := r.aws.Read(&quiet)
	p.Again = max(p.Again, quiet.Again)
	if file == nil {
		return ""
	}
	profile := cmp.Or(getenv("AWS_PROFILE"), "default")
	return cmp.Or(file.Section("profile "+profile).Key("region").Value(), file.Section(profile).Key("region").Value())
}

func parseAWSConfig(text []byte) (*ini.File, error) {
	file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, SkipUnrecognizableLines: true}, text)
	if err != nil {
		return nil, errors.New("not an INI file") // the library's error quotes the line
	}
	return file, nil
}

// ExpandPath replaces variables, and a leading ~ with the user's home directory.
// A variable that is not set stays, or $NOWHERE/etc would become /etc.
func ExpandPath(path string, env profiles.Env) string {
	path = os.Expand(strings.TrimSpace(path), func(name string) string { return cmp.Or(env.Getenv(name), "$"+name) })
	return env.ExpandTilde(path)
}
