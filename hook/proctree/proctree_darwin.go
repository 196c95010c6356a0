package proctree

import "golang.org/x/sys/unix"

// List returns the processes that can be seen.
func List() Table {
	table := Table{}
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		p := &all[i]
		table[int(p.Proc.P_pid)] = Process{int(p.Eproc.Ppid), []string{unix.ByteSliceToString(p.Proc.P_comm[:])}}
	}
	return table
}
