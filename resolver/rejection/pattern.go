package rejection

import (
	"regexp"
	"strings"
	"sync"
)

// pattern compiles a rule, written over the words of [prose] and this vocabulary. Line breaks in it are layout.
func pattern(rule string) *regexp.Regexp {
	const above = `exceeds?|exceeding|surpass(?:es)?|(?:longer|larger|greater|bigger|more|higher) than|over|above|beyond|>=?`
	vocabulary := strings.NewReplacer(
		// Many, or a few, words of the same sentence.
		" ... ", ` (?:[^; ]+ ){0,12}?`,
		" .. ", ` (?:[^; ]+ ){0,4}?`,
		// ABOVE takes the limit as its object. The rest of OVER do not: "too long: 9000" and "exceeded (9000)".
		"ABOVE", `(?:`+above+`)`,
		"OVER", `(?:`+above+`|exceeded|surpassed|too (?:long|large|big|many|high|much)|overflow(?:s|ed)?)`,
		"BOUND", `(?:max|maximum|limit|limited|capped|at most|up to|(?:less|fewer|smaller|shorter|lower) than|less or equal|below|<=?|range|between [01] and|
			only (?:supports?|handles?|accepts?|allows?)|(?:supports?|accepts?|allows?) only)`,
		"WINDOW", `(?:context(?: (?:length|window|size|limit|tokens))?|n ctx|num ctx|model (?:max )?(?:len|length)|(?:sequence|seq) (?:length|len)|total tokens)`,
		"INPUT", `(?:inputs?|prompts?|messages?|conversation|history|chat|session|question|query)`,
		"OUTPUT", `(?:maxout|(?:output|completion|reasoning|budget|generated|new) (?:tokens?|length|limit)|(?:max|maximum) (?:output|completion)|(?:thinking|reply) budget)`,
		"PAYLOAD", `(?:payload|body|entity|content length|content size|(?:request|message) size|bytes)`,
		"PART", `(?:images?|file|pdf|document|attachment|audio|video|string|description|schema|tool (?:result|output)|system (?:prompt|message))`,
		// The words that may stand between a limit's name and its figure. Any other might change the meaning.
		"FILLER", `(?: (?:the|a|this|that|its|is|are|of|for|to|in|on|at|be|or|equal|only|just|should|must|set|currently|current model|models?|name|
			endpoint|max|maximum|limit|allowed|allowable|permitted|supported|supports|configured|available context|context|window|
			length|len|size|number|num|count|total|tokens?|inputs?|prompt|sequence|seq|request|body|payload|content|file|image|bytes|\())*`,
	)
	return regexp.MustCompile(strings.NewReplacer("\n", "", "\t", "").Replace(vocabulary.Replace(rule)))
}

// matcher returns a test for a rule that is compiled on first use.
func matcher(rule string) func(text string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return pattern(rule) })
	return func(text string) bool { return compiled().MatchString(text) }
}
