package proxy

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Listen opens a proxy's address: HOST:PORT, or a port alone, which means loopback.
func Listen(address string) (net.Listener, error) {
	if port := strings.TrimPrefix(address, ":"); strings.Trim(port, "0123456789") == "" {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	return net.Listen("tcp", address)
}

// gate keeps web pages out. The proxy sends the server's own name as Host, which
// would defeat the server's check against DNS rebinding, so it makes that check.
type gate struct {
	names []string
	// Off loopback, clients come by the machine's addresses. No page can rebind those.
	anyAddress bool
}

func newGate(listening net.Addr, names []string) gate {
	address, _ := netip.ParseAddrPort(listening.String())
	return gate{names: names, anyAddress: !address.Addr().IsLoopback()}
}

func (g gate) admit(r *http.Request) error {
	host := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(host); !g.knows(host) && (err != nil || !g.anyAddress) {
		return errors.New("this Host header is not allowed; if the name is yours, pass it to --allow-host")
	}
	for _, origin := range r.Header.Values("Origin") {
		if page, err := url.Parse(origin); err != nil || !g.knows(page.Hostname()) && page.Host != r.Host {
			return errors.New("this Origin header is not allowed; if the page is yours, pass its host to --allow-host")
		}
	}
	return nil
}

func (g gate) knows(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost") {
		return true
	}
	return host != "" && slices.ContainsFunc(g.names, func(name string) bool { return strings.EqualFold(name, host) })
}
