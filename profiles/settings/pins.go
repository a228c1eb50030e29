package settings

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
)

// HermesMinimum is the smallest window that Hermes starts with.
const HermesMinimum = 64_000

// pinKind is a way to set a window. They are in order of strength.
type pinKind int

const (
	globalPin   pinKind = iota // model.context_length
	modelPin                   // a model of a custom provider
	endpointPin                // every model of a custom provider
	overridePin                // model_overrides.PROVIDER.MODEL
	defaultPin                 // _default
	limitPin                   // model.ollama_num_ctx
)

// A slot is a place where the user wrote a pin, usable or not.
type slot struct {
	resolver.Pin
	kind      pinKind
	value     yamldoc.Value
	elsewhere bool // it would not serve the route in hand, whatever it held
}

// newSlot returns nil if v sets no pin.
func (c *Config) newSlot(v yamldoc.Value, kind pinKind) *slot {
	tokens, problem := c.readTokens(v, kind == endpointPin)
	if tokens == 0 && problem == "" {
		return nil
	}
	s := &slot{Pin: resolver.Pin{Tokens: tokens, Key: v.Key(), Path: v.Path, Origin: v.Origin()}, kind: kind, value: v}
	switch kind {
	case defaultPin:
		s.Role = resolver.PinDefault
	case limitPin:
		s.Role = resolver.PinCap
	}
	if problem != "" {
		s.Skipped = "it " + problem
		c.Notef(NotePinIgnored, v, "%s", problem)
	} else if meant := meantTokens(v); meant != tokens && meant > 0 {
		c.Notef(NoteBadValue, v, "starts with 0, so Hermes reads it in octal, as %d: write %d", tokens, meant)
	}
	return s
}

// pinIn reads the pin under a key of owner, and notes the usual slips: the
// key that other places use, and a number with no key.
func (c *Config) pinIn(owner yamldoc.Value, key string, kind pinKind) *slot {
	if v := owner.Get(key); v.IsSet() {
		return c.newSlot(v, kind)
	}
	v := owner.First("context_length", "context_window", "contextLength", "contextWindow")
	if meantTokens(owner) > 0 {
		v = owner
	}
	if v.IsSet() && c.dialect == Own {
		return c.newSlot(v, kind)
	} else if v.IsSet() {
		c.Notef(NotePinIgnored, v, "is ignored by Hermes, which reads %.200s.%s", owner.Key(), key)
	}
	return nil
}

func (c *Config) readPins() {
	model := c.Root.Get("model")
	if c.global = c.pinIn(model, "context_length", globalPin); c.global == nil {
		c.global = c.newSlot(c.Root.Get("context_length"), globalPin)
	}
	c.limit = c.newSlot(model.Get("ollama_num_ctx"), limitPin)
	c.readOverrides()
	c.reviewConfiguredRoute()
}

// reviewConfiguredRoute adds what can be said only with a route in hand.
func (c *Config) reviewConfiguredRoute() {
	slots := c.slots(c.Route)
	if s := strongest(slots); s != nil && s.Skipped != "" && s.Origin.File == c.file && c.Route.Model != "" {
		c.offerPin(s)
	}
	for _, s := range slots {
		if s.Skipped != "" || s.kind == defaultPin {
			continue
		}
		if s.Tokens < c.Minimum(c.Route) {
			c.Notef(NotePinTooSmall, s.value, "is below %s, and Hermes will not start with less", resolver.Commas(HermesMinimum))
		}
		break
	}
}

// offerPin gives the note about a misspelled pin the command that rewrites it.
func (c *Config) offerPin(s *slot) {
	meant := meantTokens(s.value)
	i := slices.IndexFunc(c.Notes, func(n resolver.Note) bool {
		return strings.HasPrefix(n.Message, fmt.Sprintf("%s: %s ", s.Origin, s.Key))
	})
	if i >= 0 && c.dialect == Hermes && meant >= c.Minimum(c.Route) {
		route := c.Route
		route.Home = filepath.Dir(c.file)
		c.Notes[i].Fix = resolver.Command(append([]string{"ctxd", "pin", strconv.Itoa(meant)}, route.Flags()...)...)
	}
}

// Minimum returns the smallest pin that r's agent accepts.
func (c *Config) Minimum(r resolver.Route) int {
	if c.dialect == Own || r.Provider == "lmstudio" {
		return 1
	}
	return HermesMinimum
}

// Pins lists the pins that bear on r, strongest first, with the skipped ones.
func (c *Config) Pins(r resolver.Route) (pins []resolver.Pin) {
	for _, s := range c.slots(r) {
		pins = append(pins, s.Pin)
	}
	return pins
}

// slotList collects copies of slots, each marked with why it misses a route.
type slotList []slot

func (l *slotList) add(s *slot, whyNot string) {
	if s == nil {
		return
	}
	added := *s
	if whyNot != "" {
		added.Skipped, added.elsewhere = whyNot, true
	}
	*l = append(*l, added)
}

func (c *Config) slots(r resolver.Route) slotList {
	var list slotList
	if c.global != nil {
		list.add(c.global, c.outOfScope(r))
	}
	endpoints := c.endpointsAt(r.BaseURL)
	for _, e := range endpoints {
		list.add(e.pins[r.Model], "")
	}
	for _, e := range endpoints {
		list.add(e.anyModel, "")
	}
	c.addOverrides(&list, r)
	list.add(c.limit, "")
	return list
}

// strongest returns the slot that decides the window, or would if its value
// were mended. A bad value for a whole endpoint is passed over, since mending
// it would pin other models too.
func strongest(slots slotList) *slot {
	for i, s := range slots {
		if s.Role == resolver.PinExact && !s.elsewhere && (s.kind != endpointPin || s.Skipped == "") {
			return &slots[i]
		}
	}
	return nil
}
