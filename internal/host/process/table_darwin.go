package process

import (
	"fmt"
	"hash/fnv"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// readHost uses the hardware's ID, because a Mac's name changes with its network.
func readHost() (h host) {
	h.boot, _ = unix.Sysctl("kern.bootsessionuuid")
	var uuid [16]byte
	patience := unix.Timespec{Sec: 1}
	_, _, errno := syscall.Syscall(syscall.SYS_GETHOSTUUID, uintptr(unsafe.Pointer(&uuid)), uintptr(unsafe.Pointer(&patience)), 0)
	if errno == 0 {
		machine := fnv.New64a()
		_, _ = machine.Write(uuid[:])
		h.machine = strconv.FormatUint(machine.Sum64(), 16)
	}
	return h
}

func look(pid int) (Info, state) {
	const zombie = 5 // SZOMB in sys/proc.h
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid <= 0 {
		return Info{}, unseen
	}
	info := Info{
		ID: ID{Started: p.Proc.P_starttime.Nano() / 1000}, Parent: int(p.Eproc.Ppid), Group: int(p.Eproc.Pgid),
		Name: unix.ByteSliceToString(p.Proc.P_comm[:]), Terminal: terminalPath(p.Eproc.Tdev), Foreground: p.Eproc.Tpgid == p.Eproc.Pgid,
	}
	if p.Proc.P_stat == zombie {
		return info, ended
	}
	return info, running
}

// terminalPath knows pseudo-terminals. The device is -1 for a process with no terminal.
func terminalPath(device int32) string {
	path := fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(device)))
	var stat unix.Stat_t
	if device == -1 || unix.Stat(path, &stat) != nil || stat.Rdev != device {
		return ""
	}
	return path
}

func procargs(pid int) (args, variables []string) {
	answer, _ := unix.SysctlRaw("kern.procargs2", pid) // It fails for another user's process.
	return parseProcargs(answer)
}

func arguments(pid int) []string {
	args, _ := procargs(pid)
	return args
}

func allProcesses() []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(processes))
	for i, p := range processes {
		pids[i] = int(p.Proc.P_pid)
	}
	return pids
}

func environments(pids []int) map[int][]string {
	all := map[int][]string{}
	for _, pid := range pids {
		_, all[pid] = procargs(pid)
	}
	return all
}
