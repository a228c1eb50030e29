package statedb

import (
	"bytes"
	"io"
	"strings"

	"github.com/ctxd-project/ctxd/anchor"
)

const (
	// exactBytes is as much text as the meter counts exactly in one call.
	exactBytes = 256 << 10
	// framingBytes stand for a message's role and punctuation.
	framingBytes = 16
	// An oversized row is judged from evenly spaced excerpts of its content.
	excerpts, excerptBytes = 32, 512
	bytesPerToken          = 4
	// imageTokens is Hermes's own price for an image, of which a row usually
	// keeps only a placeholder.
	imageTokens      = 1500
	imagePlaceholder = "[screenshot]"
)

// split returns a row as a message for the meter, and the price of what that
// leaves out: images, and text so long that it should not be copied as JSON.
func (db *snapshot) split(r row, meter anchor.Meter) (raw []byte, extra anchor.Message) {
	content := r.sent()
	if text, _ := content.(string); len(text) > exactBytes {
		content, extra = nil, meter.Text(anchor.Tool, text)
	} else if r.oversized() {
		extra = db.priceOversized(r, meter)
	}
	extra.Fixed += imageTokens * r.flattenedImages()
	out := bytes.NewBuffer(make([]byte, 0, min(r.size+r.size/8, exactBytes)+4*framingBytes))
	encoder{out}.object(member{"content", content}, member{"reasoning", r.reasoning}, member{"role", r.role}, member{"tool_calls", r.toolCalls})
	return out.Bytes(), extra
}

// priceOversized takes base64 among encoded parts for an image, whose length
// says nothing of its tokens. The row's other columns go by their size.
func (db *snapshot) priceOversized(r row, meter anchor.Meter) anchor.Message {
	samples, size := db.excerpts(r.id)
	var text strings.Builder
	images := 0
	for _, sample := range samples {
		if strings.HasPrefix(samples[0], encodedPrefix) && !strings.ContainsAny(sample[len(sample)/2:], ` "\`) {
			images = 1
		} else {
			text.WriteString(sample)
		}
	}
	price := scaled(meter.Text(anchor.Tool, text.String()), size, excerpts*excerptBytes)
	price.Text, price.Fixed = price.Text+(r.size-size)/bytesPerToken, images*imageTokens
	return price
}

// excerpts returns parts of a row's content without loading the rest, and its
// size. It returns neither unless the content is long.
func (db *snapshot) excerpts(id int64) (samples []string, size int) {
	content, err := db.conn.OpenBlob("main", "messages", "content", id, false)
	if err != nil {
		return nil, 0 // NULL cannot be opened
	}
	defer content.Close()
	sample := make([]byte, excerptBytes)
	for i := range int64(excerpts) {
		if _, err = content.Seek(content.Size()/excerpts*i, io.SeekStart); err == nil {
			_, err = io.ReadFull(content, sample)
		}
		if err != nil {
			return nil, 0
		}
		samples = append(samples, strings.ToValidUTF8(string(sample), ""))
	}
	return samples, int(content.Size())
}

func (r row) flattenedImages() (n int) {
	text, _ := r.content.(string)
	for line := range strings.SplitSeq(text, "\n") {
		if line == imagePlaceholder {
			n++
		}
	}
	return n
}

// scaled returns a rough message that is m's size times a fraction.
func scaled(m anchor.Message, times, over int) anchor.Message {
	return anchor.Message{Role: anchor.Tool, Text: m.Text * times / over, Wide: m.Wide * times / over, Fixed: m.Fixed * times / over, Rough: true}
}

func addTokens(sum *anchor.Message, m anchor.Message) {
	sum.Text, sum.Wide, sum.Fixed = sum.Text+m.Text, sum.Wide+m.Wide, sum.Fixed+m.Fixed
	sum.Rough = sum.Rough || m.Rough
}
