// Package proctree tells which processes descend from which, and what they have
// open. Only Linux answers every question; elsewhere a process has just a parent and a name.
package proctree

import "slices"

// Process is one that was running a moment ago.
type Process struct {
	Parent int
	Args   []string // Or only its name, where the system hides them.
}

// Table has the processes by their ids.
type Table map[int]Process

// Ancestors returns the parent of a process, its parent, and so on.
func (t Table) Ancestors(pid int) []int {
	return lineOf(pid, func(pid int) int { return t[pid].Parent })
}

func lineOf(pid int, parentOf func(int) int) []int {
	var line []int
	// Parents are not all read in one instant, so ids that were used again can form a ring.
	for pid = parentOf(pid); pid > 0 && !slices.Contains(line, pid); pid = parentOf(pid) {
		line = append(line, pid)
	}
	return line
}
