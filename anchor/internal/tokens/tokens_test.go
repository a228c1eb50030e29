package tokens

import (
	"fmt"
	"strings"
	"testing"
)

func TestPiecesAddUpToTheWhole(t *testing.T) {
	for name, line := range map[string]string{
		"code":    "\tif err := step%d(ctx); err != nil {\n\t\treturn fmt.Errorf(\"it's over\")\n\t}\n",
		"JSON":    `{"id":%d,"tags":["a","bc"]},`,
		"Chinese": "第%d条：上下文窗口有多大，已经用了多少？",
	} {
		var text strings.Builder
		for i := range 400 {
			fmt.Fprintf(&text, line, i*i)
		}
		want, err := o200k().Count(text.String())
		if err != nil {
			t.Fatal(err)
		}
		for _, pass := range []string{"first", "remembered"} {
			if got := Count(t.Context(), text.String()); got < want || got > want+want/1000 {
				t.Errorf("%s, %s: got %d, want %d", name, pass, got, want)
			}
		}
		if got := Sample(text.String(), 4096); got < want*95/100 || got > want*105/100 {
			t.Errorf("%s, sampled: got %d, want about %d", name, got, want)
		}
	}
}

func TestTextWithNowhereToCut(t *testing.T) {
	if got := Count(t.Context(), strings.Repeat("a", 1<<20)); got != 1<<17 {
		t.Errorf("one letter: got %d, want one token for eight", got)
	}
	if got := Count(t.Context(), strings.Repeat("\x80", 3*pieceBytes)); got < pieceBytes/8 {
		t.Errorf("invalid UTF-8: got %d", got)
	}
}
