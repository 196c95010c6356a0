package notify

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// A service has its own variables, proxy and certificates, so a send from the
// owner's shell proves nothing about it. The drill therefore asks the watcher
// to send. It writes ID.asked; the watcher renames that to ID.taken, sends, and
// writes ID.answer. Files work on every system, and need no port.
const (
	askedExt, takenExt, answerExt = ".asked", ".taken", ".answer"

	answerLookEvery  = 20 * time.Millisecond
	drillTakeTimeout = 3 * time.Second
	// drillTimeout allows for several recipients. Any older file was left by a drill that was killed.
	drillTimeout = 4 * sendDeadline
)

// ErrNoAnswer means that the watcher did not take a drill's request.
var ErrNoAnswer = errors.New("it does not answer: it is stuck, or is an older release")

type drillRequest struct {
	Destination string  `json:"destination"`
	Message     Message `json:"message"`
}

type drillAnswer struct {
	Failure string `json:"failure,omitempty"`
}

func drillsPath(home settings.Home) string { return home.Path("watch.drills") }

// AnnounceByWatcher has the running watcher do [Announce], with its own settings
// and environment. It fails with [ErrNoAnswer] if the request is not taken.
func AnnounceByWatcher(ctx context.Context, home settings.Home, to settings.Destination, m Message) error {
	path := filepath.Join(drillsPath(home), rand.Text())
	defer func() {
		for _, ext := range []string{askedExt, answerExt} {
			_ = os.Remove(path + ext)
		}
	}()
	if err := store.SaveCache(path+askedExt, drillRequest{to.Name, m}); err != nil {
		return err
	}
	untaken, unanswered := time.After(drillTakeTimeout), time.After(drillTimeout)
	for look := time.Tick(answerLookEvery); ; {
		select {
		case <-ctx.Done():
			return errStopped
		case <-unanswered:
			return ErrNoAnswer
		case <-untaken:
			// Either this or the watcher's rename fails, so a withdrawn request is never sent.
			if os.Remove(path+askedExt) == nil {
				return ErrNoAnswer
			}
		case <-look:
			answer, err := store.Load[drillAnswer](path + answerExt)
			if answer.Failure != "" {
				return errors.New(answer.Failure)
			} else if err == nil {
				return nil
			}
		}
	}
}

// DrillWaits reports whether [AnswerDrills] has anything to look at.
func DrillWaits(home settings.Home) bool {
	files, _ := os.ReadDir(drillsPath(home)) // Most folders never see a drill.
	return len(files) > 0
}

// AnswerDrills is the watcher's side of [AnnounceByWatcher]. It acts on each look,
// and returns when ctx ends. inbox gives the settings in force, and must be safe for concurrent use.
func AnswerDrills(ctx context.Context, inbox func() digest.Inbox, look <-chan struct{}) {
	var answers sync.WaitGroup
	defer answers.Wait()
	folder := drillsPath(inbox().Settings.Home)
	for {
		select {
		case <-ctx.Done():
			return
		case <-look:
		}
		files, _ := os.ReadDir(folder) // The drill reports that it got no answer.
		for _, file := range files {
			name := filepath.Join(folder, file.Name())
			path, asked := strings.CutSuffix(name, askedExt)
			if time.Since(store.StampOf(name).Modified()) > drillTimeout {
				_ = os.Remove(name)
			} else if asked && os.Rename(name, path+takenExt) == nil {
				answers.Go(func() { answerDrill(ctx, inbox(), path) })
			}
		}
	}
}

func answerDrill(ctx context.Context, inbox digest.Inbox, path string) {
	request, err := store.Load[drillRequest](path + takenExt)
	_ = os.Remove(path + takenExt)
	i := slices.IndexFunc(inbox.Settings.Notify, func(to settings.Destination) bool { return to.Name == request.Destination })
	if err == nil && i < 0 {
		err = errors.New("its settings have no such destination")
	} else if err == nil {
		err = Announce(ctx, inbox, inbox.Settings.Notify[i], request.Message)
	}
	var answer drillAnswer
	if err != nil {
		answer.Failure = err.Error()
	}
	_ = store.SaveCache(path+answerExt, answer)
}
