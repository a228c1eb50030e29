package settings

import (
	"strings"
	"testing"
)

func noVariables(string) string { return "" }

func TestDotenvQuotedValuesMayRunOverLines(t *testing.T) {
	env, err := parseDotenv([]byte("A=\"one\ntwo\\n\" # c\nbad\nB='it\\'s'"), noVariables)
	if err != nil || env.vars["A"] != "one\ntwo\n" || env.vars["B"] != "it's" || len(env.badLines) != 1 || env.badLines[0] != 3 {
		t.Errorf("got %+v (%v)", env, err)
	}
}

func TestDotenvExpansionIsBounded(t *testing.T) {
	if _, err := parseDotenv([]byte("A=x\n"+strings.Repeat("A=${A}${A}\n", 60)), noVariables); err == nil {
		t.Error("a value doubled sixty times")
	}
}

// FuzzDotenv checks that no line can cost the file a later one.
func FuzzDotenv(f *testing.F) {
	f.Add("export A='b' # c\nD=\"e")
	f.Add("= #\r${")
	f.Fuzz(func(t *testing.T, text string) {
		if env, err := parseDotenv([]byte(text+"\nLAST=kept\n"), noVariables); err == nil && env.vars["LAST"] != "kept" {
			t.Errorf("got %+v", env)
		}
	})
}
