// Package levelcache keeps the level of the clusters that a call of "kcm token" may be
// for, under everything that it was worked out from.
//
// A cached token is served before the libraries that read settings and kubeconfigs have
// started, so this package imports none of them.
package levelcache

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/host/stamp"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
)

// A Request is a call of "kcm token" in this process's environment.
type Request struct {
	Flags map[string]string
	// Files are the caller's real kubeconfigs, as far as its variables name them.
	Files []string
}

type entry struct {
	Level    policy.Level `json:"level"`
	ReadRole string       `json:"readRole,omitempty"`
	Stamps   stamp.Files  `json:"stamps"`
}

var format = stored.Format[entry]{Version: 1}

func dir() string { return filepath.Join(xdg.Cache(), "levels") }

// Store keeps the level for r, and the pattern of a read role that could sign, if it can.
func (r Request) Store(level policy.Level, readRole string, stamps stamp.Files) {
	store(r.path(), entry{level, readRole, stamps})
}

// StoreUnguarded keeps that these settings guard no cluster at all.
func StoreUnguarded(stamps stamp.Files) { store(settingsPath(), entry{Stamps: stamps}) }

func store(path string, e entry) {
	xdg.DropOlder(dir(), 24*time.Hour)
	_ = format.SaveUnflushed(path, e) // without it, a token is only slower
}

// Allows reports whether a caller may have r's credential, by a level that is known and
// with no unlock. If not, the guard must be asked in full. readRole, unless it is empty,
// matches the only role that may sign.
func (r Request) Allows(caller policy.Caller) (readRole string, ok bool) {
	for _, path := range []string{settingsPath(), r.path()} {
		if e, err := format.Read(path); err == nil && e.Stamps.Unchanged() {
			s := policy.Situation{Caller: caller, Level: e.Level, ReadRole: e.ReadRole != ""}
			d := policy.Decide(s, policy.Action{Kind: policy.Credential})
			if d.AsReadRole {
				// An unlock may be for this cluster, whose own role then signs.
				return e.ReadRole, len(unlock.Reaching(caller.Terminals)) == 0
			}
			return "", d.Verdict == policy.Allow
		}
	}
	return "", false
}

func settingsPath() string {
	parts := append([]string{xdg.Home(), xdg.Config()}, absolute(filepath.SplitList(os.Getenv("KCM_CONFIG")))...)
	return filepath.Join(dir(), stamp.Digest(parts...))
}

func (r Request) path() string {
	var parts []string
	for flag, value := range r.Flags {
		parts = append(parts, flag+" "+value)
	}
	slices.Sort(parts)
	// These decide whose profile a request without one is taken for.
	for _, name := range []string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE"} {
		parts = append(parts, os.Getenv(name))
	}
	return filepath.Join(dir(), stamp.Digest(slices.Concat([]string{settingsPath(), xdg.State()}, parts, absolute(r.Files))...))
}

func absolute(paths []string) []string {
	paths = slices.Clone(paths)
	for i, path := range paths {
		paths[i], _ = filepath.Abs(path) // without a working folder, no relative path can be read
	}
	return paths
}
