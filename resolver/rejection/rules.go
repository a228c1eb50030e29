package rejection

// kindRules are tried in order, from the most telling phrase to the vaguest. Words outrank the status, since a 413
// can be about tokens and a proxy can wrap anything in a 500; but a status that tells outranks words that only hint.
var kindRules = []struct {
	kind     Kind
	statuses []int
	says     func(string) bool
}{
	// A limit on tokens then means what the credit will buy, which OpenRouter words as if it were a window.
	{kind: Other, statuses: []int{402}, says: matcher(` (?:(?:code|status) 402|prompt tokens limit exceeded) `)},
	// An allowance over time is never a window, though it may be "too large" and count tokens.
	{kind: RateLimit, says: matcher(` (?:(?:per|/|each|every|this|last|past) (?:\d+ )?(?:min|minute|second|sec|hour|day|week|month)s?|today|
		[io]?tp[mdh]|rp[md]|(?:daily|hourly|weekly|monthly|minute|hour|day) .. (?:limit|quota)|limit (?:reached |will )?resets?|
		concurren\w+|(?:en)?queued|too many tokens , please wait) `)},
	// Nor is money, memory, or a limit on something else.
	{kind: Other, says: matcher(` (?:credits?|balance|afford|insufficient (?:quota|funds)|payment required|extra usage|(?:spend\w*|billing) .. limit|
		(?:out of|gpu|cache) memory|batch size|batched tokens|(?:in|per|submitted) batch|code max tokens per request|
		pixels?|patches|dimensions?|too many (?:images|tools|files)|\d+ (?:images|tools|pages)|array too long|
		vocabulary|string with maximum length \d{1,3}) `)},
	// So much of the window is taken that the server's own default for the output came out negative.
	{kind: Overflow, says: matcher(` maxout must be at least 1 , got -\d+ `)},
	{kind: Other, says: matcher(` OUTPUT .. (?:(?:must|should) be (?:greater|larger|at least|>=?)|(?:below|less than) (?:the )?min(?:imum)?) `)},
	// The output is the subject of the complaint.
	{kind: OutputCap, says: matcher(` (?:OUTPUT .. (?:OVER|BOUND)|OUTPUT ... range|(?:range|value) (?:of|for) OUTPUT .. BOUND|range of OUTPUT|
		(?:OVER|BOUND) .. OUTPUT (?:of |is |\( |limit |allowed )*\d+ (?:\) )?(?:;|for)|maximum tokens you requested|(?:at most|up to) \d+ OUTPUT) `)},
	{kind: Overflow, says: matcher(` (?:OVER ... WINDOW|WINDOW ... (?:OVER|full|reached|not enough|only \d+)|
		(?:max|maximum|fits?|but|reached|larger|(?:out of|no) (?:room|space)) .. WINDOW|WINDOW ... you requested|total tokens with output ... BOUND) `)},
	// gRPC counts bytes without saying so, and gateways pass its refusal on as a 429.
	{kind: TooLarge, says: namesFrame},
	{kind: RateLimit, statuses: []int{429},
		says: matcher(` (?:rate limit\w*|ratelimit\w*|throttl\w+|too many requests|quota|resource exhausted|usage limit|token usage|allowance|(?:code|status) 429) `)},
	// There a token is a credential.
	{kind: Other, statuses: []int{401}, says: matcher(` (?:(?:access|auth|bearer|api|refresh) token|trial|your (?:plan|account)) `)},
	{kind: Overflow, says: matcher(` (?:(?:inputs?|prompt) tokens? ... OVER|(?:input|prompt) (?:is |was )?too long|length exceeds threshold) `)},
	// With the input not blamed, a bound anywhere near the output is the output's.
	{kind: OutputCap, says: matcher(` (?:maxout .*(?:ABOVE|BOUND|be in \( [01] ,) ... \d+|BOUND .. OUTPUT|(?:OVER|BOUND) .*param maxout) `)},
	{kind: Overflow, says: matcher(` (?:OVER ... tokens?|tokens? ... OVER|(?:max|maximum) (?:input|prompt) (?:length|tokens)|
		INPUT tokens? ... BOUND|(?:INPUT|model) ... BOUND ... \d+ tokens|tokens? limit (?:reached|error)|
		too (?:large|long) .*BOUND .. \d+ tokens|\d+ tokens ... model .. BOUND \d+) `)},
	{kind: TooLarge, statuses: []int{413},
		says: matcher(` (?:(?:PAYLOAD|PART) ... OVER|OVER ... (?:PAYLOAD|characters|chars|[kmg]i?b)|(?:max|maximum) .. (?:PAYLOAD|PART size)|
		request (?:is )?too (?:large|big)|(?:request|message) OVER .. size|BOUND .. \d+ (?:characters|chars|bytes|[kmg]i?b)|PAYLOAD ... BOUND .. \d+|
		expected max length) `)},
	{kind: Overflow, says: matcher(` (?:INPUT ... too (?:long|large|big)|INPUT (?:length|size) ... (?:OVER|BOUND)|INPUT (?:is )?OVER .. (?:length|limit)|
		OVER .. INPUT (?:max )?length|range of INPUT length|(?:reduce|shorten) .. INPUT|length of the INPUT) `)},
}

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

// roleRules give a number its role by the words just before it or just after it. They are tried in order,
// and every reading that could be mistaken for a limit comes before it.
var roleRules = []struct {
	role          role
	before, after func(string) bool
}{
	// An excess, a remainder, an error code, a rounded figure or a count of something else.
	{unrelated,
		precededBy(`by(?: about| at least| approximately)?|(?:remaining|available)(?: tokens| context)?(?: is| of| \()?|code|status|error|
			context window exceeds limit \(|resulting in a max\w* input length of`),
		followedBy(`(?:tokens? )?(?:over|too|more|(?:remaining|left|available) (?:[;,)]|in|for))|(?:bytes )?read|[km]|[kmg]i?b|million|thousand|\d{3}|
			characters?|chars|words|messages|items|lines|requests|s|seconds?|ms|vs`)},
	{output,
		precededBy(`\+|OUTPUT(?: (?:is|of|too|large|value|\())*|requested (?:output|completion)`),
		followedBy(`(?:tokens? )?(?:in|for|of) (?:the )?(?:output|completion)|(?:tokens? )?(?:OUTPUT|to generate)`)},
	{sentOrMore, precededBy(`at least`), followedBy(`or more`)},
	{sentPart,
		func(string) bool { return false },
		followedBy(`(?:tokens )?(?:of \w+ input|(?:in|from) (?:the|your) (?:input )?(?:messages|prompt|functions|tools))`)},
	{sentInput,
		precededBy(`(?:INPUT|request) (?:contains|has|have|resulted in|(?:is )?too (?:long|large))(?: about| approximately)?|
			(?:size|length|window|limit) (?:\( )?(?:number of )?(?:input|prompt) (?:tokens|length)`),
		followedBy(`\+`)},
	{sentTotal,
		precededBy(`(?:requested|got|given|sent|provided|passed|received|actual|estimated|used|found)
			(?: (?:about|approximately|a|total|of|is|tokens?|body|size|length|\())*`),
		followedBy(`(?:\) )?(?:tokens? |bytes )?(?:\) )?(?:, )?(?:which )?(?:is |has |was |cannot |must be )?
			(?:ABOVE|exceeded (?:the|this|max\w*)|less than|too (?:long|large))`)},
	{limit,
		precededBy(`(?:ABOVE|exceeded (?:the|this|WINDOW)|reached (?:the )?WINDOW|BOUND|context window|WINDOW is only|(?:with a|with|configured|model|model \() WINDOW|n ctx|vs)
			FILLER(?: [01] ,)?`),
		followedBy(`(?:tokens? |bytes? )?(?:maximum|max|limit|context)(?: WINDOW| length| window| limit)? (?:[;,)]|for|of (?:the|this))`)},
	{sentInput, precededBy(`INPUT(?: (?:tokens?|count|total|length|is|of|\())*`), isInput},
}

func precededBy(rule string) func(string) bool { return matcher(` (?:` + rule + `) $`) }
func followedBy(rule string) func(string) bool { return matcher(`^ (?:` + rule + `) `) }

// The phrases that qualify a figure once it is found.
var (
	namesWindow   = matcher(` (?:WINDOW|model max(?:imum)?) `)
	isWindow      = followedBy(`(?:tokens? )?(?:maximum )?WINDOW`)
	namesInput    = matcher(` (?:(?:inputs?|prompt) (?:tokens?|limit)|(?:max|maximum|allowed|of) (?:input|prompt) length) `)
	namesOutput   = matcher(` (?:OUTPUT|with output|the (?:output|completion)) `)
	namesAccount  = matcher(` (?:usage|used|consumed|budget|plan|tier|organi[sz]ation|api key) `)
	namesBytes    = matcher(` (?:PAYLOAD|size) `)
	namesFrame    = matcher(` (?:g ?rpc|received|send|sent) message (?:length \d+ )?ABOVE (?:the )?max(?:imum)? `)
	namesText     = matcher(` (?:string|characters?|chars) `)
	blamesPart    = matcher(` (?:PART ... (?:OVER|BOUND)|(?:max|maximum) .. PART|per PART|expected max length) `)
	blamesRequest = matcher(` (?:total|request (?:body|size|payload)) ... OVER `)
	isInput       = followedBy(`INPUT tokens`)
	isSubject     = precededBy(`(?:INPUT|request)(?: (?:tokens?|count|length|is|of|has|\())*`)
)
