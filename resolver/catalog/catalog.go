// Package catalog holds published context windows: our own short table, and the long tail from models.dev.
package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxTokens is ten times the largest window on offer. A row beyond it is a mistake.
const maxTokens = 100_000_000

// Catalog is a set of windows by provider and model. Once shared it is never changed.
type Catalog struct {
	// File says where it was read from, for explanations. Whoever calls Parse may set it.
	File string

	providers map[string]*listing
}

// Row is one provider's figures for one model.
type Row struct {
	Model       string
	Tokens      int
	InputTokens int // 0 unless the prompt alone has a lower limit
	Date        Date
}

// A listing is one provider's part of a catalogue.
type listing struct {
	api  string // its base URL without scheme or trailing slash, if it has just one
	rows []row  // sorted by folded model ID
	kin  map[string][]member
}

// A row is a Row in half the space: a daemon holds thousands for each home.
type row struct {
	model         string
	tokens, input int32
	date          Date
}

func (r row) export() Row { return Row{r.model, int(r.tokens), int(r.input), r.date} }

// Parse reads a catalogue in the format of https://models.dev/api.json, and keeps no reference to data.
// Rows without a usable window are left out. A document with none at all is an error, so that an error page
// never replaces a good copy.
func Parse(data []byte) (*Catalog, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if !json.Valid(data) { // unlike gjson's, this check bounds the nesting
		return nil, errors.New("not valid JSON")
	}
	c := &Catalog{providers: map[string]*listing{}}
	gjson.ParseBytes(data).ForEach(func(id, provider gjson.Result) bool {
		if l := parseListing(provider); len(l.rows) > 0 {
			c.add(strings.Clone(strings.ToLower(id.Str)), l)
		}
		return true
	})
	if len(c.providers) == 0 {
		return nil, errors.New("not a models.dev catalogue: no model has a limit.context")
	}
	return c, nil
}

func parseListing(provider gjson.Result) *listing {
	l := &listing{api: strings.Clone(address(provider.Get("api").Str))}
	provider.Get("models").ForEach(func(id, model gjson.Result) bool {
		limit := model.Get("limit")
		tokens, input := limit.Get("context").Int(), limit.Get("input").Int()
		if id.Str == "" || tokens <= 0 || tokens > maxTokens {
			return true
		}
		if input < 0 || input >= tokens {
			input = 0
		}
		date := ParseDate(model.Get("last_updated").Str)
		if date == 0 {
			date = ParseDate(model.Get("release_date").Str)
		}
		l.rows = append(l.rows, row{strings.Clone(id.Str), int32(tokens), int32(input), date})
		return true
	})
	return l
}

func (c *Catalog) add(provider string, l *listing) {
	slices.SortStableFunc(l.rows, func(a, b row) int { return compareIDs(a.model, b.model) })
	l.rows = slices.Clone(l.rows) // sheds spare capacity
	l.kin = indexFamilies(provider, l.rows)
	c.providers[provider] = l
}

// Lookup returns a provider's row for exactly this model. An identical ID is preferred to one that differs
// in case, or has dashes for dots.
func (c *Catalog) Lookup(provider, model string) (Row, bool) {
	l := c.providers[provider]
	if l == nil {
		return Row{}, false
	}
	first, ok := slices.BinarySearchFunc(l.rows, model, func(r row, id string) int { return compareIDs(r.model, id) })
	if !ok {
		return Row{}, false
	}
	for i := first; i < len(l.rows) && compareIDs(l.rows[i].model, model) == 0; i++ {
		if l.rows[i].model == model {
			return l.rows[i].export(), true
		}
	}
	return l.rows[first].export(), true
}

// ProviderAt returns the provider whose API is at a base URL, or "". Plans that share a URL share their models,
// and the shortest ID stands for them.
func (c *Catalog) ProviderAt(baseURL string) string {
	found, want := "", address(baseURL)
	for id, l := range c.providers {
		if l.api == want && want != "" && (found == "" || len(id) < len(found) || len(id) == len(found) && id < found) {
			found = id
		}
	}
	return found
}

// address reduces a base URL to what tells one service from another.
func address(baseURL string) string {
	_, rest, _ := strings.Cut(baseURL, "://")
	return strings.TrimSuffix(strings.TrimRight(rest, "/"), "/v1")
}

// compareIDs orders model IDs without regard to ASCII case, and with dots read as dashes.
func compareIDs(a, b string) int {
	for i := range min(len(a), len(b)) {
		if x, y := fold(a[i]), fold(b[i]); x != y {
			return int(x) - int(y)
		}
	}
	return len(a) - len(b)
}

func fold(c byte) byte {
	switch {
	case c == '.':
		return '-'
	case 'A' <= c && c <= 'Z':
		return c + 'a' - 'A'
	}
	return c
}
