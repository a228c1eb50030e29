package resolver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctxd-project/ctxd/resolver/bedrock"
	"github.com/ctxd-project/ctxd/resolver/catalog"
)

// onBedrock is [published] for a Bedrock ID. An opaque ARN stands for its base models, and as a router may send
// a request to any of them, the smallest decides.
func (s shelf) onBedrock(id bedrock.ID, baseModels []string) (tables, guesses []claim) {
	if !id.Opaque() || len(baseModels) == 0 {
		return s.bedrockModel(id)
	}
	var smallest claim
	for _, model := range baseModels {
		t, g := s.bedrockModel(bedrock.Parse(model))
		if best := firstStanding(t, g); tables == nil || best.Tokens < smallest.Tokens {
			smallest, tables, guesses = *best, t, g
			best.detail = fmt.Sprintf("%s; the ARN stands for %s", best.window().Detail, model)
		}
	}
	return tables, guesses
}

// firstStanding never fails, because the guesses end in a fallback.
func firstStanding(tables, guesses []claim) *claim {
	if i := slices.IndexFunc(tables, claim.stands); i >= 0 {
		return &tables[i]
	}
	return &guesses[slices.IndexFunc(guesses, claim.stands)]
}

func (s shelf) bedrockModel(id bedrock.ID) (tables, guesses []claim) {
	if id.Opaque() {
		return []claim{silent(Table, "Bedrock card", "the ARN does not name its model")}, []claim{fallback(bedrockFallback)}
	}
	// A card beats a catalogue of any date: catalogues tend to copy the vendor's figure, and not Bedrock's.
	tables = []claim{silent(Table, "Bedrock card", "none for this ID")}
	if card, ok := id.Card(); ok {
		tables[0] = cardClaim(Table, card)
	}
	if id.Base != "" {
		ids := []string{id.Geo + "." + id.Base, id.Base, "us." + id.Base, "global." + id.Base, "eu." + id.Base}
		tables = append(tables, s.lookup(CatalogID(providerBedrock), ids)...)
	}

	family := silent(Family, "family", "on Bedrock, only Claude, GPT and Grok borrow a window")
	if hasBedrockFamily(id) {
		family = s.relative(id.Vendor, id.Name())
		family.input = 0 // Bedrock's cards share the whole window between input and output
	}
	guesses = []claim{family, fallback(bedrockFallback)}

	if best := firstStanding(tables, guesses); id.Size > 0 && (id.Size < best.Tokens || id.Size == best.Tokens && best.Source != Table) {
		suffix := claim{Rung: Rung{Source: Table, Name: "the size suffix of the model ID", Tokens: id.Size}}
		tables = slices.Insert(tables, 0, suffix)
	}
	return tables, guesses
}

// hasBedrockFamily reports whether Bedrock serves this vendor's models at the vendor's own size. It runs open weights
// itself, often with less, and there a borrowed window would get requests rejected.
func hasBedrockFamily(id bedrock.ID) bool {
	return id.Vendor == "anthropic" || id.Vendor == "xai" || id.Vendor == "openai" && !strings.HasPrefix(id.Name(), "gpt-oss")
}

func cardClaim(source Source, card bedrock.Card) claim {
	what, remark := "the Bedrock card", ""
	switch {
	case card.Secondhand:
		what, remark = "the built-in row", ", from public catalogues"
	case card.Tokens() < card.Stated:
		what, remark = "Bedrock's enforced limit", "; its card says "+Commas(card.Stated)
	}
	return claim{
		Rung:   Rung{Source: source, Name: fmt.Sprintf("%s (%s)", what, card.Date), Tokens: card.Tokens()},
		detail: fmt.Sprintf("%s for %s (%s%s)", what, card.ID, card.Date, remark),
		date:   catalog.ParseDate(card.Date),
	}
}
