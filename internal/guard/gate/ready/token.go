package ready

import (
	"os"
	"path/filepath"
	"time"

	"kcm/internal/aws/credcache"
	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/aws/follow"
	"kcm/internal/guard/clearance"
	"kcm/internal/host/disk"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
)

const (
	// TokenLife is when a client is told to ask again, which also restarts a dead gate.
	TokenLife = 10 * time.Minute
	// leastLife is what a kept token must have left.
	leastLife = time.Minute
)

// A Kept token is a local token with all that it was made from. Only a credential that
// can be checked without running a plugin is kept: a static one, or a warm EKS token.
type Kept struct {
	Token warm.Token `json:"token"`
	Port  int        `json:"port"`
	// Files are the pin's record, and those that the real entries name.
	Files clearance.Clearance `json:"files"`
	EKS   *EKSLogin           `json:"eks,omitempty"`
}

// An EKSLogin is a call of "kcm token eks", and a digest of the token that it gave.
type EKSLogin struct {
	Flags     warm.Flags        `json:"flags"`
	Variables map[string]string `json:"variables,omitempty"`
	Digest    string            `json:"digest"`
}

var keptFormat = stored.Format[Kept]{Version: 1}

func tokenDir() string { return filepath.Join(Dir(), "tokens") }

// keptPath names a token by its route and pin, and the variables that choose a proxy.
func keptPath(pin string) string {
	parts := []string{pin, Build()}
	for _, name := range []string{RouteVariable, "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"} {
		parts = append(parts, os.Getenv(name))
	}
	return filepath.Join(tokenDir(), credcache.Digest(parts...))
}

// Keep stores k as the answer for a pin in this environment, if it can.
func (k Kept) Keep(pin string) {
	xdg.DropOlder(tokenDir(), TokenLife)
	if k.Files.Settled() {
		_ = keptFormat.SaveUnflushed(keptPath(pin), k) // without it, the plugin is only slower
	}
}

// Token returns the kept token for a pin in this environment, if it is what the plugin
// would make now and the gate is running. It may set the variables of the real plugin.
func Token(pin string) (warm.Token, bool) {
	k, err := keptFormat.Read(keptPath(pin))
	left := time.Until(k.Token.Expires)
	if err != nil || left < leastLife || left > TokenLife || !k.Files.Unchanged() {
		return warm.Token{}, false
	}
	return k.Token, (k.EKS == nil || k.EKS.givesTheSame()) && Gate(k.Port)
}

func (l *EKSLogin) givesTheSame() bool {
	follow.Undo()
	for name, value := range l.Variables {
		if os.Setenv(name, value) != nil {
			return false
		}
	}
	token, ok := warm.Load(l.Flags)
	return ok && credcache.Digest(token.Value) == l.Digest
}

// Purge deletes the kept tokens, which hold credentials in sealed form.
func Purge() error { return disk.RemoveAll(tokenDir()) }
