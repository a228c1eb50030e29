package claudecode

import (
	"cmp"
	"strings"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/transcript"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/bedrock"
)

const (
	providerAnthropic = "anthropic"
	providerBedrock   = "bedrock"
	providerVertex    = "vertex"
)

func (r rules) Complete(route resolver.Route, s *profiles.Session) resolver.Route {
	set := r.layers(s)
	if name := cmp.Or(set.get(varModel), set.get(keyModel)); route.Model == "" && !isAlias(name) {
		route.Model = name
	}
	if route.Provider == "" && route.BaseURL == "" {
		route.Provider = provider(set, route.Model)
	}
	if route.BaseURL == "" {
		route.BaseURL = configuredURL(set, route.Provider)
	}
	if location := region(set, varVertexRegion); route.BaseURL == "" && route.Provider == providerVertex && location != "" {
		route.BaseURL = "https://" + strings.TrimPrefix(location+"-", "global-") + "aiplatform.googleapis.com/v1"
	}
	return route.Canonical(region(set, varAWSRegion))
}

// provider falls back on the model's spelling, because without a status line
// the variables of the agent's shell are not known.
func provider(set layers, model string) string {
	switch {
	case set.on(varBedrock):
		return providerBedrock
	case set.on(varVertex):
		return providerVertex
	case set.get(varBaseURL) != "":
		return providerAnthropic
	case bedrock.Parse(model).Recognized():
		return providerBedrock
	case strings.Contains(model, "@"):
		return providerVertex
	case strings.HasPrefix(model, "claude-"):
		return providerAnthropic
	}
	return "custom" // some gateway: Anthropic serves no such model
}

func configuredURL(set layers, provider string) string {
	switch resolver.ProviderID(provider) {
	case providerAnthropic:
		return set.get(varBaseURL)
	case providerBedrock:
		return set.get(varBedrockURL)
	case providerVertex:
		return set.get(varVertexURL)
	}
	return ""
}

// region refuses anything but a plain name: it becomes part of a stock URL, and
// may come from a repository.
func region(set layers, variable string) string {
	if name := set.get(variable); transcript.ValidID(name) {
		return name
	}
	return ""
}

// Access goes by the user's and the managed settings. A project's and a
// status line's variables may name a route, but never make it one to probe.
func (r rules) Access(route resolver.Route) profiles.Access {
	access := profiles.Access{Getenv: r.environment}
	own := r.layers(nil)
	if url := configuredURL(own, route.Provider); url != "" && resolver.NormalizeURL(url) == route.BaseURL {
		access.Configured, access.URL = true, url
		if route.Provider == providerAnthropic {
			access.Key = cmp.Or(own.get(varAPIKey), own.get(varAuthToken))
		}
	}
	return access
}

// environment supplies the variables for stock hosts. A key that stands beside
// a base URL is that gateway's, and is withheld.
func (r rules) environment(name string) string {
	lookUp := func(name string) string { return cmp.Or(r.managed[name], r.user[name], r.getenv(name)) }
	if (name == varAPIKey || name == varAuthToken) && lookUp(varBaseURL) != "" {
		return ""
	}
	return lookUp(name)
}
