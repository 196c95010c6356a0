package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// retryable lists the answers after which OTLP lets a request be repeated.
var retryable = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// collector is an OTLP/HTTP endpoint.
type collector struct {
	url    string
	header http.Header
}

func openCollector(home settings.Home, to settings.Destination) (receiver, error) {
	address, err := webAddress(home, to.OTLP)
	if err != nil {
		return nil, err
	}
	if address.Path = strings.TrimRight(address.Path, "/"); !strings.HasSuffix(address.Path, "/v1/logs") {
		address.Path += "/v1/logs"
	}
	c := collector{url: address.String(), header: http.Header{}}
	for name, secret := range to.Headers {
		value, err := secret.Reveal(home)
		if err != nil {
			return nil, err
		}
		c.header.Set(name, value)
	}
	return c, nil
}

// rejection counts the records that a collector threw away while it took the rest.
type rejection int

func (r rejection) Error() string {
	return fmt.Sprintf("the collector rejected %s, which OTLP forbids sending again; see its own log", events.Plural(int(r), "record"))
}

func (c collector) announce(ctx context.Context, inbox digest.Inbox, m Message) error {
	b := newBatch(inbox.Settings)
	b.addNotice(drillEvent, m.Text())
	rejected, err := c.export(ctx, b.close(events.Head{}))
	if rejected > 0 {
		return rejected
	}
	return err
}

func (c collector) export(ctx context.Context, body []byte) (rejection, error) {
	reply, err := request(ctx, http.MethodPost, c.url, c.header, body)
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
