package ready

import (
	"crypto/subtle"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"kcm/internal/host/bounded"
	"kcm/internal/host/process"
	"kcm/internal/host/stamp"
	"kcm/internal/host/xdg"
)

// PassVariable is set for a credential plugin whose answer goes into the gate.
const PassVariable = "KCM_GATE_PASS"

// Dir returns the folder of all that the gate stores.
func Dir() string { return filepath.Join(xdg.State(), "gate") }

// IdentityPath returns the file that holds the gate's key. It changes whenever pins need new routes.
func IdentityPath() string { return filepath.Join(Dir(), "identity.json") }

// UseFolderOf makes this process find the gate that a pin was made for. A desktop
// program, or a command with another HOME, has other variables than the pin's terminal.
func UseFolderOf(pin string) {
	state := filepath.Dir(filepath.Dir(pin))
	if _, err := os.Stat(filepath.Join(state, "gate", filepath.Base(IdentityPath()))); err == nil && state != xdg.State() {
		_ = os.Setenv("XDG_STATE_HOME", filepath.Dir(state)) // the name is well formed
	}
}

// Pass returns the value of [PassVariable], or "" if there is no gate. Only a process
// that can read the gate's key knows it.
func Pass() string {
	identity, err := bounded.File(IdentityPath())
	if err != nil {
		return ""
	}
	return stamp.Digest("pass", string(identity))
}

// ForGate reports whether this process was started to get a credential for the gate.
func ForGate() bool {
	given := os.Getenv(PassVariable)
	return given != "" && given == Pass()
}

// commandMark is in no sealed value.
const commandMark = "~"

// WithCommand adds to a sealed token the process that it is for, signed so that no
// client can pass for another.
func WithCommand(sealed string, command process.ID) string {
	named := fmt.Sprintf("%s%s%d%[2]s%[4]d", sealed, commandMark, command.PID, command.Started)
	return named + commandMark + stamp.Digest("command", Pass(), named)[:32]
}

// SplitCommand is the reverse of [WithCommand]. A token without a command has a zero one.
func SplitCommand(token string) (sealed string, command process.ID, ok bool) {
	sealed, rest, found := strings.Cut(token, commandMark)
	if !found {
		return sealed, command, true
	}
	_, _ = fmt.Sscanf(rest, "%d"+commandMark+"%d", &command.PID, &command.Started) // the signature decides
	return sealed, command, subtle.ConstantTimeCompare([]byte(WithCommand(sealed, command)), []byte(token)) == 1
}
