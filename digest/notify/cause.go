package notify

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

var (
	errBadURL   = errors.New("the URL is not valid for that service")
	errTooSlow  = fmt.Errorf("no answer within %s", sendDeadline)
	errStopped  = errors.New("stopped before it answered")
	errUnstated = errors.New("the service did not accept the message; check the URL")
)

// causes are tried in order. Libraries flatten their errors, so only the words are left.
var causes = []struct{ signs, phrase string }{
	{"redirects elsewhere", errRedirected.Error()},
	{"proxyconnect|proxy authentication", "the proxy cannot be reached, or refused; check HTTPS_PROXY and HTTP_PROXY"},
	{"connection refused|actively refused", "connection refused"},
	{"no such host|server misbehaving|dial tcp: lookup", "the host name cannot be resolved"},
	{"unreachable|no route to host", "the network is unreachable"},
	{"x509|certificate", "its TLS certificate is not trusted"},
	{"http response to https client|look like a tls handshake", "it speaks plain HTTP, but the URL asks for TLS; for ntfy, add ?scheme=http"},
	{"invalid header field", "a header has a character that HTTP does not allow"},
	{"deadline exceeded|i/o timeout|client.timeout|handshake timeout", "it did not answer in time"},
	{"context canceled", errStopped.Error()},
	{"eof|unexpected eof|connection reset|broken pipe|forcibly closed|closed idle connection", "the connection was dropped"},
	{"invalid_auth|invalid_token|not_authed|token_revoked", "it did not accept the token or password"},
	{"channel_not_found|not_in_channel|is_archived|no_service|no_team", "the channel or the webhook does not exist, or is closed to this token"},
	{"unencrypted connection", "the mail server offers no TLS, so the password was not sent"},
	{"ratelimited|rate_limited|rate limit|limit reached", "its rate limit was reached"},
}

var quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[^"]*"|\S+://\S+`) })

// causeOf words a library's error in phrases of our own. Its text quotes the
// URL, whole or rewritten, so no scrubbing of it could be trusted.
func causeOf(err error) error {
	if err == nil {
		return nil
	}
	text := strings.ToLower(quoted().ReplaceAllString(err.Error(), ""))
	for _, cause := range causes {
		for sign := range strings.SplitSeq(cause.signs, "|") {
			if strings.Contains(text, sign) {
				return errors.New(cause.phrase)
			}
		}
	}
	return errUnstated
}
