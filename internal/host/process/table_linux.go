//go:build !portable

package process

import (
	"fmt"
	"hash/fnv"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// readText returns "" for a file that cannot be read, as when its process has ended.
func readText(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func procFile(pid int, name string) string {
	return readText("/proc/" + strconv.Itoa(pid) + "/" + name)
}

// readHost counts the name as part of the machine, because machines that are made from
// one image can share a machine-id. That ID is private, so only a hash is kept.
func readHost() host {
	name, _ := os.Hostname()
	machine := fnv.New64a()
	_, _ = machine.Write([]byte(readText("/etc/machine-id") + name))
	namespace, _ := os.Readlink("/proc/self/ns/pid") // such as pid:[4026531836]
	return host{
		machine:   strconv.FormatUint(machine.Sum64(), 16),
		boot:      strings.TrimSpace(readText("/proc/sys/kernel/random/boot_id")),
		namespace: strings.Trim(namespace, "pid:[]"),
	}
}

func look(pid int) (Info, state) {
	// The name is in parentheses, and may itself hold parentheses and spaces.
	stat := procFile(pid, "stat")
	first, last := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[last+1:])
	if first < 0 || len(fields) < 20 {
		return Info{}, unseen
	}
	// field takes a number from the manual page proc_pid_stat(5).
	field := func(number int) int64 {
		value, _ := strconv.ParseInt(fields[number-3], 10, 64)
		return value
	}
	info := Info{
		ID: ID{Started: field(22)}, Parent: int(field(4)), Group: int(field(5)),
		Name: stat[first+1 : last], Terminal: terminalPath(uint64(uint32(field(7)))), Foreground: field(8) == field(5),
	}
	if threads := field(20); fields[0] == "Z" && threads <= 1 {
		return info, ended
	}
	return info, running
}

// terminalPath knows pseudo-terminals, virtual consoles and serial lines.
func terminalPath(device uint64) string {
	switch major, minor := unix.Major(device), unix.Minor(device); {
	case major == 136:
		return fmt.Sprint("/dev/pts/", minor)
	case major == 4 && minor < 64:
		return fmt.Sprint("/dev/tty", minor)
	case major == 4:
		return fmt.Sprint("/dev/ttyS", minor-64)
	}
	return ""
}

func arguments(pid int) []string { return splitAtNUL(procFile(pid, "cmdline")) }

func allProcesses() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func environments(pids []int) map[int][]string {
	all := map[int][]string{}
	for _, pid := range pids {
		all[pid] = splitAtNUL(procFile(pid, "environ"))
	}
	return all
}

// SharesOutput reports whether a process is known to have the same pipe or socket for its
// standard output as this one.
func SharesOutput(pid int) bool {
	own, _ := os.Stdout.Stat() // SameFile is false for one that is missing
	other, _ := os.Stat(fmt.Sprintf("/proc/%d/fd/1", pid))
	return os.SameFile(own, other)
}
