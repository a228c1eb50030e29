package resolver_test

import (
	"testing"

	"github.com/ctxd-project/ctxd/resolver"
)

func TestParseTokens(t *testing.T) {
	for s, want := range map[string]int{
		"200000": 200_000, " 200,000 ": 200_000, "200_000": 200_000, "256K": 256_000, "256 k": 256_000,
		"1.05M": 1_050_000, "1.005m": 1_005_000, "0200000": 200_000, "1,048,576": 1_048_576,
	} {
		if got, err := resolver.ParseTokens(s); got != want || err != nil {
			t.Errorf("ParseTokens(%q) = %d, %v; want %d", s, got, err, want)
		}
	}
	for _, s := range []string{"", "0", "-5", "K", "1,5M", "200.000", "1.0005K", "2e5", "0x10", "1/2", "256KB", "2000M", "99999999999999999999"} {
		if got, err := resolver.ParseTokens(s); err == nil {
			t.Errorf("ParseTokens(%q) = %d, want an error", s, got)
		}
	}
}

func FuzzParseTokens(f *testing.F) {
	f.Add("1.05M")
	f.Add("200,000")
	f.Fuzz(func(t *testing.T, s string) {
		n, err := resolver.ParseTokens(s)
		if err != nil {
			return
		}
		if back, err := resolver.ParseTokens(resolver.Commas(n)); n <= 0 || back != n {
			t.Errorf("%q is %d, which reads back as %d, %v", s, n, back, err)
		}
	})
}
