package resolver

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
)

// maxTokens is a hundred times the largest window on offer: beyond it a figure is a slip of the hand.
const maxTokens = 1_000_000_000

// A comma must be followed by three digits, so that a decimal comma ("1,5M") is refused and not read as 15M.
var tokenCount = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((?:\d{1,3}(?:,\d{3}){1,4}|\d{1,15}(?:_\d{1,15}){0,4})(?:\.\d{1,9})?) ?([KM]?)$`)
})

// ParseTokens reads a window as people write it: 200000, 200,000, 200_000, 256K or 1.05M. K is 1,000.
func ParseTokens(s string) (int, error) {
	parts := tokenCount().FindStringSubmatch(strings.ToUpper(strings.TrimSpace(s)))
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not a number of tokens: write it like 200000, 256K or 1.05M", s)
	}
	number := strings.NewReplacer(",", "", "_", "").Replace(parts[1])
	if parts[2] == "" && strings.Contains(number, ".") {
		// Half the world writes 200.000 for two hundred thousand.
		return 0, fmt.Errorf("%q has a decimal point but no K or M: write it like 200000 or 1.05M", s)
	}
	exponent := map[string]string{"K": "e3", "M": "e6"}[parts[2]]
	n, ok := new(big.Rat).SetString(number + exponent) // exact, where a float makes 1.005M 1,004,999
	if !ok || !n.IsInt() || n.Sign() == 0 || n.Cmp(big.NewRat(maxTokens, 1)) > 0 {
		return 0, fmt.Errorf("%q is not a whole number of tokens from 1 to %s", s, Commas(maxTokens))
	}
	return int(n.Num().Int64()), nil
}

// Commas writes a count in full, with its thousands separated: 1,050,000.
func Commas(n int) string { return humanize.Comma(int64(n)) }
