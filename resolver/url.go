package resolver

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const redacted = "REDACTED"

// NormalizeURL gives every spelling of a base URL one form that is safe to store and show. It folds the case of
// scheme and host, and drops a default port, trailing slashes, the fragment and anything that may be a credential.
// The path keeps its case, and localhost is not 127.0.0.1: servers may tell those apart.
func NormalizeURL(raw string) string {
	raw = strings.TrimSpace(raw)
	if raw == "" {
		return ""
	}
	u := parseURL(raw)
	if u == nil {
		// There is no telling which part of it is secret, so none of it is kept.
		return "invalid://url"
	}
	host := strings.TrimRight(strings.ToLower(u.Host), ":")
	if port := u.Port(); u.Scheme == "http" && port == "80" || u.Scheme == "https" && port == "443" {
		host = strings.TrimSuffix(host, ":"+port)
	}
	clean := url.URL{Scheme: u.Scheme, Host: host, Path: publicPath(u.Path), RawQuery: publicQuery(u.Query())}
	return clean.String()
}

// parseURL also accepts a missing scheme and an unescaped password. It returns nil when there is no host.
func parseURL(raw string) *url.URL {
	scheme, rest, hasScheme := strings.Cut(raw, "://")
	if !hasScheme || strings.ContainsAny(scheme, ":/?@") {
		scheme, rest, hasScheme = "https", raw, false
	}
	u, err := url.Parse(scheme + "://" + rest)
	at := strings.LastIndexByte(rest, '@')
	if err != nil && at >= 0 {
		u, err = url.Parse(scheme + "://" + rest[at+1:])
	} else if err == nil && at > 0 && rest[at-1] != '/' && strings.ContainsAny(rest[:at], "/?#") {
		// In user:12/34@host, what parsed as the host is the start of a credential. Taking the other host
		// instead would name a server that an HTTP client is not going to.
		if u.User != nil || !strings.Contains(u.Host, ".") && u.Hostname() != "localhost" {
			return nil
		}
	}
	if err != nil || u.Hostname() == "" {
		return nil
	}
	if !hasScheme && IsLocalHost(u.Hostname()) {
		u.Scheme = "http"
	}
	return u
}

// publicPath hides the API keys that some relays take as a path segment.
func publicPath(path string) string {
	segments := strings.Split(strings.TrimRight(path, "/"), "/")
	for i, segment := range segments {
		if strings.HasPrefix(segment, "sk-") && len(segment) >= 16 {
			segments[i] = redacted
		}
	}
	return strings.Join(segments, "/")
}

// publicQuery keeps only values known to be harmless, since keys travel under any name: key, code, sig, k.
func publicQuery(query url.Values) string {
	harmless := []string{"api-version", "api_version", "version", "deployment", "model", "project", "region", "tenant"}
	public := url.Values{}
	for name, values := range query {
		switch {
		case slices.Contains(harmless, strings.ToLower(name)):
			public[name] = values
		case strings.Trim(values[0], "=") != "": // a bare word, perhaps with base64 padding, may be the key itself
			public.Set(name, redacted)
		}
	}
	return public.Encode()
}

// hostname returns the host of a normalised URL, without its port.
func hostname(baseURL string) string {
	u, err := url.Parse(baseURL)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// IsLocalHost reports whether a host name or address belongs to this machine or its private network.
func IsLocalHost(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		addr = addr.Unmap()
		carrierNAT := netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64}), 10) // where Tailscale puts its nodes
		return addr.IsLoopback() || addr.IsPrivate() || addr.IsLinkLocalUnicast() || addr.IsUnspecified() || carrierNAT.Contains(addr)
	}
	dot := strings.LastIndexByte(host, '.')
	return host != "" && (dot < 0 || slices.Contains([]string{"local", "localhost", "internal", "lan"}, strings.ToLower(host[dot+1:])))
}

// IsLoopback reports whether a host is this machine. That includes 0.0.0.0, which servers print as their address.
func IsLoopback(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().IsLoopback() || ip.IsUnspecified()
	}
	return strings.EqualFold(host, "localhost")
}
