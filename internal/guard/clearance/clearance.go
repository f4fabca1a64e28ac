// Package clearance tells "kcm token" cheaply that the guard has nothing against it.
//
// A warm token is served before the libraries that read settings and kubeconfigs have
// started, so this package imports none of them. It keeps the guard's last verdict with
// the state of the files behind it. Without a clearance, the guard is asked in full.
package clearance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"kcm/internal/aws/credcache"
	"kcm/internal/host/xdg"
)

// ReadOnlyVariable is set under a pin that was made with --read-only. Its value is
// [Confined] under "kcm exec" and "kcm shell".
const (
	ReadOnlyVariable = "KCM_READ_ONLY"
	Confined         = "confined"
)

const (
	// smallFile is the size up to which a file is compared by its content.
	smallFile = 16 << 10
	// settleTime is how old a larger file or a folder must be for its time to show a further change.
	settleTime = 50 * time.Millisecond
)

// A Clearance is the files that a verdict rests on.
type Clearance struct {
	Stamps map[string]string `json:"stamps"`

	unsettled bool
}

// RestsOn notes the state of files. Call it before reading them, so that no change can
// fall between the two.
func (c *Clearance) RestsOn(paths ...string) {
	if c.Stamps == nil {
		c.Stamps = map[string]string{}
	}
	for _, path := range paths {
		var settled bool
		c.Stamps[path], settled = stamp(path)
		c.unsettled = c.unsettled || !settled
	}
}

func stamp(path string) (state string, settled bool) {
	info, err := os.Stat(path)
	if err != nil {
		_, linkErr := os.Lstat(path)
		return fmt.Sprint(err, linkErr), true
	}
	if info.Mode().IsRegular() && info.Size() <= smallFile {
		return credcache.Stamp(path), true
	}
	settled = (info.Mode().IsRegular() || info.IsDir()) && time.Since(info.ModTime()) > settleTime
	return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano()), settled
}

// GrantAll stores that no token is refused under these settings.
func (c Clearance) GrantAll() { c.store(settingsName()) }

// Grant stores that the token for these flags is not refused, in this environment.
func (c Clearance) Grant(flags map[string]string) { c.store(requestName(flags)) }

func (c Clearance) store(name string) {
	if c.Settled() {
		credcache.Store(name, c)
	}
}

// Has reports whether the token for these flags may be handed out with no further check.
func Has(flags map[string]string) bool {
	if ForGate() {
		return true
	}
	return os.Getenv(ReadOnlyVariable) == "" && (holds(settingsName()) || holds(requestName(flags)))
}

func holds(name string) bool {
	c, ok := credcache.Load[Clearance](name)
	return ok && c.Unchanged()
}

// Settled reports whether any later change to the files will show.
func (c Clearance) Settled() bool { return !c.unsettled }

// Unchanged reports whether the files are as they were noted.
func (c Clearance) Unchanged() bool {
	for path, was := range c.Stamps {
		if now, _ := stamp(path); now != was {
			return false
		}
	}
	return len(c.Stamps) > 0
}

func settingsName() string {
	return credcache.Digest(slices.Concat([]string{"clearance", xdg.Config()}, absolute(os.Getenv("KCM_CONFIG")))...)
}

func requestName(flags map[string]string) string {
	var parts []string
	for flag, value := range flags {
		parts = append(parts, flag+" "+value)
	}
	slices.Sort(parts)
	// These decide whose profile a request without one is taken for.
	for _, name := range []string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE"} {
		parts = append(parts, os.Getenv(name))
	}
	return credcache.Digest(slices.Concat([]string{settingsName(), xdg.Home(), xdg.State()}, parts, kubeconfigs())...)
}

// kubeconfigs returns the real files. A pin's path would do, but each switch has a new one.
func kubeconfigs() []string {
	var pin struct {
		Path  string   `json:"path"`
		Files []string `json:"files"`
	}
	list := os.Getenv("KUBECONFIG")
	if json.Unmarshal([]byte(os.Getenv("KCM_PIN")), &pin) == nil && pin.Path == list {
		return pin.Files
	}
	return absolute(list)
}

func absolute(list string) []string {
	paths := filepath.SplitList(list)
	for i, path := range paths {
		paths[i], _ = filepath.Abs(path) // without a working folder, no relative path can be read
	}
	return paths
}
