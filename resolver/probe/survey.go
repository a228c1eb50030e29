package probe

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/resolver"
)

const maxPages = 20

// A query is one request and the way to read its reply. In the path, {base} is
// the base URL's own path and {root} the same without its API version; {model}
// is the model as one segment and {path} with its slashes kept. It is a GET
// unless it starts with "POST ", which sends the model's name as the body.
type query struct {
	path string
	read func(doc gjson.Result, model string) answer
}

// An answer is what one reply says. The zero value sends the survey on.
type answer struct {
	tokens, input int
	listed        bool   // the figure is only a proxy's catalogue
	detail        string // who said so, in which field

	then   *query // the server is recognised, and this settles it
	absent string // the server is recognised and has no figure: why not
}

// A survey puts queries to one origin until one is answered.
type survey struct {
	target  Target
	model   string
	base    *url.URL
	header  http.Header
	queries []query
	advice  string // what to check when the key is refused

	client *http.Client
	asked  map[string]bool
	doubt  *Error // the first refusal that was more than "no such page"
}

// newSurvey plans a probe without I/O, or says why there can be none.
func newSurvey(t Target) (*survey, error) {
	route := t.Route
	if route.Model == "" || route.BaseURL == "" {
		return nil, failure("there is nothing to ask: the route needs a model and a provider or base URL")
	}
	base, key, err := t.address()
	if err != nil {
		return nil, err
	}
	owner := route.ServedBy()
	p, hosted := findProvider(owner)
	stock := resolver.StockURLs(owner)
	if !hosted && (len(stock) > 0 || owner == "azure" || owner == "vertex") {
		return nil, t.pinInstead("%s does not report a model's window", owner)
	}

	// Claude Code marks a model with "[1m]"; no provider knows that name.
	s := &survey{target: t, model: strings.TrimSuffix(route.Model, "[1m]"), base: base, header: http.Header{}}
	if hosted {
		// One host may offer several wire formats, but has one model list.
		stockURL, _ := url.Parse(stock[0])
		base.Path, s.queries = stockURL.Path, p.queries
		if s.queries == nil {
			s.queries = selfHosted()[:1]
		}
	} else {
		p, _ = findProvider(route.Provider)
		s.queries = slices.Concat(p.queries, selfHosted())
	}
	if p.id == "gemini" {
		s.model = strings.TrimPrefix(s.model, "models/")
	}
	if key == "" {
		key, s.advice = p.stockKey(t)
	}

	switch {
	case t.Offline && !resolver.IsLoopback(base.Hostname()):
		return nil, offline(base.Host)
	case strings.ContainsFunc(key, unicode.IsControl):
		return nil, failure("the key for %s holds a line break or another control character", base.Host)
	case key == "" && hosted && !p.public:
		return nil, failure("%s needs a key: %s", base.Host, s.advice)
	case key != "" && p.sign != nil:
		p.sign(s.header, key)
	case key != "":
		signBearer(s.header, key)
	}
	if base.User != nil { // The URL's own credentials take this header, as in the agents' clients.
		s.header.Del("Authorization")
	}
	return s, nil
}

func (s *survey) run(ctx context.Context) (*resolver.Evidence, error) {
	s.client, s.asked = newClient(s.target, requestTimeout, maxReplyBytes), map[string]bool{}
	for _, q := range s.queries {
		a, err := s.ask(ctx, q)
		if a.then != nil {
			absent := a.absent
			a, err = s.ask(ctx, *a.then)
			a.absent = cmp.Or(a.absent, absent)
		}
		switch {
		case err != nil: // A host that is down or hangs would do so for every query.
			return nil, err
		case a.tokens > 0:
			return a.evidence(), nil
		case a.absent != "":
			return nil, &Error{Message: a.absent, Fix: s.target.command("probe")}
		}
	}
	if s.doubt != nil {
		return nil, s.doubt
	}
	return nil, s.target.pinInstead("%s reports no window for this model", s.base.Host)
}

func (a answer) evidence() *resolver.Evidence {
	e := &resolver.Evidence{Kind: resolver.Probed, Tokens: a.tokens, InputTokens: a.input, At: time.Now(), Detail: a.detail}
	if a.listed {
		e.Kind = resolver.Listed
	}
	return e
}

// ask reads one query's pages until one answers.
func (s *survey) ask(ctx context.Context, q query) (answer, error) {
	path, post := strings.CutPrefix(q.path, "POST ")
	u := s.locate(path)
	for page := 0; u != nil && !s.asked[u.String()]; page++ {
		if page == maxPages {
			return answer{}, failure("%s lists more than %d pages of models", u.Host, maxPages)
		}
		s.asked[u.String()] = true
		r, err := s.fetch(ctx, u, post)
		if err != nil {
			return answer{}, err
		}
		if r.status != http.StatusOK {
			s.noteRefusal(r.status)
			break
		}
		if a := q.read(r.doc, s.model); a != (answer{}) {
			return a, nil
		}
		u = nextPage(u, r.doc)
	}
	return answer{}, nil
}

func (s *survey) fetch(ctx context.Context, u *url.URL, post bool) (reply, error) {
	method, body := http.MethodGet, []byte(nil)
	if post {
		method = http.MethodPost
		body, _ = json.Marshal(map[string]string{"model": s.model})
	}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return reply{}, describe(u.Host, err)
	}
	req.Header = s.header.Clone()
	req.Header.Set("Accept", "application/json")
	if post {
		req.Header.Set("Content-Type", "application/json")
	}
	return send(s.client, req)
}

func (s *survey) noteRefusal(status int) {
	if s.doubt != nil || status == http.StatusNotFound || status == http.StatusMethodNotAllowed {
		return
	}
	s.doubt = refusal(s.base.Host, status)
	if s.advice != "" && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		s.doubt.Message += ": " + s.advice
	}
}

// locate fills in a query's path. The result always has the base's origin.
func (s *survey) locate(template string) *url.URL {
	base := s.base.EscapedPath()
	root := base
	for _, version := range []string{"/v1beta/openai", "/v1beta", "/api/v0", "/v1", "/api"} {
		if trimmed, ok := strings.CutSuffix(base, version); ok {
			root = trimmed
			break
		}
	}
	segments := strings.Split(s.model, "/")
	for i := range segments {
		segments[i] = segment(segments[i])
	}
	path, params, _ := strings.Cut(template, "?")
	u := *s.base
	u.RawPath = strings.NewReplacer(
		"{base}", base, "{root}", root, "{model}", segment(s.model), "{path}", strings.Join(segments, "/"),
	).Replace(path)
	u.Path, _ = url.PathUnescape(u.RawPath)
	params = strings.ReplaceAll(params, "{model}", url.QueryEscape(s.model))
	u.RawQuery = strings.Trim(u.RawQuery+"&"+params, "&")
	return &u
}

// nextPage returns the page after u, or nil. Of a link it takes only the query,
// so no reply can send us, and the key, to another host or path.
func nextPage(u *url.URL, doc gjson.Result) *url.URL {
	cursor := url.Values{}
	if token := doc.Get("nextPageToken").Str; token != "" {
		cursor.Set("pageToken", token)
	} else if last := doc.Get("last_id").Str; last != "" && doc.Get("has_more").Bool() {
		cursor.Set("after_id", last)
	} else if link, err := url.Parse(doc.Get("links.next").Str); err == nil {
		cursor = link.Query()
	}
	if len(cursor) == 0 {
		return nil
	}
	next, params := *u, u.Query()
	for name, values := range cursor {
		params[name] = values
	}
	next.RawQuery = params.Encode()
	return &next
}
