package bedrock

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

//go:embed cards.txt
var cardsText string

// Card is what is published about one model on Bedrock.
type Card struct {
	ID         string
	Stated     int    // the window on the card
	Enforced   int    // the limit met in live calls, or 0
	Date       string // when the figure was last confirmed: "2026-11", or only "2026"
	Secondhand bool   // there is no card, and Stated comes from public catalogues

	mantle   bool
	maxBytes int64
}

// Tokens returns the window to rely on. Cards round up and are sometimes wrong, so it is the smaller figure.
func (c Card) Tokens() int {
	if c.Enforced > 0 {
		return min(c.Stated, c.Enforced)
	}
	return c.Stated
}

// Card returns the card of the model that the ID names. IDs match whole: zai.glm-5.9 is not zai.glm-5.
func (id ID) Card() (Card, bool) {
	card, ok := table().cards[revisionless(id.Base)]
	return card, ok
}

// revisionless leaves out the first revision's "-v1:0", which AWS writes in full, in part or not at all.
func revisionless(base string) string {
	return strings.TrimSuffix(strings.TrimSuffix(base, ":0"), "-v1")
}

type cardTable struct {
	cards   map[string]Card
	vendors map[string]struct{}
}

var table = sync.OnceValue(func() cardTable {
	t, err := parseCards(cardsText)
	if err != nil {
		panic(err) // the text is compiled in, and tested
	}
	return t
})

// parseCards reads the layout described at the top of cards.txt.
func parseCards(text string) (cardTable, error) {
	t := cardTable{cards: map[string]Card{}, vendors: map[string]struct{}{}}
	vendor := ""
	for i, line := range strings.Split(text, "\n") {
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0 || fields[0][0] == '#':
			continue
		case fields[0][0] == '[':
			vendor = strings.Trim(fields[0], "[]")
			t.vendors[vendor] = struct{}{}
			continue
		}
		card, ids, err := parseCard(vendor, fields)
		if err != nil {
			return t, fmt.Errorf("cards.txt:%d: %w", i+1, err)
		}
		for _, id := range ids {
			if _, taken := t.cards[revisionless(id)]; taken {
				return t, fmt.Errorf("cards.txt:%d: %s is listed twice", i+1, id)
			}
			t.cards[revisionless(id)] = card
		}
	}
	return t, nil
}

func parseCard(vendor string, fields []string) (card Card, ids []string, err error) {
	if len(fields) < 3 {
		return card, nil, fmt.Errorf("%s needs a window and a date", fields[0])
	}
	card = Card{ID: vendor + "." + fields[0], Date: fields[2]}
	ids = []string{card.ID}
	if card.Stated, err = strconv.Atoi(fields[1]); err != nil {
		return card, nil, err
	}
	for _, remark := range fields[3:] {
		switch name, value, _ := strings.Cut(remark, "="); name {
		case "also":
			ids = append(ids, value)
		case "enforced":
			card.Enforced, err = strconv.Atoi(value)
		case "bytes":
			card.maxBytes, err = strconv.ParseInt(value, 10, 64)
		case "mantle":
			card.mantle = true
		case "secondhand":
			card.Secondhand = true
		default:
			err = fmt.Errorf("unknown remark %q", name)
		}
		if err != nil {
			return card, nil, err
		}
	}
	return card, ids, nil
}
