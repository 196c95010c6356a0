package notify

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/settings"
)

// openCommand finds a bare name on PATH, and a relative path under the folder.
func openCommand(home settings.Home, command settings.Command) (transport, error) {
	program := command[0]
	if filepath.Base(program) != program {
		program = home.Resolve(program)
	}
	program, err := exec.LookPath(program)
	if err != nil {
		// The name is left out: a whole command line, token and all, may have been written in its place.
		return transport{}, errors.New("its program was not found, or is not executable; each argument is a string of its own")
	}
	return transport{dialect: plain, send: func(ctx context.Context, _ string, m Message) error {
		return runCommand(exec.CommandContext(ctx, program, command[1:]...), m)
	}}, nil
}

// runCommand discards the command's output, which may quote a token.
func runCommand(cmd *exec.Cmd, m Message) error {
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(m.Text()+"\n"), time.Second
	cmd.Env = append(cmd.Environ(), "TRIPWIRE_LEVEL="+string(m.Level))
	cancelWithChildren(cmd)
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("its command failed: %w", err)
	}
	return nil
}
