//go:build unix

package process

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// witnessScript takes the child's pid and the signals. It prints the number of
// each signal that it gets, and 0 when it is ready and for each line of input.
// A signal interrupts its read; any other failure means that we have been killed.
const witnessScript = `trap '' PIPE
for n; do trap "signalled=1; echo $n" "$n"; done
echo 0
while signalled=; do
	if read -r _; then echo 0; elif [ -z "$signalled" ]; then break; fi
done
kill -s KILL "$0"`

// witnessTimeout bounds the wait for an answer, and how long a sighting counts.
const witnessTimeout = 2 * time.Second

// witness is a shell in our process group, which does two things that we cannot.
// It tells a signal to the whole group, such as Ctrl+C, which the child has had
// too, from one to us alone. And it passes on a SIGKILL.
//
// Where there is no shell, it has seen nothing.
type witness struct {
	cmd        *exec.Cmd
	questions  io.Writer
	reports    chan sighting
	unanswered int
	seen       map[syscall.Signal]time.Time
}

type sighting struct {
	signal syscall.Signal // Zero is an answer.
	at     time.Time
}

// startWitness returns once the witness is ready.
func startWitness(child int) *witness {
	w := &witness{reports: make(chan sighting, 64), unanswered: 1, seen: map[syscall.Signal]time.Time{}}
	w.cmd = &exec.Cmd{Path: shell, Args: []string{"sh", "-c", witnessScript, strconv.Itoa(child)}, Dir: "/", Env: []string{}}
	for _, sig := range passedSignals() {
		w.cmd.Args = append(w.cmd.Args, strconv.Itoa(int(sig)))
	}
	questions, inErr := w.cmd.StdinPipe()
	output, outErr := w.cmd.StdoutPipe()
	if inErr != nil || outErr != nil || w.cmd.Start() != nil {
		return nil
	}
	w.questions = questions
	go func() {
		defer close(w.reports)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			number, _ := strconv.Atoi(lines.Text())
			w.reports <- sighting{syscall.Signal(number), time.Now()}
		}
	}()
	w.awaitAnswers()
	return w
}

// saw reports whether the witness also got a signal that we have just caught.
// A shell runs its traps before its next command, so they precede the answer.
func (w *witness) saw(sig syscall.Signal) bool {
	if w == nil {
		return false
	}
	asked := time.Now()
	fmt.Fprintln(w.questions)
	w.unanswered++
	w.awaitAnswers()
	defer delete(w.seen, sig)
	return asked.Sub(w.seen[sig]) < witnessTimeout
}

func (w *witness) awaitAnswers() {
	for timeout := time.After(witnessTimeout); w.unanswered > 0; {
		select {
		case report, alive := <-w.reports:
			switch {
			case !alive:
				return
			case report.signal == 0:
				w.unanswered--
			default:
				w.seen[report.signal] = report.at
			}
		case <-timeout:
			return
		}
	}
}

// dismiss ends the witness once the child's pid may become a stranger's.
func (w *witness) dismiss() {
	if w != nil {
		_, _ = w.cmd.Process.Kill(), w.cmd.Wait()
	}
}
