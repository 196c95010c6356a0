package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net/http"
	"sync"
)

// shoutrrr takes no context, most of its services accept no HTTP client, and its
// errors keep neither a status nor Retry-After. What they all share is
// [http.DefaultTransport], so a send puts an interceptor there while shoutrrr's
// code runs. The interceptor gives the place up for each wait on the network,
// so a slow destination delays no other. All other HTTP of a process that sends
// must go through [defaultTransport].
var defaultTransportMu sync.Mutex

// defaultTransport returns the real transport, and never an interceptor.
func defaultTransport() http.RoundTripper {
	defaultTransportMu.Lock()
	defer defaultTransportMu.Unlock()
	return http.DefaultTransport
}

var errLibraryFault = errors.New("the send broke off; check that the service is up, and the URL")

// interceptor passes the requests of one send through [exchange].
type interceptor struct {
	ctx        context.Context
	header     http.Header // Added to each request.
	skipVerify bool        // The URL asks that the certificate go unchecked.

	real    http.RoundTripper
	reply   []byte // The last answer.
	failure error  // The first. No request follows it: retrying is the watcher's job.
}

// run calls shoutrrr's code, and words its failure. It outlives a panic, such as
// Zulip's when a request fails, whose value could quote the URL.
func (i *interceptor) run(library func() error) (err error) {
	i.install()
	defer func() {
		i.uninstall()
		if recover() != nil {
			err = errLibraryFault
		}
		if i.failure != nil {
			err = i.failure
		}
	}()
	return causeOf(library())
}

func (i *interceptor) install() {
	defaultTransportMu.Lock()
	i.real, http.DefaultTransport = http.DefaultTransport, i
}

func (i *interceptor) uninstall() {
	http.DefaultTransport = i.real
	defaultTransportMu.Unlock()
}

// RoundTrip implements [http.RoundTripper], on the goroutine that called run.
func (i *interceptor) RoundTrip(original *http.Request) (*http.Response, error) {
	if i.failure != nil {
		return nil, i.failure
	}
	i.uninstall()
	defer i.install()

	req, transport := original.Clone(i.ctx), i.real
	req.Cancel = nil //nolint:staticcheck // It is the library's own, shorter timeout.
	maps.Copy(req.Header, i.header)
	if usual, ok := transport.(*http.Transport); ok && i.skipVerify {
		unverified := usual.Clone()
		unverified.DisableKeepAlives, unverified.TLSClientConfig = true, &tls.Config{InsecureSkipVerify: true}
		transport = unverified
	}
	i.reply, i.failure = exchange(transport, req)
	if i.failure != nil {
		return nil, i.failure
	}
	// Every 2xx is a delivery, and some services' code knows only 200.
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(i.reply))}, nil
}
