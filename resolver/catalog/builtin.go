package catalog

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

//go:embed models.txt
var modelsText string

// Builtin returns our own short catalogue.
func Builtin() *Catalog { return builtin() }

var builtin = sync.OnceValue(func() *Catalog {
	c, err := parseTable(modelsText)
	if err != nil {
		panic(err) // the text is compiled in, and tested
	}
	return c
})

// parseTable reads the layout described at the top of models.txt.
func parseTable(text string) (*Catalog, error) {
	rows := map[string][]row{}
	provider := ""
	for i, line := range strings.Split(text, "\n") {
		switch fields := strings.Fields(line); {
		case len(fields) == 0 || fields[0][0] == '#':
		case fields[0][0] == '[':
			provider = strings.Trim(fields[0], "[]")
		default:
			r, ok := parseFigures(fields)
			if !ok {
				return nil, fmt.Errorf("models.txt:%d: want a window, a smaller input limit or -, a date, and models", i+1)
			}
			for _, r.model = range fields[3:] {
				rows[provider] = append(rows[provider], r)
			}
		}
	}
	c := &Catalog{providers: map[string]*listing{}}
	for provider, rows := range rows {
		c.add(provider, &listing{rows: rows})
	}
	return c, nil
}

func parseFigures(fields []string) (row, bool) {
	if len(fields) < 4 {
		return row{}, false
	}
	tokens, tokensErr := strconv.ParseInt(fields[0], 10, 32)
	input, inputErr := strconv.ParseInt(strings.Replace(fields[1], "-", "0", 1), 10, 32)
	r := row{tokens: int32(tokens), input: int32(input), date: ParseDate(fields[2])}
	return r, tokensErr == nil && inputErr == nil && input < tokens && r.date != 0
}
