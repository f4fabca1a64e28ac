package ready

import (
	"os"
	"path/filepath"
	"time"

	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/aws/follow"
	"kcm/internal/host/credplugin"
	"kcm/internal/host/disk"
	"kcm/internal/host/process"
	"kcm/internal/host/stamp"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
)

const (
	// TokenLife is when a client is told to ask again, which also restarts a dead gate.
	TokenLife = 10 * time.Minute
	// leastLife is what a cached token must have left.
	leastLife = time.Minute
)

// A Local is a local token with all that it was made from.
type Local struct {
	Token warm.Token `json:"token"`
	Port  int        `json:"port"`
	// Stamps are of the pin's record, and of the files that the real entries name.
	Stamps stamp.Files `json:"stamps"`
	// EKS is set if the credential is an EKS token, and Static if it needs no plugin.
	EKS    *EKSLogin `json:"eks,omitempty"`
	Static bool      `json:"static,omitempty"`
}

// An EKSLogin is a call of "kcm token eks", and a digest of the token that it gave.
type EKSLogin struct {
	Flags     warm.Flags        `json:"flags"`
	Variables map[string]string `json:"variables,omitempty"`
	Digest    string            `json:"digest"`
}

var localFormat = stored.Format[Local]{Version: 2}

func tokenDir() string { return filepath.Join(Dir(), "tokens") }

// cachePath names a token by its route and pin, and the variables that choose a proxy or colours.
func cachePath(pin string) string {
	parts := []string{pin, Build(), os.Getenv("NO_COLOR")}
	for _, name := range []string{RouteVariable, "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"} {
		parts = append(parts, os.Getenv(name))
	}
	return filepath.Join(tokenDir(), stamp.Digest(parts...))
}

// Cache keeps l as the answer for a pin in this environment, if its credential can be
// checked without running a plugin.
func (l Local) Cache(pin string) {
	if xdg.DropOlder(tokenDir(), TokenLife); l.Static || l.EKS != nil {
		_ = localFormat.SaveUnflushed(cachePath(pin), l) // without it, the plugin is only slower
	}
}

// Cached returns the token for a pin in this environment, if it is what the plugin would
// make now and the gate is running. It may set the variables of the real plugin.
func Cached(pin string) (Local, bool) {
	l, err := localFormat.Read(cachePath(pin))
	left := time.Until(l.Token.Expires)
	if err != nil || left < leastLife || left > TokenLife || !l.Stamps.Unchanged() {
		return Local{}, false
	}
	if l.EKS != nil {
		follow.Undo()
		for name, value := range l.EKS.Variables {
			_ = os.Setenv(name, value) // without it, the token differs
		}
		if token, ok := warm.Load(l.EKS.Flags); !ok || stamp.Digest(token.Value) != l.EKS.Digest {
			return Local{}, false
		}
	}
	return l, Gate(l.Port)
}

// ForParent returns the token as the client that runs this process is given it.
func (l Local) ForParent() credplugin.Credential {
	return credplugin.Credential{Token: WithCommand(l.Token.Value, process.IDOf(os.Getppid())), Expires: l.Token.Expires}
}

// Purge deletes the cached tokens, which hold credentials in sealed form.
func Purge() error { return disk.RemoveAll(tokenDir()) }
