package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	turnsEach = 100
	// A message's size is drawn evenly on a log scale between these bounds.
	minBytes, maxInputBytes, maxReplyBytes = 100, 16_000, 2000
)

// A corpus is the texts that one conversation quotes from.
type corpus struct {
	name  string
	texts []string
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// A turn is what a client appends before a request, and the reply it gets.
type turn struct {
	input []message
	reply message
}

// loadCorpora reads text that every checkout has at hand: the Go distribution,
// and a module that ctxd depends on. Only the logs are generated.
func loadCorpora(seed uint64) ([]corpus, error) {
	out, err := exec.Command("go", "list", "-f", "{{.Dir}}", "fmt", "golang.org/x/text/encoding").Output()
	if err != nil {
		return nil, fmt.Errorf("go list (run this inside the checkout): %w", err)
	}
	fmtDir, encoding, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	src := filepath.Dir(fmtDir)

	read := func(dir string, names ...string) (texts []string) {
		for _, name := range names {
			text, readErr := os.ReadFile(filepath.Join(dir, name))
			if readErr != nil {
				err = readErr
			}
			texts = append(texts, string(text))
		}
		return texts
	}
	corpora := []corpus{
		{"code", read(src, "net/http/server.go", "go/parser/parser.go", "runtime/proc.go", "math/big/nat.go")},
		{"JSON", read(src, "crypto/x509/testdata/nist-pkits/vectors.json",
			"cmd/vendor/golang.org/x/arch/arm64/arm64asm/inst.json", "cmd/vendor/golang.org/x/telemetry/package-lock.json")},
		{"logs", []string{serverLog(seed)}},
		{"prose", read(src, "testdata/Isaac.Newton-Opticks.txt")},
		{"Chinese", read(encoding, "testdata/sunzi-bingfa-simplified-utf-8.txt")},
	}
	mixed := corpus{name: "mixed"}
	for _, c := range corpora {
		mixed.texts = append(mixed.texts, c.texts[0])
	}
	return append(corpora, mixed), err
}

func serverLog(seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	var log strings.Builder
	at := time.Date(2026, 3, 14, 9, 0, 0, 0, time.UTC)
	for range 4000 {
		at = at.Add(time.Duration(random.IntN(900)) * time.Millisecond)
		fmt.Fprint(&log, at.Format("2006-01-02T15:04:05.000Z "))
		if random.IntN(5) == 0 {
			fmt.Fprintf(&log, "%s worker[%d]: %s, retrying in %ds\n", pick("WARN", "ERROR"), random.IntN(32768),
				pick("connection reset by peer", "context deadline exceeded", "could not obtain lock on relation"), random.IntN(30))
			continue
		}
		fmt.Fprintf(&log, "INFO 10.0.%d.%d %s /api/v2/%s/%d status=%s duration=%.1fms trace=%016x\n",
			random.IntN(256), random.IntN(256), pick("GET", "GET", "POST", "DELETE"), pick("orders", "users", "invoices"),
			random.IntN(100_000), pick("200", "200", "201", "404", "503"), random.ExpFloat64()*40, random.Uint64())
	}
	return log.String()
}

// converse draws a conversation: in each turn a user's message or up to three
// tool results, and then a reply.
func converse(c corpus, seed uint64) []turn {
	random := rand.New(rand.NewPCG(seed, 1))
	quote := func(role string, maxBytes float64) message {
		text := c.texts[random.IntN(len(c.texts))]
		size := int(minBytes * math.Pow(maxBytes/minBytes, random.Float64()))
		start := random.IntN(len(text) - size)
		return message{role, strings.ToValidUTF8(text[start:start+size], "")}
	}
	turns := make([]turn, turnsEach)
	for i := range turns {
		t := &turns[i]
		if i%4 == 0 {
			t.input = append(t.input, quote("user", maxInputBytes))
		} else {
			for range 1 + random.IntN(3) {
				t.input = append(t.input, quote("tool", maxInputBytes))
			}
		}
		t.reply = quote("assistant", maxReplyBytes)
	}
	return turns
}
