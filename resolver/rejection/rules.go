package rejection

import (
	"regexp"
	"strings"
	"sync"
)

// pattern compiles a rule, written over the words of [prose] and this vocabulary. Line breaks in it are layout.
func pattern(rule string) *regexp.Regexp {
	vocabulary := strings.NewReplacer(
		"\n", "", "\t", "",
		// Up to a few words of the same sentence.
		" ... ", ` (?:[^; ]+ ){0,12}?`,
		" .. ", ` (?:[^; ]+ ){0,4}?`,
		"OVER", `(?:exceed(?:s|ed|ing)?|too (?:long|large|big|many|high|much)|(?:longer|larger|greater|bigger|more) than|over|above|beyond|overflow(?:s|ed)?|surpass(?:es|ed)?|>=?)`,
		"BOUND", `(?:max|maximum|limit|limited|at most|up to|(?:less|fewer|smaller|shorter) than|<=?|range)`,
		"WINDOW", `(?:context(?: (?:length|window|size|limit|tokens))?|n ctx|num ctx|model (?:len|length)|(?:sequence|seq) (?:length|len)|total tokens)`,
		"INPUT", `(?:inputs?|prompts?|messages|conversation|history)`,
		"OUTPUT", `(?:maxout|(?:output|completion) (?:tokens?|length|limit)|(?:max|maximum) (?:output|completion))`,
		"PAYLOAD", `(?:payload|body|entity|content length|content size|(?:request|message) size|bytes)`,
		"PART", `(?:images?|file|pdf|document|attachment|audio|video|string)`,
		// The words that may stand between a limit's name and its figure. Any other might change the meaning.
		"FILLER", `(?: (?:the|a|this|that|its|is|are|of|for|to|in|on|be|or|equal|only|should|must|set|currently|model|models|name|
			endpoint|max|maximum|limit|allowed|allowable|permitted|supported|supports|configured|available context|context|window|
			length|len|size|number|count|total|tokens?|input|prompt|sequence|request|body|payload|content|bytes|\())*`,
	)
	return regexp.MustCompile(strings.NewReplacer("\n", "", "\t", "").Replace(vocabulary.Replace(rule)))
}

// A kindRule gives the kind of any error that says a certain thing.
type kindRule struct {
	kind Kind
	says *regexp.Regexp
}

// kindRules are tried in order, from the most telling phrase to the vaguest. The status comes last of all,
// as a 413 can be about tokens and a proxy can wrap anything in a 500.
var kindRules = sync.OnceValue(func() []kindRule {
	return []kindRule{
		// An allowance over time is never a window, though it may be "too large" and count tokens.
		{RateLimit, pattern(` (?:(?:per|/|each|every) (?:min|minute|second|sec|hour|day|week|month)|[io]?tp[mdh]|rp[md]|
			(?:daily|hourly|weekly|monthly) .. (?:limit|quota)|concurren\w+|too many tokens , please wait) `)},
		// Nor is money, memory, or a limit on something else.
		{Other, pattern(` (?:credits?|balance|afford|insufficient (?:quota|funds)|payment required|out of memory|batch size|
			pixels?|patches|dimensions?|too many (?:images|tools|files)|\d+ (?:images|tools|pages)|array too long) `)},
		// The output parameter is the subject of the complaint.
		{OutputCap, pattern(` (?:OUTPUT .. (?:OVER|BOUND)|OUTPUT ... range|range of OUTPUT|(?:OVER|BOUND) .. OUTPUT (?:of |is |\( |limit )*\d+ \)? ?;|
			maximum tokens you requested|(?:at most|up to) \d+ OUTPUT) `)},
		{Overflow, pattern(` (?:OVER ... WINDOW|WINDOW ... (?:OVER|full|reached|not enough)|(?:max|maximum|fits?|but) .. WINDOW|
			total tokens with output ... BOUND) `)},
		{RateLimit, pattern(` (?:rate limit\w*|ratelimit\w*|throttl\w+|too many requests|quota|resource exhausted|usage limit) `)},
		{Overflow, pattern(` (?:OVER ... tokens?|tokens? ... OVER|(?:max|maximum) (?:input|prompt) (?:length|tokens)|
			INPUT tokens? ... BOUND|INPUT ... BOUND \d+ tokens|tokens? limit (?:reached|error)) `)},
		{TooLarge, pattern(` (?:(?:PAYLOAD|PART) ... OVER|OVER ... (?:PAYLOAD|characters|chars|[kmg]i?b)|(?:max|maximum) .. PAYLOAD|request (?:is )?too (?:large|big)|
			request OVER .. size|(?:at most|maximum of) \d+ characters) `)},
		{Overflow, pattern(` (?:INPUT ... too (?:long|large|big)|INPUT (?:length|size) ... OVER|INPUT OVER .. (?:length|limit)|
			range of INPUT length|(?:reduce|shorten) .. INPUT|length of the INPUT) `)},
	}
})

// A role is what a number in an error stands for.
type role int

const (
	unrelated  role = iota
	limit           // of tokens or bytes, by the kind of the error
	sentInput       // the prompt's size
	sentPart        // one term of the prompt's size
	sentOrMore      // a lower bound on the prompt's size
	sentTotal       // prompt and output together, or we cannot tell
	output          // output asked for, or its cap
)

// A roleRule gives the role of a number by the words just before it, or just after it.
type roleRule struct {
	role          role
	before, after *regexp.Regexp
}

// roleRules are tried in order, and every other reading comes before a limit.
var roleRules = sync.OnceValue(func() []roleRule {
	const never = `#` // prose has no such word
	rule := func(r role, before, after string) roleRule {
		return roleRule{r, pattern(` (?:` + before + `) $`), pattern(`^ (?:` + after + `) `)}
	}
	return []roleRule{
		// An excess, a remainder, an error code, a rounded figure or a count of something else.
		rule(unrelated,
			`by(?: about| at least)?|(?:remaining|available)(?: tokens| context)?(?: is| of| \()?|code|status|error|context window exceeds limit \(`,
			`(?:tokens? )?(?:over|too|more|remaining|left|available)|(?:bytes )?read|[km]|[kmg]i?b|million|thousand|\d{3}|characters?|chars|words|messages|items|lines|seconds?|ms`),
		rule(output,
			`\+|OUTPUT(?: (?:is|of|too|large|value|\())*|requested (?:output|completion)`,
			`(?:tokens? )?(?:in|for|of) (?:the )?(?:output|completion)|OUTPUT`),
		rule(sentOrMore, `at least`, `or more`),
		rule(sentPart, never, `(?:tokens )?(?:of \w+ input|(?:in|from) (?:the|your) (?:input )?(?:messages|prompt|functions|tools))`),
		rule(sentInput,
			`(?:INPUT|request) (?:contains|has|have|resulted in|is too long|too long)(?: about| approximately)?`,
			`\+`),
		rule(sentTotal,
			`(?:requested|got|given|sent|provided|passed|received|actual|estimated|used)(?: (?:about|approximately|a|total|of|is|tokens?|body|size|length|\())*`,
			`(?:\) )?(?:tokens? |bytes )?(?:\) )?(?:,? ?which )?(?:is |has |was )?(?:exceeds?|exceeding|exceeded (?:the|this|max\w*)|(?:longer|larger|greater|more) than|>=?)`),
		rule(limit,
			`(?:OVER|BOUND|(?:with|has) (?:a )?WINDOW|(?:configured|model) WINDOW|n ctx)FILLER(?: [01] ,)?`,
			`(?:tokens? |bytes? )?(?:maximum|max|limit|context)(?: WINDOW| length| window| limit)? [;,)]`),
		rule(sentInput, `(?:INPUT|prompt tokens)(?: (?:tokens?|count|length|is|of|\())*`, `INPUT tokens`),
	}
})

// The phrases that qualify a limit once it is found.
var (
	namesWindow = lazily(` (?:WINDOW|model max(?:imum)?) `)
	namesInput  = lazily(` (?:(?:inputs?|prompt) (?:tokens?|limit)|(?:max|maximum|allowed|of) (?:input|prompt) length) `)
	namesOutput = lazily(` (?:OUTPUT|with output|the (?:output|completion)) `)
	namesBytes  = lazily(` (?:PAYLOAD|size) `)
	namesText   = lazily(` (?:string|characters?|chars) `)
	namesPart   = lazily(` PART ... (?:OVER|BOUND) `)
)

func lazily(rule string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return pattern(rule) })
	return func(text string) bool { return compiled().MatchString(text) }
}
