package sandbox

import (
	"slices"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/refusal"
)

func TestDenial(t *testing.T) {
	const running = -1
	offline, online := Policy{Confined: true, Offline: true}, Policy{Confined: true}
	var none refusal.Finding
	for _, e := range []struct {
		policy  Policy
		command string
		code    int
		output  string
		want    refusal.Finding
	}{
		{online, "git add .", 128, "fatal: Unable to create '.git/index.lock': Operation not permitted", DeniedAccess},
		{online, "go build", 1, "open /home/u/.cache/x: read-only file system", DeniedAccess},
		{online, "echo a > ~/b", 1, "bash: /home/u/b: Read-only file system", DeniedAccess},
		{online, "touch /opt/a", 1, "touch: cannot touch '/opt/a': Permission denied", DeniedAccess},
		{online, `Set-Content C:\a b`, 1, `Set-Content : Access to the path 'C:\a' is denied.`, DeniedAccess},
		{online, "cat ~/.ssh/id_rsa", 1, "cat: /Users/u/.ssh/id_rsa: Operation not permitted", DeniedAccess},
		{Policy{Confined: true, HidesFiles: true}, "cat .env", 1, "cat: .env: Permission denied", DeniedAccess},
		{offline, "npm start", running, "Error: listen EPERM: operation not permitted 127.0.0.1", DeniedAccess},
		{offline, "npm install", 1, "reason: getaddrinfo ENOTFOUND example.test", BlockedNetwork},
		{offline, "curl example.test | head", 0, "curl: (6) Could not resolve host: example.test", BlockedNetwork},
		{offline, "", 1, "error connecting to example.test", BlockedNetwork},

		{Policy{}, "touch /a", 1, "touch: cannot touch '/a': Read-only file system", none},
		{online, "curl example.test", 6, "curl: (6) Could not resolve host: example.test", none},
		{offline, "./run.sh", 126, "bash: ./run.sh: Permission denied", none},
		{online, "git push", 128, "git@example.test: Permission denied (publickey).", none},
		{offline, "make test", 0, "expected: Operation not permitted", none},
		{offline, "zsh -lc 'cat log; exit 4'", 4, "curl: (6) Could not resolve host: example.test", none},
		{offline, "rg 'a|b' log 2>/dev/null", 2, "touch: /a: Operation not permitted", none},
		{offline, "cat log; make", 0, "touch: /a: Operation not permitted", none},
		{offline, `python3 -c 'exit("Operation not permitted")'`, 1, "Operation not permitted", none},
		{offline, "", running, `+	return "open: operation not permitted"`, none},
		{offline, "", running, "If it says operation not permitted, try again.", none},
	} {
		if got, _ := e.policy.Denial(e.command, Result{Output: e.output, Ended: e.code != running, Code: e.code}); got != e.want {
			t.Errorf("%q, with %q: got %q, want %q", e.command, e.output, got.Phrase, e.want.Phrase)
		}
	}
}

func TestEveryErrorIsFoundAtEveryPlace(t *testing.T) {
	for _, phrase := range slices.Concat(accessErrors, networkErrors) {
		for padding := range 2 * stride {
			text := strings.Repeat(".", padding) + strings.ToUpper(phrase)
			if !Mentioned(text) || Mentioned(text[:len(text)-1]) {
				t.Errorf("%q after %d bytes", phrase, padding)
			}
		}
	}
}
