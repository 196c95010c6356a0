package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/settings"
)

const (
	maxReplyBytes = 64 << 10
	maxRedirects  = 5
	maxRetryAfter = time.Hour
	// ntfyDailyLimit is the code in the body of ntfy's 429 once the day's messages are used up.
	ntfyDailyLimit = 42908
)

var errRedirected = errors.New("it redirects elsewhere; configure the final URL")

// checkRedirect follows only what carries the same message to the same host.
// Go would turn a POST into a GET with no body, and take its 200 for a delivery.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	ping := first.Method == http.MethodGet && first.ContentLength == 0
	moved := next.URL.Hostname() != first.URL.Hostname() || next.URL.Scheme != first.URL.Scheme && next.URL.Scheme != "https"
	changed := next.Method != first.Method || next.ContentLength != first.ContentLength
	if len(via) > maxRedirects || changed || moved && !ping {
		return errRedirected
	}
	next.Header.Del("Referer") // It is the secret URL.
	return nil
}

// StatusError is an HTTP answer other than a success.
type StatusError struct {
	Code int
	// RetryAfter is how long the receiver asked to be left alone, if it did.
	RetryAfter time.Duration
	// Final means that the protocol forbids repeating the request as a retry.
	Final bool

	meaning string // What the code means from this service, in our own words.
}

func (e *StatusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("it answered %d %s", e.Code, http.StatusText(e.Code)))
	if e.meaning != "" {
		text += ": " + e.meaning
	}
	return text
}

func statusOf(response *http.Response, reply []byte) *StatusError {
	status := &StatusError{Code: response.StatusCode, RetryAfter: retryAfter(response.Header.Get("Retry-After"), reply)}
	if gjson.GetBytes(reply, "code").Int() == ntfyDailyLimit {
		status.meaning = "its daily limit of messages is used up (250 on ntfy.sh's free tier)"
	}
	return status
}

// retryAfter reads the header, as seconds or a date. Telegram and Matrix put the wait in the reply.
func retryAfter(header string, reply []byte) time.Duration {
	seconds := max(gjson.GetBytes(reply, "parameters.retry_after").Float(), gjson.GetBytes(reply, "retry_after_ms").Float()/1000)
	if number, err := strconv.ParseFloat(header, 64); err == nil && number > 0 {
		seconds = number
	} else if date, err := http.ParseTime(header); err == nil {
		seconds = time.Until(date).Seconds()
	}
	return time.Duration(min(max(seconds, 0), maxRetryAfter.Seconds()) * float64(time.Second))
}

var errNotWebAddress = errors.New("it is not a URL that starts with https:// or http://")

func webAddress(home settings.Home, secret settings.Secret) (*url.URL, error) {
	text, err := secret.Reveal(home)
	if err != nil {
		return nil, err
	}
	return parseWebAddress(text)
}

func parseWebAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errNotWebAddress
	}
	return address, nil
}

// postJSON is [request] for a payload that is yet to be encoded.
func postJSON[T any](ctx context.Context, address string, header http.Header, payload T) ([]byte, error) {
	body, err := json.Marshal(payload)
	if err != nil {
		return nil, err
	}
	return request(ctx, http.MethodPost, address, header, body)
}

// request makes a request of our own, with a JSON body or none.
func request(ctx context.Context, method, address string, header http.Header, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, errBadURL
	}
	req.Header.Set("User-Agent", "tripwire")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(req.Header, header)
	return exchange(defaultTransport(), req)
}

// exchange is the one way by which a request leaves. It returns the start of a
// 2xx answer; any other is a [StatusError]. No error quotes the URL.
func exchange(transport http.RoundTripper, req *http.Request) ([]byte, error) {
	client := http.Client{Transport: transport, Timeout: sendDeadline, CheckRedirect: checkRedirect}
	response, err := client.Do(req)
	if err != nil {
		return nil, causeOf(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if response.StatusCode/100 != 2 {
		return nil, statusOf(response, reply)
	}
	return reply, causeOf(err)
}
