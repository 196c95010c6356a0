package proxy

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
)

// Upstream is where a [Proxy] sends requests.
type Upstream struct {
	url    url.URL
	socket string
}

// ParseUpstream reads an http or https URL, or unix:PATH. Its error does not
// quote the text, which may hold a token.
func ParseUpstream(text string) (Upstream, error) {
	if path, ok := strings.CutPrefix(text, "unix:"); ok || filepath.IsAbs(text) {
		path = strings.TrimPrefix(path, "//")
		if path != "" {
			return Upstream{url: url.URL{Scheme: "http", Host: "localhost"}, socket: path}, nil
		}
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return Upstream{}, errors.New("must be a URL such as http://127.0.0.1:8717/mcp, or unix:/path/to/socket")
	}
	if parsed.User != nil {
		return Upstream{}, errors.New("must not hold a password; the client's Authorization header passes through")
	}
	return Upstream{url: *parsed}, nil
}

// String leaves out the path and the query, where some servers keep a token.
func (u Upstream) String() string { return cmp.Or(u.socket, u.url.Scheme+"://"+u.url.Host) }

func (u Upstream) name() string {
	if u.socket != "" {
		return filepath.Base(u.socket)
	}
	return u.url.Host
}

// resolve keeps the client's path, under the upstream's own if it is not there
// already. So both of a client's likely URLs work: with that path, and without.
func (u Upstream) resolve(asked *url.URL, verbatim bool) *url.URL {
	out := url.URL{Scheme: u.url.Scheme, Host: u.url.Host, Path: asked.Path, RawPath: asked.RawPath, RawQuery: asked.RawQuery}
	base := strings.TrimSuffix(u.url.Path, "/")
	switch {
	case verbatim:
		return &out
	case asked.Path == "/" && base != "":
		out.Path, out.RawPath = u.url.Path, u.url.RawPath
	case !strings.HasPrefix(asked.Path+"/", base+"/") && !strings.HasPrefix(asked.Path, "/.well-known/"):
		out.Path, out.RawPath = base+asked.Path, strings.TrimSuffix(u.url.EscapedPath(), "/")+asked.EscapedPath()
	}
	if own := u.url.RawQuery; own != "" && !strings.Contains("&"+out.RawQuery+"&", "&"+own+"&") {
		out.RawQuery = strings.TrimSuffix(own+"&"+out.RawQuery, "&")
	}
	return &out
}

func (u Upstream) transport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true // Bodies pass as they are.
	// The client's own protocol, in which a connection can be half-closed or upgraded.
	transport.Protocols, transport.TLSClientConfig = new(http.Protocols), nil
	transport.Protocols.SetHTTP1(true)
	if dial := transport.DialContext; u.socket != "" {
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, "unix", u.socket) }
	}
	return transport
}
