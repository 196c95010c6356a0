package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/notify"
	"github.com/agent-tripwire/tripwire/digest/watch"
	"github.com/agent-tripwire/tripwire/drill/health"
	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// RehearsalFlag is the hidden flag of `wrap` that puts [RehearsalState] in place of the switch.
const RehearsalFlag = "rehearsal"

const (
	rehearsalTool   = "tripwire_drill"
	rehearsalSource = "drill"
	callTimeout     = 30 * time.Second
)

// RehearsalState is the switch of the rehearsal's own relay. It is in no file,
// so no agent can meet it, and a killed rehearsal leaves nothing to undo.
func RehearsalState(*settings.Settings) hook.Drill {
	return hook.Drill{Tools: []string{rehearsalTool}}
}

// stage is one link of the alarm.
type stage struct {
	name, fix string
	prove     func(context.Context) (proof string, err error)
}

type rehearsal struct {
	self  string
	inbox digest.Inbox
	out   io.Writer

	before events.Position
	row    events.Row
	head   events.Head

	mu     sync.Mutex
	broken []string
}

// Rehearse follows one refusal from a real MCP call, through the relay of the
// binary at self, to each destination. It prints each stage, and moves no mark.
// The error names the stages that broke.
func Rehearse(ctx context.Context, self string, inbox digest.Inbox, out io.Writer) error {
	r := &rehearsal{self: self, inbox: inbox, out: out, before: inbox.Log().Last(0)}
	program, s := cmp.Or(inbox.Program, "tripwire"), inbox.Settings
	for _, link := range []stage{
		{"relay", "check that " + self + " can be run, and can start a child process", r.call},
		{"log", "free some space, or mend the permissions of " + s.LogPath() + "; `" + program + " status` says more", r.findRow},
		{"digest", "look into the log with `" + program + " verify`", r.readDigest},
	} {
		if !r.run(ctx, link) {
			return r.verdict()
		}
	}
	r.reachDestinations(ctx, program)
	if len(r.broken) == 0 {
		fmt.Fprintf(out, "\n%s\n", conclusion(inbox, program))
	}
	return r.verdict()
}

// reachDestinations has the watcher send, if one runs, since it is what sends a real alert.
func (r *rehearsal) reachDestinations(ctx context.Context, program string) {
	s := r.inbox.Settings
	proof, fix := "accepted the drill's message", "check that it is up, and its entry under \"notify\" in "+s.Home.ConfigPath()
	announce := func(to settings.Destination) error { return notify.Announce(ctx, r.inbox, to, r.message()) }
	if watch.Running(s.Home) {
		proof += " from the watcher"
		fix += "; if the watcher lacks a proxy, a certificate or a variable of this shell, run `" + program + " install service` here"
		announce = func(to settings.Destination) error { return notify.AnnounceByWatcher(ctx, s.Home, to, r.message()) }
	}
	var sends sync.WaitGroup
	var unanswered sync.Once
	for _, to := range s.Notify {
		sends.Go(func() {
			start := time.Now()
			err := announce(to)
			if !errors.Is(err, notify.ErrNoAnswer) {
				r.report(stage{name: "destination " + events.Name(to.Name), fix: fix}, start, proof, err)
				return
			}
			unanswered.Do(func() {
				restart := fmt.Sprintf("restart it: run `%s install service`, or end process %d and run `%[1]s watch`", program, watch.StateOf(s.Home).PID)
				r.report(stage{name: "watcher", fix: restart}, start, "", err)
			})
		})
	}
	sends.Wait()
}

func (r *rehearsal) run(ctx context.Context, link stage) bool {
	start := time.Now()
	proof, err := link.prove(ctx)
	r.report(link, start, proof, err)
	return err == nil
}

// report prints how a stage ended. It is safe for concurrent use.
func (r *rehearsal) report(link stage, start time.Time, proof string, err error) {
	took := time.Since(start).Milliseconds()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.broken = append(r.broken, link.name)
		fmt.Fprintf(r.out, "FAILED %5d ms  %s: %v\n%17sfix: %s\n", took, link.name, err, "", link.fix)
	} else {
		fmt.Fprintf(r.out, "ok     %5d ms  %s: %s\n", took, link.name, proof)
	}
}

func (r *rehearsal) verdict() error {
	if len(r.broken) == 0 {
		return nil
	}
	return errors.New("the drill broke at: " + strings.Join(r.broken, ", "))
}

func (r *rehearsal) call(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	session, err := connect(ctx, exec.CommandContext(ctx, r.self, "--home", string(r.inbox.Settings.Home),
		"wrap", "--"+RehearsalFlag, "--name", rehearsalSource, "--", r.self, GuardVerb))
	if err != nil {
		return "", fmt.Errorf("no MCP session through `wrap`: %w", err)
	}
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: rehearsalTool, Arguments: guardInput{}})
	// The relay exits once its rows are on disk.
	if err = errors.Join(err, session.Close()); err == nil && !result.IsError {
		err = errors.New("the call was let through")
	}
	return "a real MCP call of " + rehearsalTool + " was refused", err
}

func (r *rehearsal) findRow(context.Context) (string, error) {
	log := r.inbox.Log()
	reading, err := log.Read(r.before, func(row *events.Row) bool {
		if row.How == events.Drill && row.Tool == rehearsalTool {
			r.row = row.Clone()
		}
		return true
	})
	if r.head = reading.Head; err == nil && r.row.Seq == 0 {
		err = errors.New("the row is not in the log")
		if cause := log.Check(); cause != nil {
			err = fmt.Errorf("%w: %w", err, cause)
		}
	}
	return fmt.Sprintf("the row is at seq %d of %s", r.row.Seq, r.inbox.Settings.LogPath()), err
}

func (r *rehearsal) readDigest(context.Context) (string, error) {
	d, err := r.inbox.Unread(digest.Owner)
	if err == nil && !strings.Contains(d.Text(), rehearsalTool) && r.inbox.Reached(digest.Owner) < r.row.Seq {
		err = errors.New("the digest does not show the row")
	}
	return "it shows the row, which stays unread", err
}

func (r *rehearsal) message() notify.Message {
	body := fmt.Sprintf("This drill shows that the alarm reaches you. No agent was refused.\n"+
		"Its row (%s, seq %d) will also be in the next digest.\nhead %s",
		rehearsalTool, r.row.Seq, r.head)
	return notify.Message{Title: "TRIPWIRE: DRILL on " + r.row.Machine + ", only a test", Body: body, Level: digest.NoticeMessage}
}

// conclusion says what still stands between a real agent's refusal and the owner.
func conclusion(inbox digest.Inbox, program string) string {
	s, text, report := inbox.Settings, "The alarm works.", health.Check(inbox)
	switch {
	case len(s.Notify) == 0:
		text = fmt.Sprintf("The alarm works as far as `%s digest`. To be told, add a destination under \"notify\" in %s.", program, s.Home.ConfigPath())
	case report.Watcher.Missing:
		text = "The drill passed, but a real refusal would not be sent to you yet."
	}
	for _, problem := range report.Problems {
		text += "\n" + problem.String()
	}
	return text
}
