package anchor

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/anchor/internal/model"
	"github.com/ctxd-project/ctxd/anchor/internal/vision"
)

// Files and recordings are not opened, so their prices are guesses from their
// size. They stand only until the next usage.
const (
	pageBytes         = 50_000
	pageTokens        = 2000 // a page's text and its picture
	geminiPageTokens  = 560
	maxPages          = 100
	textBytesPerToken = 4
	playBytesPerToken = 500 // 32 tokens for a second at 128 kbit/s
)

const (
	// removedText stands in for a dropped image.
	removedText = `"text":"[image removed]"`
	// blankPNG, 32 pixels square, stands in where the format demands an image.
	blankPNG = "iVBORw0KGgoAAAANSUhEUgAAACAAAAAgAQAAAABbAUdZAAAADElEQVR42mNgGNwAAACgAAGO+7G0AAAAAElFTkSuQmCC"
)

// attachment is an image, document or recording in a message.
type attachment struct {
	mime    string       // as much of the media type as the format tells
	payload gjson.Result // base64 or a data URL; else a link, an ID or nothing
	detail  string       // the resolution asked for
	drop    []edit       // how to take an image out, in order of position
}

// edit replaces a JSON value.
type edit struct {
	old  gjson.Result
	with string
}

// attachmentIn recognises a content block that is an attachment.
func attachmentIn(o members, at place) (attachment, bool) {
	if blob := o.get("inlineData", "inline_data", "fileData", "file_data"); blob.IsObject() {
		return geminiAttachment(o, membersOf(blob), at), true
	}
	switch kind := o.get("type").Str; kind {
	case "":
		return converseAttachment(o)
	case "image", "image_url", "input_image":
		inner := membersOf(o.get("source", "image_url"))
		a := attachment{mime: "image/", payload: payloadIn(o, inner), detail: cmp.Or(inner.get("detail").Str, o.get("detail").Str)}
		a.drop = []edit{{o.whole, textBlock(kind, o.get("cache_control"))}}
		return a, true
	case "computer_screenshot", "image_generation_call":
		return bareImage(o.get("image_url", "result")), true
	case "document", "file", "input_file":
		inner := membersOf(o.get("source", "file"))
		if source := inner.get("type").Str; source == "text" || source == "content" {
			return attachment{}, false
		}
		payload := payloadIn(o, inner)
		mime, _ := splitDataURL(payload.Str)
		return attachment{mime: cmp.Or(mime, inner.get("media_type").Str), payload: payload}, true
	case "audio", "input_audio", "audio_url", "video", "video_url":
		return attachment{mime: "audio/", payload: payloadIn(o, membersOf(o.get("source", kind)))}, true
	default:
		return attachment{}, false
	}
}

// payloadIn finds the data or link of a typed block, in the object that it
// wraps or else in the block itself.
func payloadIn(block, inner members) gjson.Result {
	if inner.list != nil {
		block = inner
	}
	return block.get("data", "url", "image_url", "image", "file_data", "file_url", "file_id", "uri")
}

// textBlock is what replaces an image block. A cache mark stays where it was.
func textBlock(kind string, cacheMark gjson.Result) string {
	block := `{"type":"text",` + removedText
	if kind == "input_image" {
		block = `{"type":"input_text",` + removedText
	}
	if cacheMark.IsObject() {
		block += `,"cache_control":` + cacheMark.Raw
	}
	return block + "}"
}

// bareImage is an image held in a string, where no text can take its place.
func bareImage(payload gjson.Result) attachment {
	blank := blankPNG
	if mime, _ := splitDataURL(payload.Str); mime != "" {
		blank = "data:image/png;base64," + blank
	}
	return attachment{mime: "image/", payload: payload, drop: []edit{{payload, `"` + blank + `"`}}}
}

func geminiAttachment(part, blob members, at place) attachment {
	mime, payload := blob.get("mimeType", "mime_type"), blob.get("data", "fileUri", "file_uri")
	a := attachment{mime: mime.Str, payload: payload, detail: part.get("mediaResolution", "media_resolution").Get("level").Str}
	switch {
	case !strings.HasPrefix(a.mime, "image/"):
	case at.imagesOnly:
		a.drop = []edit{bareImage(payload).drop[0], {mime, `"image/png"`}}
		if mime.Index < payload.Index {
			a.drop[0], a.drop[1] = a.drop[1], a.drop[0]
		}
	default:
		block := "{" + removedText
		// Gemini refuses a generated image's part without its signature.
		if signature := part.get("thoughtSignature", "thought_signature"); signature.Type == gjson.String {
			block += `,"thoughtSignature":` + signature.Raw
		}
		a.drop = []edit{{part.whole, block + "}"}}
	}
	return a
}

func converseAttachment(o members) (attachment, bool) {
	for _, m := range o.list {
		kind := m.key
		if kind != "image" && kind != "document" && kind != "video" && kind != "audio" {
			continue
		}
		block := membersOf(m.value)
		source := membersOf(block.get("source"))
		if !source.get("bytes", "s3Location").Exists() {
			continue
		}
		a := attachment{mime: kind + "/", payload: source.get("bytes")}
		switch format := block.get("format").Str; {
		case kind == "image":
			a.drop = []edit{{o.whole, "{" + removedText + "}"}}
		case format == "txt", format == "md", format == "csv", format == "html":
			a.mime = "text/"
		}
		return a, true
	}
	return attachment{}, false
}

// splitDataURL returns the media type and base64 of a data URL. Any other
// string comes back whole, with no type.
func splitDataURL(s string) (mime, encoded string) {
	const maxHeader = 256
	if comma := strings.IndexByte(s[:min(len(s), maxHeader)], ','); comma >= 0 && strings.HasPrefix(s, "data:") {
		return s[len("data:"):comma], s[comma+1:]
	}
	return "", s
}

// encoded returns the attachment's base64, or "" if it is only linked to.
func (a attachment) encoded() string {
	const telling = 64 // longer than a file ID, and past a URL's colon
	_, encoded := splitDataURL(a.payload.Str)
	if len(encoded) < telling || !isBase64(encoded[:telling]) {
		return ""
	}
	return encoded
}

func (a attachment) tokens(name model.Name) int {
	encoded := a.encoded()
	size := len(encoded) / 4 * 3
	switch class, _, _ := strings.Cut(a.mime, "/"); {
	case class == "image":
		return vision.Tokens(name, vision.SizeOf(encoded), a.detail)
	case size == 0:
		return pageTokens
	case class == "text":
		return size / textBytesPerToken
	case class == "audio", class == "video":
		return size / playBytesPerToken
	}
	pages := min(size/pageBytes+1, maxPages)
	if name.Vendor == model.Gemini {
		return pages * geminiPageTokens
	}
	return pages * pageTokens
}

// frees is how many bytes dropping the attachment saves. It is positive only
// for an inline image that is larger than its stand-in.
func (a attachment) frees() int64 {
	if a.encoded() == "" {
		return 0
	}
	var n int64
	for _, e := range a.drop {
		n += int64(len(e.old.Raw) - len(e.with))
	}
	return n
}
