// Package bedrock reads Amazon Bedrock model identifiers and holds the windows on Bedrock's model cards.
package bedrock

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// ID is a model identifier taken apart. At its fullest one reads
//
//	bedrock/converse/arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.amazon.nova-pro-v1:0:24k
type ID struct {
	Wrapper string // a client's own prefix: "bedrock/converse/"

	ARN          string // the whole ARN as written, without the wrapper; empty for a plain ID
	Partition    string // "aws", "aws-us-gov"
	Region       string
	ResourceType string // "inference-profile"

	Geo    string // "us", "global"
	Vendor string // "amazon"
	Base   string // in lower case, with the vendor: "amazon.nova-pro-v1:0"; empty when the ID names no model
	Size   int    // the tokens in a provisioned-throughput suffix, or 0
}

// Parse takes an identifier apart. It accepts any text; see [ID.Recognized].
func Parse(s string) ID {
	var id ID
	s = strings.TrimSpace(s)
	id.Wrapper, id.Region, s = cutWrapper(s)
	if fields := strings.SplitN(s, ":", 6); len(fields) == 6 && strings.EqualFold(fields[0], "arn") {
		id.ARN, id.Partition, id.Region = s, fields[1], fields[3]
		id.ResourceType, s, _ = strings.Cut(fields[5], "/")
		switch id.ResourceType {
		case "foundation-model", "inference-profile":
		case "custom-model":
			s, _, _ = strings.Cut(s, "/") // BASE/OPAQUE
		default:
			return id
		}
	}
	s = strings.TrimSuffix(strings.ToLower(s), "[1m]") // Claude Code's own mark
	s, id.Size = cutSize(s)
	id.Geo, s = cutGeo(s)
	if vendor, _, ok := strings.Cut(s, "."); ok {
		id.Vendor, id.Base = vendor, s
	}
	return id
}

// Opaque reports whether the ID is an ARN that does not name its model, so that only AWS can say what it is.
func (id ID) Opaque() bool { return id.ARN != "" && id.Base == "" }

// Recognized reports whether the text could only be meant for Bedrock.
func (id ID) Recognized() bool { return id.Wrapper != "" || id.ARN != "" || isVendor(id.Vendor) }

// Name returns the model's name without its vendor: "nova-pro-v1:0".
func (id ID) Name() string { return strings.TrimPrefix(id.Base, id.Vendor+".") }

func isVendor(name string) bool {
	_, ok := table().vendors[name]
	return ok
}

// cutWrapper removes the prefixes with which LiteLLM and others pick the provider, then an API or a region.
func cutWrapper(s string) (wrapper, region, rest string) {
	providers := []string{"bedrock", "bedrock_mantle", "bedrock_converse", "amazon-bedrock"}
	end := strings.IndexAny(s, "/:") + 1
	if end == 0 || !slices.Contains(providers, strings.ToLower(s[:end-1])) {
		return "", "", s
	}
	for {
		segment, _, ok := strings.Cut(s[end:], "/")
		if !ok || strings.ContainsAny(segment, ".:") { // the ID or ARN itself
			return s[:end], region, s[end:]
		}
		if strings.Count(segment, "-") >= 2 {
			region = segment
		}
		end += len(segment) + 1
	}
}

// cutSize removes a provisioned-throughput suffix: ":24k" is a size, and ":mm" only marks a multimodal variant.
func cutSize(s string) (rest string, tokens int) {
	s = strings.TrimSuffix(s, ":mm")
	colon := strings.LastIndexByte(s, ':')
	if digits, ok := strings.CutSuffix(s[colon+1:], "k"); ok && colon > 0 {
		if n, err := strconv.ParseUint(digits, 10, 16); err == nil {
			return s[:colon], int(n) * 1000
		}
	}
	return s, 0
}

// cutGeo removes a cross-region prefix. Model names hold dots and AWS adds prefixes, so one is told by what follows it:
// a known vendor. Only before an unknown vendor do we need a list.
func cutGeo(s string) (geo, rest string) {
	geo, rest, _ = strings.Cut(s, ".")
	vendor, _, ok := strings.Cut(rest, ".")
	if !ok || isVendor(geo) || !isLabel(geo) {
		return "", s
	}
	if isVendor(vendor) || slices.Contains([]string{"global", "us", "us-gov", "eu", "apac", "jp", "au", "ca", "in"}, geo) {
		return geo, rest
	}
	return "", s
}

// isLabel reports whether s could be one part of a host name, as regions and geo prefixes are.
func isLabel(s string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// BaseURL returns the endpoint that the ID is sent to when none is configured. An ARN's own region beats the one given.
func (id ID) BaseURL(region string) string {
	region = cmp.Or(id.Region, strings.ToLower(strings.TrimSpace(region)))
	if !isLabel(region) { // it is about to become part of a host name
		region = "us-east-1"
	}
	card, _ := id.Card()
	if bare := id.ARN == "" && id.Geo == ""; bare && (card.mantle || strings.Contains(id.Wrapper, "mantle")) {
		return "https://bedrock-mantle." + region + ".api.aws" + id.mantlePath()
	}
	domain := "amazonaws.com"
	if strings.HasPrefix(region, "cn-") {
		domain += ".cn"
	}
	return "https://bedrock-runtime." + region + "." + domain
}

func (id ID) mantlePath() string {
	switch {
	case id.Vendor == "anthropic":
		return "/anthropic"
	case id.Vendor == "xai", strings.HasPrefix(id.Base, "google.gemma-4"),
		id.Vendor == "openai" && !strings.HasPrefix(id.Name(), "gpt-oss"):
		return "/openai/v1"
	}
	return "/v1"
}

// MaxBytes returns the documented limit on a request for this model at an endpoint, or 0.
func (id ID) MaxBytes(baseURL string) int64 {
	if card, _ := id.Card(); card.maxBytes > 0 {
		return card.maxBytes
	}
	if strings.Contains(baseURL, "bedrock-mantle") {
		return 0
	}
	return 25_000_000 // InvokeModel's; AWS gives no other figure for the runtime
}
