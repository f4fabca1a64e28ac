package clearance

import (
	"os"
	"path/filepath"

	"kcm/internal/aws/credcache"
	"kcm/internal/host/xdg"
)

// PassVariable is set for a credential plugin whose answer goes into the gate.
const PassVariable = "KCM_GATE_PASS"

// GateIdentityPath returns the file that holds the gate's key.
func GateIdentityPath() string { return filepath.Join(xdg.State(), "gate", "identity.json") }

// Pass returns the value of [PassVariable], or "" if there is no gate. Only a process
// that can read the gate's key knows it.
func Pass() string {
	identity, err := os.ReadFile(GateIdentityPath())
	if err != nil {
		return ""
	}
	return credcache.Digest("pass", string(identity))
}

// ForGate reports whether this process was started to get a credential for the gate.
func ForGate() bool {
	given := os.Getenv(PassVariable)
	return given != "" && given == Pass()
}
