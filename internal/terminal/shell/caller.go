package shell

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"kcm/internal/host/process"
)

// A Caller is the shell function that started this process.
type Caller struct {
	*Shell
	// PID is the main shell's. Subshell says that the call came from a copy of it.
	PID      int
	Subshell bool
	// Interactive is false in a script.
	Interactive bool
	// Scoped says that KUBECONFIG was set for this command alone, so that the
	// shell cannot keep a new value.
	Scoped bool
	// Loading lasts from "kcm init" to the next prompt, while startup files run.
	Loading bool
	// PinAtStart is "kcm init --pin".
	PinAtStart bool
	// FromInit marks the caller of [Expected].
	FromInit bool

	version            int
	nonce, reply, salt string
	piped              *bool // nil until it is known
}

// Called returns the caller, or nil. It takes $KCM_SHELL out of the environment,
// so that no program that kcm starts can answer in its place.
func Called() *Caller {
	request := os.Getenv("KCM_SHELL")
	_ = os.Unsetenv("KCM_SHELL") // the name is well formed
	return parseRequest(request)
}

// parseRequest reads "version=2 shell=bash ... reply=PATH". Only the path may hold a space.
func parseRequest(request string) *Caller {
	fields := map[string]string{}
	if named, reply, ok := strings.Cut(request, " reply="); ok && strings.HasPrefix(request, "version=") {
		for pair := range strings.FieldsSeq(named) {
			name, value, _ := strings.Cut(pair, "=")
			fields[name] = value
		}
		fields["reply"] = reply
	} else if values := strings.SplitN(request, ":", 7); len(values) == 7 {
		// Version 1 had its fields in this order, and no names.
		for i, name := range []string{"shell", "pid", "subshell", "flags", "scoped", "nonce", "reply"} {
			fields[name] = values[i]
		}
		fields["version"] = "1"
	}
	c := &Caller{
		Subshell:    fields["subshell"] != "0",
		Interactive: strings.Contains(fields["flags"], "i"),
		Scoped:      fields["scoped"] != "0",
		Loading:     fields["loading"] == "1",
		PinAtStart:  fields["pin"] == "1",
		nonce:       fields["nonce"],
		reply:       fields["reply"],
	}
	c.Shell, _ = Named(fields["shell"])
	c.PID, _ = strconv.Atoi(fields["pid"])
	c.version, _ = strconv.Atoi(fields["version"])
	if c.Shell == nil || c.PID == 0 || c.version == 0 {
		return nil
	}
	return c
}

// Expected returns the caller that the parent process will be once it has loaded the
// script of "kcm init". Answering it now saves the first prompt a process. The result
// is nil unless the output goes to a pipe, since a saved script is for other shells.
func Expected(s *Shell, pinAtStart bool) *Caller {
	if !process.IsPipe(os.Stdout) {
		return nil
	}
	c := &Caller{Shell: s, PID: os.Getppid(), Loading: true, PinAtStart: pinAtStart, FromInit: true}
	// The shell cannot be asked yet. One that reads a terminal is taken for a person's.
	if in, err := os.Stdin.Stat(); err == nil {
		c.Interactive = in.Mode()&fs.ModeCharDevice != 0
	}
	c.version, c.nonce, c.salt = version, "0", strings.ToLower(rand.Text()[:10])
	c.reply = filepath.Join(replyDir(), fmt.Sprintf("%d-%s", c.PID, c.salt))
	return c
}

// IsOutdated reports a script of version 1, which sets only KUBECONFIG and KCM_PIN.
func (c *Caller) IsOutdated() bool { return c.version < version }

// Process returns the ID of the shell, or of the subshell, that made the call.
func (c *Caller) Process() int {
	if c.Subshell {
		return os.Getppid()
	}
	return c.PID
}

// Piped reports a subshell that exists to feed a pipe, as in "kcm use x | cat" or
// "$(kcm use x)". What it sets is lost when the pipe ends.
func (c *Caller) Piped() bool {
	if c.piped == nil {
		c.piped = new(c.Subshell && process.IsPipe(os.Stdout) && !process.SharesOutput(c.PID))
	}
	return *c.piped
}
