//go:build !linux

package proctree

import "os"

// Folder returns the working folder of a process, which this system does not tell.
func Folder(int) string { return "" }

// Writing returns the files that a process has open for writing, which this system does not tell.
func Writing(int) []string { return nil }

// Ancestors returns those of this process, the parent first.
func Ancestors() []int { return List().Ancestors(os.Getpid()) }
