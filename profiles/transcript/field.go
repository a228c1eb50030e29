package transcript

import (
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxName  = 4096
	maxCount = 1 << 30
)

// Name returns a field that names something, such as a model or a directory, as
// a string that does not keep its line alive. It is "" for anything else.
func Name(field gjson.Result) string {
	if len(field.Str) > maxName {
		return ""
	}
	return strings.Clone(field.Str)
}

// Count returns a field that counts something, or 0 if it cannot be a count.
func Count(field gjson.Result) int {
	if field.Num < 0 || field.Num > maxCount {
		return 0
	}
	return int(field.Num)
}
