// Package warm keeps EKS tokens on disk, and wraps them for kubectl.
//
// A token is kept with a digest of everything that decided who signed it: the
// request, the AWS variables and the content of the AWS files. While none of that
// changes, it is served without the AWS SDK, which this package must not import.
package warm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kcm/internal/aws/credcache"
	"kcm/internal/aws/follow"
	"kcm/internal/host/stamp"
	"kcm/internal/host/xdg"
)

const (
	// Life is the longest that a token is said to last. EKS accepts one for 15 minutes.
	Life = 14 * time.Minute
	// leastLife is what a token from disk must have left. Some clients never ask again.
	leastLife = 5 * time.Minute
)

// A Token is a bearer token for one cluster.
type Token struct {
	Value   string    `json:"value"`
	Expires time.Time `json:"expires"`
}

// Flags are a request, as the flags of "kcm token eks" with their values.
type Flags map[string]string

// ReadRole is the key in [Flags] that keeps a read role's token apart. No command line has it.
const ReadRole = "read role"

// An Entry is a token and the files that it rests on.
type Entry struct {
	Token Token       `json:"token"`
	Files stamp.Files `json:"files"`
}

// Store keeps e as the answer to a request, if it can.
func Store(f Flags, e Entry) { credcache.Store(f.digest(), e) }

// Load returns the token for a request, if there is one that still holds.
func Load(f Flags) (Token, bool) {
	e, ok := credcache.Load[Entry](f.digest())
	// Too long a life means that the clock was set back.
	if left := time.Until(e.Token.Expires); !ok || left <= leastLife || left > Life || e.Token.Value == "" {
		return Token{}, false
	}
	return e.Token, e.Files.Unchanged()
}

func (f Flags) digest() string {
	host, _ := os.Hostname() // Machines with different roles may share a home folder.
	parts := []string{"token", "host " + host, "home " + xdg.Home()}
	for flag, value := range f {
		parts = append(parts, flag+" "+value)
	}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if !strings.HasPrefix(name, "AWS_") {
			continue
		}
		if strings.HasSuffix(name, "_FILE") || strings.HasSuffix(name, "_DIRECTORY") {
			value, _ = filepath.Abs(xdg.Expand(value))
		}
		parts = append(parts, name+"="+value)
	}
	if follow.KeysHidden() {
		parts = append(parts, "hidden keys")
	}
	slices.Sort(parts)
	return stamp.Digest(parts...)
}
