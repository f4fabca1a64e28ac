//go:build unix && !darwin && (!linux || portable)

package process

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ps returns nothing if there is no such process.
func ps(args ...string) string {
	cmd := exec.Command("/bin/ps", args...)
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC"}
	out, _ := cmd.Output()
	return string(out)
}

// readHost needs no ID of the boot, because ps dates a start by the calendar.
func readHost() host {
	name, _ := os.Hostname()
	return host{machine: name}
}

func look(pid int) (Info, state) {
	fields := strings.Fields(ps("-o", "stat=", "-o", "ppid=", "-o", "pgid=", "-o", "tty=", "-o", "lstart=", "-o", "comm=", "-p", strconv.Itoa(pid)))
	if len(fields) < 10 {
		return Info{}, unseen
	}
	started, err := time.Parse(time.ANSIC, strings.Join(fields[4:9], " "))
	if err != nil {
		return Info{}, unseen
	}
	info := Info{ID: ID{Started: started.Unix()}, Name: strings.Join(fields[9:], " ")}
	info.Parent, _ = strconv.Atoi(fields[1])
	info.Group, _ = strconv.Atoi(fields[2])
	if strings.Trim(fields[3], "?-") != "" {
		info.Terminal, info.Foreground = "/dev/"+fields[3], strings.Contains(fields[0], "+")
	}
	if fields[0][0] == 'Z' {
		return info, ended
	}
	return info, running
}

// arguments splits an argument that holds a space, because ps does not quote it.
func arguments(pid int) []string {
	return strings.Fields(ps("ww", "-o", "args=", "-p", strconv.Itoa(pid)))
}

func allProcesses() []int {
	var pids []int
	for field := range strings.FieldsSeq(ps("-A", "-o", "pid=")) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// environments takes every word of the form NAME= as the start of a variable, because
// ps prints the arguments and the variables with only spaces between them.
func environments(pids []int) map[int][]string {
	start := regexp.MustCompile(` ([^ =/]+=)`)
	all := map[int][]string{}
	for line := range strings.Lines(ps("axeww", "-o", "pid=", "-o", "args=")) {
		number, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if pid, err := strconv.Atoi(number); err == nil && slices.Contains(pids, pid) {
			all[pid] = strings.Split(start.ReplaceAllString(rest, "\x00$1"), "\x00")[1:]
		}
	}
	return all
}
