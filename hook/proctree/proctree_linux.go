package proctree

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

func pathOf(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// parentOf returns 0 for a process that has ended.
func parentOf(pid int) (parent int) {
	stat, _ := os.ReadFile(pathOf(pid, "stat"))
	var state string
	// The name comes first, in brackets, and may hold any character.
	_, _ = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	return parent
}

// Ancestors returns those of this process, the parent first.
func Ancestors() []int { return lineOf(os.Getpid(), parentOf) }

// List returns the processes that can be seen.
func List() Table {
	table := Table{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		args, _ := os.ReadFile(pathOf(pid, "cmdline"))
		table[pid] = Process{parentOf(pid), strings.Split(strings.TrimRight(string(args), "\x00"), "\x00")}
	}
	return table
}

// Folder returns the working folder of a process, or "".
func Folder(pid int) string {
	folder, _ := os.Readlink(pathOf(pid, "cwd"))
	return folder
}

// Writing returns the files that a process has open for writing.
func Writing(pid int) []string {
	var files []string
	entries, _ := os.ReadDir(pathOf(pid, "fd"))
	for _, entry := range entries {
		// The link's own mode is that in which the file was opened.
		if info, err := entry.Info(); err != nil || info.Mode()&0o200 == 0 {
			continue
		}
		if file, _ := os.Readlink(pathOf(pid, "fd/"+entry.Name())); filepath.IsAbs(file) {
			files = append(files, file)
		}
	}
	return files
}
