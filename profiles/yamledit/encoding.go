package yamledit

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Decode returns a file's text, and a function that writes an edited text in
// the same encoding with the same byte-order mark.
func Decode(file []byte) (text string, encode func(string) []byte, err error) {
	for _, codec := range []encoding.Encoding{
		unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM),
		unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM),
		encoding.Nop,
	} {
		encode = func(text string) []byte {
			if text == "" { // an encoder given nothing may leave out the mark
				one, _ := codec.NewEncoder().Bytes([]byte(" "))
				two, _ := codec.NewEncoder().Bytes([]byte("  "))
				return one[:2*len(one)-len(two)]
			}
			data, _ := codec.NewEncoder().Bytes([]byte(text)) // Unicode encodings take any text
			return data
		}
		// The right encoding is the one that gives the file back.
		decoded, err := codec.NewDecoder().Bytes(file)
		if err == nil && utf8.Valid(decoded) && bytes.Equal(encode(string(decoded)), file) {
			return string(decoded), encode, nil
		}
	}
	return "", nil, errors.New("it is neither UTF-8 nor UTF-16")
}
