//go:build unix

package notify

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/settings"
)

func TestHangingCommandEndsWithItsChildren(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	inbox := newInbox(t)
	refuse(t, inbox, "Bash")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() {
		result <- deliverOnSchedule(ctx, inbox, settings.Destination{Name: "slow", Command: settings.Command{"sh", "-c", `sleep 3600 > "$0" & wait`, pipe}})
	}()

	// The pipe opens when the child has started, and ends when it has died.
	child, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer child.Close()
	cancel()
	_, _ = io.Copy(io.Discard, child)
	if err := <-result; err == nil || inbox.Reached(digest.Destination("slow")) != 0 {
		t.Errorf("got %v, or the mark has moved", err)
	}
}
