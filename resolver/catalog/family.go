package catalog

import (
	"cmp"
	"slices"
	"strings"
)

// Vendor returns the models.dev ID of the company that makes a model, judged by its name, or "".
func Vendor(model string) string { return parseName(model).vendor() }

// brands holds the first word of each model name that one vendor owns.
var brands = []struct {
	vendor string
	names  []string
}{
	{"anthropic", []string{"claude"}},
	{"openai", []string{"gpt", "o"}},
	{"xai", []string{"grok"}},
	{"google", []string{"gemini", "gemma"}},
	{"deepseek", []string{"deepseek"}},
	{"llama", []string{"llama"}},
	{"alibaba", []string{"qwen", "qwq"}},
	{"mistral", []string{"mistral", "ministral", "magistral", "devstral", "codestral", "pixtral"}},
	{"moonshotai", []string{"kimi"}},
	{"zai", []string{"glm"}},
	{"minimax", []string{"minimax"}},
	{"cohere", []string{"command"}},
	{"nvidia", []string{"nemotron"}},
	{"xiaomi", []string{"mimo"}},
	{"stepfun", []string{"step"}},
	{"upstage", []string{"solar"}},
	{"perplexity", []string{"sonar"}},
	{"inception", []string{"mercury"}},
	{"poolside", []string{"laguna"}},
}

func (n name) vendor() string {
	for _, brand := range brands {
		if len(n.words) > 0 && slices.Contains(brand.names, n.words[0]) {
			return brand.vendor
		}
	}
	return ""
}

// A member is a row's place in its family.
type member struct {
	row     int32 // an index into the listing's rows
	version version
	size    string
}

// indexFamilies groups the rows that others may borrow from: a vendor's own models, and all of a subscription's.
func indexFamilies(provider string, rows []row) map[string][]member {
	isSubscription := provider == "openai-codex" || provider == "github-copilot"
	var kin map[string][]member
	for i, r := range rows {
		n := parseName(r.model)
		if !isSubscription && n.vendor() != provider {
			continue
		}
		if kin == nil {
			kin = map[string][]member{}
		}
		family := strings.Join(n.words, " ")
		kin[family] = append(kin[family], member{int32(i), n.version, n.size})
	}
	return kin
}

// Relative is a row that stands in for a model that has none of its own.
type Relative struct {
	Row
	From *Catalog
	Same bool // it is the model itself, perhaps spelled differently, and not an earlier or plainer version

	member member
}

// Nearest returns a provider's row for a model under any spelling, else for the nearest earlier version in its family.
// A line that the provider does not list borrows from the plainer one: gpt-6-nova from gpt. It never borrows from a
// later version, as windows mostly grow. The catalogues are in order of trust, and none is nil.
func Nearest(catalogs []*Catalog, provider, model string) (Relative, bool) {
	n := parseName(model)
	for words := n.words; len(words) > 0; words = words[:len(words)-1] {
		if found := n.relatives(catalogs, provider, strings.Join(words, " ")); len(found) > 0 {
			best := slices.MinFunc(found, n.compare)
			best.Same = len(words) == len(n.words) && best.member.version == n.version && best.member.size == n.size
			return best, true
		}
		if isOtherTrade(words[len(words)-1]) {
			break
		}
	}
	return Relative{}, false
}

// relatives lists the members of a family that are no later than n. Of several rows for one model it keeps the newest.
func (n name) relatives(catalogs []*Catalog, provider, family string) []Relative {
	var found []Relative
	for _, c := range catalogs {
		l := c.providers[provider]
		if l == nil {
			continue
		}
		for _, m := range l.kin[family] {
			if m.version > n.version {
				continue
			}
			r := Relative{Row: l.rows[m.row].export(), From: c, member: m}
			twin := slices.IndexFunc(found, func(f Relative) bool { return compareIDs(f.Model, r.Model) == 0 })
			if twin < 0 {
				found = append(found, r)
			} else if r.Date.After(found[twin].Date) {
				found[twin] = r
			}
		}
	}
	return found
}

// compare puts the better stand-in first: the later version, then the same size, then the safer, smaller window.
func (n name) compare(a, b Relative) int {
	otherSize := func(r Relative) int {
		if r.member.size == n.size {
			return 0
		}
		return 1
	}
	return cmp.Or(
		cmp.Compare(b.member.version, a.member.version),
		cmp.Compare(otherSize(a), otherSize(b)),
		cmp.Compare(a.Tokens, b.Tokens),
	)
}
