package process

import (
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// readHost needs no ID of the boot, because Windows dates a start by the calendar.
func readHost() host {
	name, _ := os.Hostname()
	return host{machine: name}
}

func open(pid int) (windows.Handle, error) {
	return windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
}

func look(pid int) (Info, state) {
	handle, err := open(pid)
	if err != nil {
		return Info{}, unseen
	}
	defer windows.CloseHandle(handle)
	var created, unused windows.Filetime
	if windows.GetProcessTimes(handle, &created, &unused, &unused, &unused) != nil {
		return Info{}, unseen
	}
	info := Info{ID: ID{Started: created.Nanoseconds() / 1000}}
	if event, _ := windows.WaitForSingleObject(handle, 0); event == windows.WAIT_OBJECT_0 {
		return info, ended
	}
	var basic windows.PROCESS_BASIC_INFORMATION
	if windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil) == nil {
		info.Parent = int(basic.InheritedFromUniqueProcessId)
	}
	path := make([]uint16, windows.MAX_LONG_PATH)
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(handle, 0, &path[0], &size) == nil {
		info.Name = filepath.Base(windows.UTF16ToString(path))
	}
	return info, running
}

func arguments(pid int) []string {
	handle, err := open(pid)
	if err != nil {
		return nil
	}
	defer windows.CloseHandle(handle)
	answer := new(struct {
		line windows.NTUnicodeString
		text [1 << 15]uint16 // room for the longest command line
	})
	if windows.NtQueryInformationProcess(handle, windows.ProcessCommandLineInformation, unsafe.Pointer(answer), uint32(unsafe.Sizeof(*answer)), nil) != nil {
		return nil
	}
	args, _ := windows.DecomposeCommandLine(answer.line.String())
	return args
}

// Windows has no documented way to read the variables of another process.

func allProcesses() []int                 { return nil }
func environments([]int) map[int][]string { return nil }
