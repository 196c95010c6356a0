//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// comparison is the medians of two things that took turns, and of their ratio in each round.
type comparison struct {
	ours, baseline time.Duration
	ratio          float64
}

func compare(rounds int, ours, baseline func() time.Duration) comparison {
	ours()
	baseline()
	var a, b []time.Duration
	var ratios []float64
	for round := range scaled(rounds) {
		if round%2 == 0 {
			a, b = append(a, ours()), append(b, baseline())
		} else {
			b, a = append(b, baseline()), append(a, ours())
		}
		ratios = append(ratios, float64(a[round])/float64(b[round]))
	}
	return comparison{median(a), median(b), median(ratios)}
}

func ratioOf(ours, baseline time.Duration) comparison {
	return comparison{ours, baseline, float64(ours) / float64(baseline)}
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func (c comparison) atMost(what string, target float64) {
	row(what, short(c.ours), short(c.baseline), fmt.Sprintf("%.2fx", c.ratio), fmt.Sprintf("≤ %gx", target), c.ratio <= target)
}

func (c comparison) fasterBy(what string, target float64) {
	row(what, short(c.ours), short(c.baseline), fmt.Sprintf("%.1fx less", 1/c.ratio), fmt.Sprintf("≥ %gx less", target), 1/c.ratio >= target)
}

func memoryAtMost(what string, mib, target float64) {
	row(what, fmt.Sprintf("%.1f MiB", mib), "", "", fmt.Sprintf("≤ %g MiB", target), mib <= target)
}

func row(what, ours, baseline, result, target string, met bool) {
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", what, ours, baseline, result, target, map[bool]string{true: "yes", false: "**no**"}[met])
}

func short(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return fmt.Sprintf("%.0f µs", d.Seconds()*1e6)
	case d < time.Second:
		return fmt.Sprintf("%.3g ms", d.Seconds()*1e3)
	default:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
}

// home is a scratch HOME.
type home struct{ dir, binary string }

func (b *bench) newHome() home { return home{must(os.MkdirTemp(b.dir, "home-")), b.binary} }

func (h home) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = h.dir, []string{"HOME=" + h.dir, "PATH=/usr/bin:/bin"}, os.Stderr
	return cmd
}

func (h home) tripwire(args ...string) *exec.Cmd { return h.command(h.binary, args...) }

func withInput(cmd *exec.Cmd, input string) *exec.Cmd {
	cmd.Stdin = strings.NewReader(input)
	return cmd
}

func wallTime(cmd *exec.Cmd) time.Duration {
	start := time.Now()
	if err := cmd.Run(); err != nil {
		check(fmt.Errorf("%s: %w", cmd, err))
	}
	return time.Since(start)
}

func cpuTime(cmd *exec.Cmd) time.Duration {
	wallTime(cmd)
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// cost is what one run of a command took.
type cost struct {
	wall time.Duration
	mib  float64 // At its peak.
}

// costOf polls, because the kernel's own account of a child's memory starts at its parent's size.
func costOf(cmd *exec.Cmd) (c cost) {
	start := time.Now()
	check(cmd.Start())
	for now := 1.0; now > 0; time.Sleep(time.Millisecond) {
		now = highWater(cmd.Process.Pid)
		c.mib = max(c.mib, now)
	}
	check(cmd.Wait())
	c.wall = time.Since(start)
	return c
}

func peakMemory(cmd *exec.Cmd) (mib float64) { return costOf(cmd).mib }

// growth holds a command on a million rows against itself on a tenth of them.
func growth(what string, on func(rows int) cost) {
	large, small := on(million), on(million/10)
	// Ten times is linear; the rest allows for noise.
	ratioOf(large.wall, small.wall).atMost(what+", ten times the rows", 12)
	row(what+", memory", fmt.Sprintf("%.1f MiB", large.mib), fmt.Sprintf("%.1f MiB", small.mib), fmt.Sprintf("%.2fx", large.mib/small.mib), "flat: ≤ 1.5x", large.mib/small.mib <= 1.5)
}

// highWater returns a live process's peak resident memory in MiB.
func highWater(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	var kib float64
	_, _ = fmt.Sscan(string(rest), &kib)
	return kib / 1024
}
