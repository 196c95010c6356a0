package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// retryable lists the answers after which OTLP lets a request be repeated.
var retryable = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// unknownPath lists the answers to a path that a server does not have. Some gateways say 403.
var unknownPath = []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusForbidden}

// collector is an OTLP/HTTP endpoint.
type collector struct {
	// urls has the standard path under the configured one, and then the configured one as it is.
	urls   []string
	header http.Header
}

func openCollector(home settings.Home, to settings.Destination) (receiver, error) {
	address, err := webAddress(home, to.OTLP)
	if err != nil {
		return nil, err
	}
	c := collector{urls: endpoints(*address), header: http.Header{}}
	for name, secret := range to.Headers {
		value, err := secret.Reveal(home)
		if err != nil {
			return nil, err
		}
		c.header.Set(name, value)
	}
	return c, nil
}

// endpoints returns where to try. Only the server knows whether a path is a prefix or the whole.
func endpoints(address url.URL) []string {
	const standard = "/v1/logs"
	asWritten, prefix := address.String(), strings.TrimRight(address.Path, "/")
	address.Path = strings.TrimSuffix(prefix, standard) + standard
	if address.Path == prefix || prefix == "" {
		return []string{address.String()}
	}
	return []string{address.String(), asWritten}
}

// rejection counts the records that a collector threw away while it took the rest.
type rejection int

func (r rejection) Error() string {
	return fmt.Sprintf("the collector rejected %s, which OTLP forbids sending again; see its own log", events.Plural(int(r), "record"))
}

func (c collector) announce(ctx context.Context, inbox digest.Inbox, m Message) error {
	b := newBatch(inbox)
	b.addNotice(drillEvent, m.Text())
	rejected, err := c.export(ctx, b.close(events.Head{}))
	if rejected > 0 {
		return rejected
	}
	return err
}

func (collector) catchUp(context.Context) error { return nil }

// post goes on to the next URL only if the server says that nothing is at this one.
func (c collector) post(ctx context.Context, body exportRequest) (reply []byte, err error) {
	for _, address := range c.urls {
		reply, err = postJSON(ctx, address, c.header, body)
		status, answered := errors.AsType[*StatusError](err)
		if !answered || !slices.Contains(unknownPath, status.Code) {
			break
		}
	}
	return reply, err
}

func (c collector) export(ctx context.Context, body exportRequest) (rejection, error) {
	reply, err := c.post(ctx, body)
	if status, ok := errors.AsType[*StatusError](err); ok {
		status.Final = !slices.Contains(retryable, status.Code)
	}
	if err != nil {
		return 0, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(reply), []byte("<")) {
		return 0, errors.New("it answered with a web page, so it is no OTLP endpoint")
	}
	// An empty reply is a full success. Some receivers keep the protobuf field names.
	count := gjson.GetBytes(reply, "partialSuccess.rejectedLogRecords").Int() + gjson.GetBytes(reply, "partial_success.rejected_log_records").Int()
	return rejection(max(count, 0)), nil
}
