//go:build linux

// Bench measures each of tripwire's interfaces beside its baseline, taking
// turns in one run so that noise hits both alike. It needs Linux, python3, rg and
// about 3 GB of scratch space. docs/speed.md has the current figures.
//
//	go run ./cmd/bench [-quick] [-transcripts HOME] [wrap|proxy|run|hook|scan|history|sqlite|log|levels|report]...
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

var (
	quick       = flag.Bool("quick", false, "only check that every measurement runs, on a hundredth of the input")
	transcripts = flag.String("transcripts", "", "a `folder` with .claude, .codex or .gemini in it, which is only read, to scan beside rg (default: generated ones)")
)

// scaled returns the size of an input, or a number of rounds.
func scaled(full int) int {
	if *quick {
		return max(full/100, 1)
	}
	return full
}

// python is the system's, since a version manager's is often slower.
const python = "/usr/bin/python3"

// bench is one run.
type bench struct {
	dir, binary, self string
	logs              map[int]home
	recordings        map[int]cost
}

func main() {
	log.SetFlags(0)
	// The servers and the baseline proxy are this same program, in processes of their own.
	roles := map[string]func(args []string){"-stdio-server": serveStdio, "-http-server": serveHTTP, "-bare-proxy": serveBareProxy}
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		roles[os.Args[1]](os.Args[2:])
		return
	}

	flag.Parse()
	dir := must(os.MkdirTemp("", "tripwire-bench-"))
	defer os.RemoveAll(dir)
	b := &bench{dir: dir, binary: filepath.Join(dir, "tripwire"), self: must(os.Executable()), logs: map[int]home{}, recordings: map[int]cost{}}
	build(b.binary, "github.com/agent-tripwire/tripwire/cmd/tripwire")

	fmt.Println("| what | tripwire | baseline | result | target | met |\n|---|---|---|---|---|---|")
	for _, part := range []struct {
		name string
		run  func()
	}{{"wrap", b.wrap}, {"proxy", b.proxy}, {"run", b.run}, {"hook", b.hook}, {"scan", b.scan}, {"history", b.history}, {"sqlite", b.sqlite}, {"log", b.log}, {"levels", b.levels}, {"report", b.report}} {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), part.name) {
			part.run()
		}
	}
}

func build(program, source string) {
	cmd := exec.Command("go", "build", "-trimpath", "-o", program+".linked", source)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(cmd.Run())
	// A copy, as an installed program is. The linker's own file can cost a quarter more to start.
	check(exec.Command("cp", program+".linked", program).Run())
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
