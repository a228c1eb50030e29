package vision

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"testing"

	"github.com/ctxd-project/ctxd/anchor/internal/model"
)

func TestTokens(t *testing.T) {
	for _, c := range []struct {
		model, detail string
		w, h, want    int
	}{
		{"claude-sonnet-4-5-20250929", "", 200, 200, 64},
		{"claude-sonnet-4-6", "", 1000, 1000, 1296},
		{"claude-3-5-haiku", "", 1920, 1080, 1560},
		{"claude-opus-4-20250514", "", 2000, 1500, 1564},
		{"claude-opus-4-6[1m]", "", 3840, 2160, 1560},
		{"us.anthropic.claude-opus-4-7", "", 1920, 1080, 2691},
		{"claude-sonnet-5", "", 2000, 1500, 3888},
		{"opus", "", 3840, 2160, 4784},
		{"gpt-6-astra", "high", 1024, 1024, 1229},
		{"gpt-6-astra", "high", 2048, 2048, 3000},
		{"gpt-6-astra", "high", 4096, 512, 2458},
		{"gpt-6-astra", "auto", 6400, 4800, 36_000},
		{"gpt-5.5", "low", 2048, 2048, 308},
		{"openai/gpt-5.4-mini", "", 4096, 4096, 3000},
		{"gpt-4.1-mini", "", 1024, 1024, 1659},
		{"gpt-5-mini", "", 1800, 2400, 1743},
		{"gpt-5-2025-08-07", "", 1024, 1024, 630},
		{"gpt-4o", "", 1024, 1024, 765},
		{"gpt-4o-2024-08-06", "high", 2048, 4096, 1105},
		{"gpt-4.1", "low", 4096, 8192, 85},
		{"o3", "", 512, 512, 225},
		{"gemini-2.5-flash", "", 384, 384, 258},
		{"gemini-2.5-flash", "", 540, 360, 1806},
		{"gemini-2.5-pro", "", 3008, 2000, 3354},
		{"gemini-3-pro", "", 50, 50, 1120},
		{"gemini-3.1-pro", "MEDIA_RESOLUTION_LOW", 4000, 4000, 280},
		{"qwen2.5-vl", "", 280, 280, 100},
	} {
		if got := Tokens(model.Parse(c.model), Size{c.w, c.h}, c.detail); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestSizeOf(t *testing.T) {
	picture := image.NewGray(image.Rect(0, 0, 300, 20))
	var asPNG, asJPEG, asGIF bytes.Buffer
	if err := errors.Join(png.Encode(&asPNG, picture), jpeg.Encode(&asJPEG, picture, nil), gif.Encode(&asGIF, picture, nil)); err != nil {
		t.Fatal(err)
	}
	webP := []byte("RIFF\x16\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x10\x00\x00\x00\x2b\x01\x00\x13\x00\x00")
	for _, file := range [][]byte{asPNG.Bytes(), asJPEG.Bytes(), asGIF.Bytes(), webP} {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			if got := SizeOf(encoding.EncodeToString(file)); got != (Size{300, 20}) {
				t.Errorf("%q: got %v", file[:4], got)
			}
		}
	}
	if got := SizeOf("bm90IGFuIGltYWdl"); got != (Size{1024, 1024}) {
		t.Errorf("not an image: got %v", got)
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("gpt-5.6", uint16(65535), uint16(0))
	f.Add("gemini-2.0-flash", uint16(0), uint16(9000))
	f.Fuzz(func(t *testing.T, id string, w, h uint16) {
		if got := Tokens(model.Parse(id), Size{int(w) + 1, int(h) + 1}, ""); got <= 0 || got > 36_000 {
			t.Errorf("got %d", got)
		}
	})
}
