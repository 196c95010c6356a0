package host

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyWorkThatStandsStillIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(progress *atomic.Int64) string {
			for range 100 {
				time.Sleep(stallTimeout / 2)
				progress.Add(1)
			}
			return "done"
		}
		mended := make(chan string)
		if _, err := unlessStalled("dead", func(*atomic.Int64) string { return <-mended }); !errors.Is(err, errStalled) {
			t.Errorf("work that hangs: %v", err)
		}
		start := time.Now()
		if _, err := unlessStalled("dead", slow); !errors.Is(err, errStalled) || time.Since(start) > 0 {
			t.Errorf("a second try took %v: %v", time.Since(start), err)
		}
		close(mended)
		synctest.Wait()
		if got, err := unlessStalled("dead", slow); got != "done" || err != nil {
			t.Errorf("slow work, once mended: %q, %v", got, err)
		}
	})
}

func TestWorkOnAFileThatAnswersIsWaitedFor(t *testing.T) {
	for path, want := range map[string]error{t.TempDir(): nil, "no answer": errStalled} {
		synctest.Test(t, func(t *testing.T) {
			_, err := unlessStalled(path, func(progress *atomic.Int64) bool {
				defer whileItAnswers(path, progress)()
				time.Sleep(5 * stallTimeout)
				return true
			})
			if !errors.Is(err, want) {
				t.Errorf("%s: %v, want %v", path, err, want)
			}
			time.Sleep(time.Minute) // What was left behind ends.
		})
	}
}
