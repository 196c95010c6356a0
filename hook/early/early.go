// Package early ends the hook before a tool call while no drill is on, which is
// nearly every run of the program, and does so before the libraries are initialised.
//
// Initialising them costs twice what an empty Go program does. Go initialises a
// package as soon as its imports are ready, in order of import path, so this one
// comes ahead of them for as long as it imports nothing that os does not. In any
// doubt it lets the program start, and [Taken] gives back what it has read.
//
// It also keeps a host from waiting on a tripwire folder that hangs.
package early

import (
	"os"
	"sync/atomic"
	"time"
)

// timeout bounds the wait for a payload and for the folder, and all of a hook before a call.
const timeout = 2 * time.Second

var (
	// chunk holds one read of stdin. A pipe gives no more at once.
	chunk [64 << 10]byte
	taken []byte

	beforeCall bool
	// unbounded is set once it is clear that the hook has other work, and a folder that answers.
	unbounded atomic.Bool
)

func init() {
	home, ok := hookHome(os.Args[1:])
	if !ok {
		return
	}
	// A timer would start the network poller at once, which costs a fifth of an empty program.
	go exitOnTimeout()

	n, _ := os.Stdin.Read(chunk[:])
	taken = chunk[:n]
	// If the folder hangs, it should be here. A look inside it can queue behind
	// that of another process, in a wait that not even an exit ends.
	_, _ = os.Stat(home)

	payload := scanner{key: "hook_event_name"}
	payload.feed(taken)
	beforeCall = IsBeforeCall(payload.value)
	if !beforeCall {
		unbounded.Store(true)
		return
	}
	if drillIsOff(home) {
		payload.drain(os.Stdin, chunk[:]) // Or else the host's write would fail.
		os.Exit(0)
	}
}

func exitOnTimeout() {
	time.Sleep(timeout)
	if !unbounded.Load() {
		_, _ = os.Stderr.WriteString("tripwire: the hook gave up: no payload came on stdin, or tripwire's folder does not answer\n")
		os.Exit(0)
	}
}

// Taken returns the start of the standard input, if this package has read any.
func Taken() []byte { return taken }

// Missed reports whether this is a hook before a call that could not be ended early.
func Missed() bool { return beforeCall }

// IsBeforeCall reports whether a host's event comes before a tool call, as
// PreToolUse, BeforeTool and pre_tool_call do. Such an event must serve only the drill.
func IsBeforeCall(event string) bool {
	var letters []byte
	for _, c := range []byte(event) {
		if lower := c | 0x20; 'a' <= lower && lower <= 'z' {
			letters = append(letters, lower)
		}
	}
	return startsWith(string(letters), "pretool") || startsWith(string(letters), "beforetool")
}

// hookHome returns tripwire's folder if the arguments are those of a hook.
// It knows only the plain ways to name the folder.
func hookHome(args []string) (home string, ok bool) {
	const flag = "--home"
	var words []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == flag && i+1 < len(args):
			i++
			home = args[i]
		case startsWith(arg, flag+"="):
			home = arg[len(flag)+1:]
		case startsWith(arg, "-"):
			return "", false
		default:
			words = append(words, arg)
		}
	}
	if home == "" {
		home = os.Getenv("TRIPWIRE_HOME")
	}
	if user, err := os.UserHomeDir(); err == nil && home == "" {
		home = user + "/.tripwire"
	} else if err == nil && startsWith(home, "~/") {
		home = user + home[1:]
	}
	return home, len(words) > 1 && words[0] == "hook" && home != "" && home[0] != '~'
}

func startsWith(text, prefix string) bool {
	return len(text) >= len(prefix) && text[:len(prefix)] == prefix
}
