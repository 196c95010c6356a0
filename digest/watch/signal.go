package watch

import "context"

// signal wakes one goroutine. Those that come while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) clear() {
	select {
	case <-s:
	default:
	}
}

// wait reports false if ctx has ended.
func (s signal) wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
	case <-s:
	}
	return ctx.Err() == nil
}
