package resolver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxd-project/ctxd/resolver/bedrock"
	"github.com/ctxd-project/ctxd/resolver/catalog"
)

// The windows of last resort. They are Hermes's, so that both agree on a model that neither knows.
const (
	bedrockFallback = 128_000
	otherFallback   = 256_000
)

// published returns what can be said of a route without asking its provider: the table rows for exactly this
// provider and model, and the guesses, of which the last is the fallback.
func published(f Facts) (tables, guesses []claim) {
	s := shelf{catalog.Builtin()}
	for _, c := range f.Catalogs {
		if c != nil {
			s = append(s, c)
		}
	}
	if f.Route.IsBedrock() {
		return s.onBedrock(bedrock.Parse(f.Route.Model), f.Learned.BaseModels)
	}
	server := s.server(f.Route)
	return s.rows(server, f.Route.Model), []claim{s.family(server, f.Route.Model), fallback(otherFallback)}
}

// A shelf holds the catalogues at hand, ours first.
type shelf []*catalog.Catalog

// server returns the provider whose rows describe a route exactly; its id is empty when there is none.
func (s shelf) server(r Route) provider {
	id := r.ServedBy()
	// A catalogue knows more hosts than we do, and tells apart the plans at one host.
	if r.BaseURL != "" && !slices.Contains(findProvider(id).urls, r.BaseURL) && !IsLocalHost(hostname(r.BaseURL)) {
		for _, c := range s {
			id = cmp.Or(c.ProviderAt(r.BaseURL), id)
		}
	}
	return findProvider(id)
}

// section is where a provider's rows are filed. ChatGPT's plan has none at models.dev, and must not take the API's.
func (p provider) section() string {
	if p.id == "openai-codex" {
		return p.id
	}
	return p.catalogID()
}

// rows returns each catalogue's row for a model at a provider. Only the newest stands.
func (s shelf) rows(p provider, model string) []claim {
	if p.id == "" {
		return []claim{silent(Table, "catalogue", "no known provider serves this route, so no row is for exactly it")}
	}
	claims := s.lookup(p.section(), spellings(p, model))
	if len(claims) == 0 {
		return []claim{silent(Table, "catalogue", "no row for this model at "+p.id)}
	}
	return claims
}

// lookup takes from each catalogue the row for the first of ids that it lists.
func (s shelf) lookup(section string, ids []string) []claim {
	var claims []claim
	newest := 0
	for _, c := range s {
		for _, id := range ids {
			if row, ok := c.Lookup(section, id); ok {
				if len(claims) > 0 && row.Date.After(claims[newest].date) {
					newest = len(claims)
				}
				claims = append(claims, rowClaim(Table, c, section, row))
				break
			}
		}
	}
	for i := range newest {
		claims[i].Why = "older than " + claims[newest].Name
	}
	return claims
}

// spellings returns the IDs under which a provider's row for a model may be filed, the most exact first.
func spellings(p provider, model string) []string {
	model = strings.TrimSuffix(model, "[1m]")
	ids := []string{model}
	// Clients put the provider in front, and Gemini's API "models/".
	if end := strings.IndexAny(model, "/:"); end > 0 && (model[:end] == "models" || ProviderID(model[:end]) == p.id) {
		model = model[end+1:]
		ids = append(ids, model)
	}
	switch p.id {
	case "openrouter":
		ids = append(ids, WithoutRouting(model))
	case "ollama-cloud":
		ids = append(ids, model+":cloud", model+"-cloud", strings.TrimSuffix(strings.TrimSuffix(model, ":cloud"), "-cloud"))
	case "vertex":
		ids = append(ids, model+"@default")
	}
	return ids
}

// WithoutRouting drops a suffix that picks among OpenRouter's upstreams. Others, such as ":free", name a row of their own.
func WithoutRouting(model string) string {
	if i := strings.LastIndexByte(model, ':'); i > 0 && slices.Contains([]string{"nitro", "floor", "online", "exacto"}, model[i+1:]) {
		return model[:i]
	}
	return model
}

func rowClaim(source Source, c *catalog.Catalog, section string, row catalog.Row) claim {
	whose := "the models.dev row"
	if c == catalog.Builtin() {
		whose = "the built-in row"
	}
	return claim{
		Rung:   Rung{Source: source, Name: fmt.Sprintf("%s (%s)", whose, row.Date), Tokens: row.Tokens, Origin: Origin{File: c.File}},
		input:  row.InputTokens,
		detail: fmt.Sprintf("%s for %s at %s (%s)", whose, row.Model, section, row.Date),
		date:   row.Date,
	}
}

// family borrows a window for a model that someone other than its vendor serves, or that is too new for the tables.
func (s shelf) family(p provider, model string) claim {
	if id := bedrock.Parse(model); id.Recognized() && id.Base != "" {
		// A proxy that takes Bedrock's IDs most likely passes them on to Bedrock.
		if card, ok := id.Card(); ok {
			return cardClaim(Family, card)
		}
		if hasBedrockFamily(id) {
			model = id.Name()
		}
	}
	if prefix, rest, ok := strings.Cut(model, ":"); ok && catalog.Vendor(model) == "" && findProvider(prefix).urls != nil {
		model = rest
	}
	if p.subscription { // its earlier models are a better guide than the API's larger windows
		if c := s.relative(p.section(), model); c.stands() {
			return c
		}
	}
	return s.relative(catalog.Vendor(model), model)
}

func (s shelf) relative(section, model string) claim {
	kin, ok := catalog.Nearest(s, section, model)
	if !ok {
		return silent(Family, "family", "no vendor lists this model or an earlier version of it")
	}
	c := rowClaim(Family, kin.From, section, kin.Row)
	c.Name = fmt.Sprintf("%s at %s (%s)", kin.Model, section, kin.Date)
	if kin.Same {
		c.detail = "borrowed from " + c.detail + "; this route may serve less"
	} else {
		c.detail = "borrowed from its nearest relative: " + c.detail
	}
	return c
}

func fallback(tokens int) claim {
	return claim{Rung: Rung{Source: Fallback, Name: "the default", Tokens: tokens}, detail: FallbackWords}
}
