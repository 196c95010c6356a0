package proctree

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// List returns the processes that can be seen.
func List() Table {
	table := Table{}
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return table
	}
	defer func() { _ = windows.CloseHandle(snapshot) }()
	p := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &p); err == nil; err = windows.Process32Next(snapshot, &p) {
		table[int(p.ProcessID)] = Process{int(p.ParentProcessID), []string{windows.UTF16ToString(p.ExeFile[:])}}
	}
	return table
}
