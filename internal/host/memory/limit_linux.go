//go:build !portable

package memory

import (
	"os"
	"path"
	"runtime/metrics"
	"strconv"
	"strings"
	"syscall"
)

// systemLimit returns the least of most, the machine's memory, the limits of
// "ulimit -v" and "ulimit -d", and those of the process's control groups.
func systemLimit(most int64) int64 {
	var machine syscall.Sysinfo_t
	if syscall.Sysinfo(&machine) == nil {
		most = min(most, (int64(machine.Totalram)+int64(machine.Totalswap))*int64(machine.Unit))
	}
	for resource, taken := range map[int]int64{syscall.RLIMIT_AS: reserved(), syscall.RLIMIT_DATA: 0} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) == nil && limit.Cur < uint64(most+taken) {
			most = int64(limit.Cur) - taken
		}
	}
	groups, _ := os.ReadFile("/proc/self/cgroup") // without it there are no groups to ask
	return groupLimit("/sys/fs/cgroup", string(groups), most)
}

// reserved returns the address space that the Go runtime holds and never uses
// for the heap. It is over 1 GiB, and counts against "ulimit -v".
func reserved() int64 {
	inUse := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(inUse)
	pages, _ := firstNumber("/proc/self/statm")
	return max(pages*int64(os.Getpagesize())-int64(inUse[0].Value.Uint64()), 0)
}

// groupLimit lowers most to the limit of each group that holds the process, in
// either version of control groups.
func groupLimit(root, groups string, most int64) int64 {
	for line := range strings.Lines(groups) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(rest, ":")
		file, known := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		for group = path.Join("/", group); known; group = path.Dir(group) {
			if limit, ok := firstNumber(path.Join(root, controller, group, file)); ok {
				most = min(most, limit)
			}
			if group == "/" {
				break
			}
		}
	}
	return most
}

func firstNumber(file string) (int64, bool) {
	data, err := os.ReadFile(file)
	if err != nil {
		return 0, false
	}
	word, _, _ := strings.Cut(strings.TrimSpace(string(data)), " ")
	number, err := strconv.ParseInt(word, 10, 64)
	return number, err == nil
}
