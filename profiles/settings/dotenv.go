package settings

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// maxEnvBytes bounds .env, before and after its variables are expanded.
const maxEnvBytes = 1 << 20

// dotenv is a home's .env, read by the rules of python-dotenv, as Hermes does.
// Go's dotenv libraries will not do: one bad line fails the whole file with an
// error that quotes the keys after it, and they cut pa$SWORD down to pa.
type dotenv struct {
	vars     map[string]string
	badLines []int
}

var (
	assignment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([^=#\s]+)[ \t]*=[ \t]*` +
			`(?:('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")[ \t]*(?:#.*)?|([^'"\s].*|))(?:\n|$)`)
	})
	envComment   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|\s)#.*`) })
	envReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{([^}:]*)(?::-([^}]*))?\}`) })
	singleQuoted = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer(`\\`, `\`, `\'`, `'`) })
	doubleQuoted = sync.OnceValue(func() *strings.Replacer {
		return strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\n`, "\n", `\r`, "\r", `\t`, "\t")
	})
)

// parseDotenv reads every line that it can. process is the environment that
// the file's own ${NAME} references fall back on.
func parseDotenv(data []byte, process func(string) string) (dotenv, error) {
	env := dotenv{vars: map[string]string{}}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if strings.ContainsRune(text, 0) {
		return env, errors.New("the file holds NUL bytes; save it as UTF-8")
	}
	budget := maxEnvBytes
	for number := 1; text != ""; {
		statement, _, _ := strings.Cut(text, "\n")
		if line := strings.TrimSpace(statement); line != "" && line[0] != '#' {
			if parts := assignment().FindStringSubmatch(text); parts == nil {
				env.badLines = append(env.badLines, number)
			} else {
				statement = strings.TrimSuffix(parts[0], "\n")
				env.vars[parts[1]] = env.interpolate(unquote(parts[2], parts[3]), process, &budget)
			}
		}
		if budget < 0 {
			return env, fmt.Errorf("its variables expand to more than %d MiB", maxEnvBytes>>20)
		}
		number += strings.Count(statement, "\n") + 1
		text = strings.TrimPrefix(text[len(statement):], "\n")
	}
	return env, nil
}

func unquote(quoted, bare string) string {
	switch {
	case quoted == "":
		return strings.TrimSpace(envComment().ReplaceAllString(bare, ""))
	case quoted[0] == '"':
		return doubleQuoted().Replace(quoted[1 : len(quoted)-1])
	}
	return singleQuoted().Replace(quoted[1 : len(quoted)-1])
}

// interpolate expands ${NAME} and ${NAME:-default}, charging budget for each.
func (e dotenv) interpolate(value string, process func(string) string, budget *int) string {
	return envReference().ReplaceAllStringFunc(value, func(reference string) string {
		parts := envReference().FindStringSubmatch(reference)
		expanded := cmp.Or(e.over(process)(parts[1]), parts[2])
		if *budget -= len(expanded); *budget < 0 {
			return ""
		}
		return expanded
	})
}

// over returns the environment of a process that has loaded the file.
func (e dotenv) over(process func(string) string) func(string) string {
	return func(name string) string {
		if value, set := e.vars[name]; set {
			return value
		}
		return process(name)
	}
}
