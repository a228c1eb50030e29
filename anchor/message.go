package anchor

// Role says who a message is from.
type Role string

// The roles. A message that only returns tool results is Tool in every format,
// because it does not begin a new turn as a User's does.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
	System    Role = "system"
)

// Message is all that is kept of a message: counts and a hash, never its text.
type Message struct {
	Role Role `json:"role,omitempty"`
	// Part marks one item of a reply that may have several (OpenAI Responses).
	Part bool `json:"part,omitempty"`
	// Aside marks context that an agent injects: it takes tokens, but is not
	// shown as one of the conversation's messages.
	Aside bool `json:"aside,omitempty"`

	Text      int  `json:"text,omitempty"`      // o200k tokens, framing included
	Wide      int  `json:"wide,omitempty"`      // the share of Text outside ASCII
	Reasoning int  `json:"reasoning,omitempty"` // the share of Text that is thinking
	Fixed     int  `json:"fixed,omitempty"`     // tokens that no ratio scales: images, files
	Rough     bool `json:"rough,omitempty"`     // Text comes from a sample

	Bytes      int64 `json:"bytes,omitempty"`
	Images     int   `json:"images,omitempty"`      // inline images that Shrink could drop
	ImageBytes int64 `json:"image_bytes,omitempty"` // what dropping them frees

	// Hash identifies what the message says, however its JSON is spelled.
	Hash uint64 `json:"hash,omitempty"`
	// Covered is set by a Ledger on a reply that a provider's usage counted.
	Covered bool `json:"covered,omitempty"`
}

// says reports whether m and other have the same role and content.
func (m Message) says(other Message) bool { return m.Hash == other.Hash }

// Counts sums up some messages. Its fields mean what a Message's do.
type Counts struct {
	Messages  int   `json:"messages,omitempty"`
	Text      int   `json:"text,omitempty"`
	Wide      int   `json:"wide,omitempty"`
	Reasoning int   `json:"reasoning,omitempty"`
	Fixed     int   `json:"fixed,omitempty"`
	Rough     int   `json:"rough,omitempty"` // how many are rough
	Turns     int   `json:"turns,omitempty"` // how many are the user's
	Asides    int   `json:"asides,omitempty"`
	Bytes     int64 `json:"bytes,omitempty"`
}

// add counts m in when sign is 1, and out again when it is -1.
func (c *Counts) add(m Message, sign int) {
	c.Messages += sign
	c.Text += sign * m.Text
	c.Wide += sign * m.Wide
	c.Reasoning += sign * m.Reasoning
	c.Fixed += sign * m.Fixed
	c.Bytes += int64(sign) * m.Bytes
	if m.Rough {
		c.Rough += sign
	}
	if m.Aside {
		c.Asides += sign
	}
	if m.Role == User {
		c.Turns += sign
	}
}

// tokens is the size before any ratio is applied.
func (c Counts) tokens() int { return c.Text + c.Fixed }

// visible is the text that every provider keeps in the prompt.
func (c Counts) visible() int { return c.Text - c.Reasoning }
