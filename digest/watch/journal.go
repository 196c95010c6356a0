package watch

import "sync"

// journal says each fault once, however long it lasts. It is safe for concurrent use.
type journal struct {
	say func(string)

	mu     sync.Mutex
	faults map[string]string // By task.
}

// note takes each outcome of a task, and reports whether it ended a fault.
func (j *journal) note(task string, err error) (mended bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	last, failing := j.faults[task]
	if err == nil {
		delete(j.faults, task)
		return failing
	}
	j.faults[task] = err.Error()
	if last != err.Error() {
		j.say(err.Error())
	}
	return false
}
