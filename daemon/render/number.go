// Package render turns a status into text: the line, and the rows of a details
// view. Widgets and the CLI show what it produces and format nothing themselves.
package render

import (
	"fmt"
	"strconv"
	"strings"
)

// Short abbreviates a count, rounding down: 131,072 is 131K, 1,050,000 is 1.05M.
func Short(n int) string {
	switch {
	case n < 1000:
		return strconv.Itoa(n)
	case n < 1_000_000:
		return strconv.Itoa(n/1000) + "K"
	}
	millions := fmt.Sprintf("%d.%02d", n/1_000_000, n%1_000_000/10_000)
	return strings.TrimSuffix(strings.TrimRight(millions, "0"), ".") + "M"
}

// Percent is used as a share of window, rounded down.
func Percent(used, window int) string {
	if window <= 0 {
		return ""
	}
	return strconv.Itoa(used*100/window) + "%"
}
