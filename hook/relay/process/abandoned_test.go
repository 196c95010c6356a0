package process

import (
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAChildThatLongOutlastsItsHostIsEnded(t *testing.T) {
	const never = 24 * time.Hour
	for _, c := range []struct {
		hostGoes, childExits time.Duration
		want                 string
	}{
		{never, time.Hour, ""},
		{0, 29 * time.Second, ""},
		{0, 39 * time.Second, "30s terminated; "},
		{time.Minute, time.Hour, "1m30s terminated; 1m40s killed; "},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, exited, got := time.Now(), make(chan struct{}), ""
			time.AfterFunc(c.childExits, func() { close(exited) })
			endWhenGone(func() bool { return time.Since(start) >= c.hostGoes }, exited, func(sig os.Signal) {
				got += fmt.Sprintf("%v %v; ", time.Since(start), sig)
			})
			if got != c.want {
				t.Errorf("%+v: got %q", c, got)
			}
		})
	}
}
