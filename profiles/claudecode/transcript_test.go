package claudecode

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/internal/scribe"
	"github.com/ctxd-project/ctxd/profiles"
)

const (
	id      = "11111111-2222-4333-8444-555555555555"
	tooLong = "prompt is too long: 203418 tokens > 200000 maximum"
)

type (
	object = scribe.Object
	counts = scribe.Counts
)

func start(t testing.TB) (h *scribe.Home, c *scribe.Claude, path string) {
	h, c = scribe.NewHome(t, Agent{}), scribe.NewClaude(id, "/work/app")
	return h, c, c.Path(h.Dir)
}

func TestLabelledTranscripts(t *testing.T) {
	scribe.Labelled(t, "claude-code", func(t *testing.T, want scribe.Case) {
		for seed := range 3 {
			h, c, path := start(t)
			s := h.Feed(id, path, want.Text, scribe.Pieces(seed))
			if scribe.Expect(t, s, want.Counts); s.Route.Model != want.Model || s.Cwd != "/home/dev/app" {
				t.Errorf("%s in %s, want %s", s.Route.Model, s.Cwd, want.Model)
			}
			input := scribe.Read(t, strings.TrimSuffix(want.Path, ".jsonl")+".statusline.json")
			h.Hint(strings.ReplaceAll(input, gjson.Get(input, "session_id").Str, c.ID), nil)
			scribe.Expect(t, h.Session(id), want.Counts)
		}
	})
}

func TestRows(t *testing.T) {
	words := rig.Words(1000)
	tests := map[string]struct {
		rows        func(c *scribe.Claude) string // after a first turn of 30,000 + 200
		want        counts
		least, most int
	}{
		"idle": {func(*scribe.Claude) string { return "" }, counts{Prompt: 30_000, Completion: 200}, 0, 0},
		"a result counts once, an attachment as no message": {func(c *scribe.Claude) string {
			return c.Result(words) + c.Attachment(words) + c.Row("attachment", object{"attachment": object{"systemPrompt": words}})
		}, counts{Prompt: 30_000, Completion: 200, Messages: 1}, 1900, 2200},
		"results between the blocks of a response, and not those before it": {func(c *scribe.Claude) string {
			return c.Result(words) + c.Block("m", 40_000, 1) + c.Result(words) + c.Block("m", 40_000, 90) + c.Result("ok")
		}, counts{Prompt: 40_000, Completion: 90, Messages: 2}, 950, 1150},
		"parallel results beside the chain": {func(c *scribe.Claude) string {
			rows := c.Block("m", 40_000, 90)
			first := c.Leaf
			rows += c.Block("m", 40_000, 90) + c.Result(words)
			c.Leaf = first
			return rows + c.Result(words)
		}, counts{Prompt: 40_000, Completion: 90, Messages: 2}, 1900, 2200},
		"zero usage": {func(c *scribe.Claude) string { return c.User(words) + c.Reply(0, 0) },
			counts{Prompt: 30_000, Completion: 200, Messages: 2}, 950, 1150},
		"an error that is not about size": {func(c *scribe.Claude) string { return c.User("Go.") + c.Failure(529, "Overloaded") },
			counts{Prompt: 30_000, Completion: 200, Messages: 1}, 1, 20},
		"an overflow outlasts other errors": {func(c *scribe.Claude) string {
			return c.User("Go.") + c.Failure(400, tooLong) + c.User("Again.") + c.Failure(529, "Overloaded")
		}, counts{Prompt: 30_000, Completion: 200, Messages: 2, Overflow: true}, 1, 200_000},
		"any response ends an overflow": {func(c *scribe.Claude) string { return c.Failure(400, tooLong) + c.Reply(0, 0) },
			counts{Prompt: 30_000, Completion: 200, Messages: 1}, 1, 20},
		"so does another model": {func(c *scribe.Claude) string {
			rows := c.Failure(400, tooLong)
			c.Model += "[1m]"
			return rows + c.Attachment("")
		}, counts{Prompt: 30_000, Completion: 200}, 0, 20},
		"413": {func(c *scribe.Claude) string { return c.Failure(413, "Request exceeds the maximum size") },
			counts{Prompt: 30_000, Completion: 200, TooLarge: true}, 0, 0},
		"compaction": {func(c *scribe.Claude) string {
			return c.Failure(400, tooLong) + c.Compaction(3000) + c.Attachment(words) + c.User(words)
		}, counts{Messages: 2}, preambleTokens + 3900, preambleTokens + 4200},
		"a prompt that hangs from a preserved row": {func(c *scribe.Claude) string {
			kept := c.Leaf
			rows := c.Compaction(3000, kept)
			c.Leaf = kept
			return rows + c.User("Go.")
		}, counts{Messages: 1}, preambleTokens + 3000, preambleTokens + 3020},
		"rewind": {func(c *scribe.Claude) string {
			fork := c.Leaf
			rows := c.User("Go.") + c.Reply(90_000, 5) + c.Result(words) + c.Failure(400, tooLong)
			c.Leaf = fork
			return rows + c.User("Stop.")
		}, counts{Prompt: 30_000, Completion: 200, Messages: 1}, 1, 20},
		"rewind to the start": {func(c *scribe.Claude) string {
			c.Leaf = ""
			return c.User("Stop.") + c.Attachment("")
		}, counts{Messages: 1}, preambleTokens, preambleTokens + 20},
		"a sub-agent's rows and figures": {func(c *scribe.Claude) string {
			main := c.Leaf
			rows := c.Reply(150_000, 5, object{"isSidechain": true})
			c.Leaf = main
			return c.User("Go.", object{"toolUseResult": object{"usage": object{"input_tokens": 99_000}}}) + rows
		}, counts{Prompt: 30_000, Completion: 200, Messages: 1}, 1, 20},
		"unknown rows, garbage and a partial line": {func(c *scribe.Claude) string {
			return c.Row("novelty") + "\x00\xff\n\n[]\n" + `{"type":"api-request-blob","message":{"content":"x"}}` + "\r\n" +
				c.User("Go.") + strings.TrimSpace(c.Reply(90_000, 5))
		}, counts{Prompt: 30_000, Completion: 200, Messages: 1}, 1, 20},
		"a torn row breaks the chain": {func(c *scribe.Claude) string {
			torn := c.Reply(90_000, 5)
			return torn[:len(torn)-2] + "\n" + c.User("Go.")
		}, counts{Prompt: 30_000, Completion: 200, Messages: 1, State: anchor.Unverified}, 1, 20},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			h, c, path := start(t)
			s := h.Feed(id, path, c.User("Hello.")+c.Reply(30_000, 200)+test.rows(c), scribe.Pieces(len(name)))
			scribe.Expect(t, s, test.want)
			scribe.ExpectEstimate(t, s, test.least, test.most)
			if stands := test.want.Overflow || test.want.TooLarge; stands != (s.Rejection != nil) || s.Route.Model != c.Model {
				t.Errorf("rejection %v on %s", s.Rejection, s.Route.Model)
			}
		})
	}
}

func TestAgreesWithAForwardModel(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		h, c, path := start(t)
		type state struct {
			leaf string
			counts
		}
		text := c.User("Hello.") + c.Attachment("")
		now := state{c.Leaf, counts{Messages: 1}}
		var turns []state
		for i, step := range rapid.SliceOfN(rapid.IntRange(0, 6), 0, 12).Draw(rt, "steps") {
			switch step {
			case 0:
				text, now.counts = text+c.User("Go.")+c.Reply(1000+i, i), counts{Prompt: 1000 + i, Completion: i}
				turns = append(turns, state{c.Leaf, now.counts})
			case 1:
				text, now.Messages = text+c.Result("ok"), now.Messages+1
			case 2:
				text, now.Messages, now.Overflow = text+c.Reply(0, 0), now.Messages+1, false
			case 3:
				text, now.Overflow = text+c.Failure(400, tooLong), true
			case 4:
				text, now.counts, turns = text+c.Compaction(500), counts{Messages: 1}, nil
			case 5:
				text += `{"type":"last-prompt"}` + "\n"
			case 6:
				if len(turns) > 0 {
					turns = turns[:rapid.IntRange(1, len(turns)).Draw(rt, "rewind")]
					now = turns[len(turns)-1]
					c.Leaf = now.leaf
					text, now.Messages = text+c.User("Instead."), 1
				}
			}
		}
		scribe.Expect(rt, h.Feed(id, path, text, func() int { return rapid.IntRange(150, 2000).Draw(rt, "piece") }), now.counts)
	})
}

func TestOverlongLines(t *testing.T) {
	h, c, path := start(t)
	h.Append(path, c.Reply(30_000, 200)+c.Result(rig.Words(200_000)))
	scribe.Expect(t, h.Session(id), counts{Prompt: 30_000, Completion: 200, Messages: 1})
	scribe.ExpectEstimate(t, h.Session(id), 190_000, 210_000)

	var picture bytes.Buffer
	rig.Must(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&picture, image.NewGray(image.Rect(0, 0, 800, 600))))
	source := object{"type": "base64", "media_type": "image/png", "data": base64.StdEncoding.EncodeToString(picture.Bytes())}
	h.Append(path, c.Reply(40_000, 200)+c.Result([]object{{"type": "image", "source": source}}))
	scribe.ExpectEstimate(t, h.Session(id), 600, 700)
}

func TestTruncationAndDeletion(t *testing.T) {
	h, c, path := start(t)
	first := c.User("Hello.") + c.Reply(30_000, 200)
	h.Write(path, first+c.User("Go.")+c.Reply(40_000, 5))
	scribe.Expect(t, h.Session(id), counts{Prompt: 40_000, Completion: 5})
	h.Write(path, first)
	scribe.Expect(t, h.Session(id), counts{Prompt: 30_000, Completion: 200})
	h.Write(path, "")
	scribe.Expect(t, h.Session(id), counts{Prompt: 30_000, Completion: 200, State: anchor.Unverified})
	if h.Remove(path); len(h.Step(profiles.Look{}).Gone) != 1 {
		t.Error("a deleted transcript is still followed")
	}
}

func TestSamplesComeOnlyFromRowsAlreadyPriced(t *testing.T) {
	h, c, path := start(t)
	h.Append(path, c.Reply(30_000, 200)+c.Result(rig.Words(3000)))
	h.Session(id)
	if h.Append(path, c.Reply(34_000, 200)); len(h.Session(id).Samples) != 1 {
		t.Error("no sample from consecutive anchors")
	}
	if h.Append(path, c.Result(rig.Words(3000))+c.Reply(38_000, 200)); len(h.Session(id).Samples) != 0 {
		t.Error("a sample from a row that was never pending")
	}
}

func FuzzTranscript(f *testing.F) {
	c := scribe.NewClaude(id, "/work/app")
	f.Add(c.User("Go.")+c.Reply(9, 1)+c.Result("ok")+c.Failure(400, tooLong), c.Status("/", 200_000, 5, 1), 100)
	f.Add(c.Compaction(5, c.Leaf)+c.Attachment("a"), `{"session_id":"`+id+`"}`, 7)
	f.Fuzz(func(t *testing.T, text, status string, piece int) {
		h, c, path := start(t)
		h.Append(path, c.User("Hello.")+c.Reply(30_000, 200))
		cut := min(max(piece, 0), len(text))
		h.Append(path, text[:cut])
		h.Session(id)
		h.Append(path, text[cut:])
		pieces, whole := h.Session(id).Tally, h.Reopen().Session(id).Tally
		if pieces.Prompt != whole.Prompt || pieces.AppendedMessages != whole.AppendedMessages {
			t.Errorf("in pieces %+v, whole %+v", pieces, whole)
		}
		if h.Hint(status, nil); h.Session(id).Tally.Used(anchor.Ratio{}) <= 0 {
			t.Errorf("nothing used: %+v", h.Session(id).Tally)
		}
	})
}

func BenchmarkAttach(b *testing.B) {
	c := scribe.NewClaude(id, "/work/app")
	scribe.BenchmarkAttach(b, Agent{}, c.Path, c.User("Hello."), func() string { return c.Result(rig.Words(1000)) + c.Reply(30_000, 200) })
}
