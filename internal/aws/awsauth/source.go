package awsauth

import (
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"kcm/internal/aws/credcache"
	"kcm/internal/host/stamp"
	"kcm/internal/host/trace"
)

// Credentials from disk are used while they have this long to live.
const leastLife = 2 * time.Minute

// A source is one link in a chain of credentials.
type source struct {
	// name is a digest of the settings that lead to these credentials, and label
	// says in words whose they are.
	name, label string
	fetch       func(context.Context) (aws.Credentials, error)
	// keep stores the credentials on disk.
	keep bool
	// parent gives the credentials that fetch signs with.
	parent *source
	// account is set for a role, and session for one of Identity Center.
	account string
	session *Session

	// The rest describes the first link. Other content in files may mean another
	// identity, and renew brings them up to date. Who an opaque source is can only
	// be learnt by fetching it.
	files  []string
	renew  func(context.Context) error
	opaque bool

	mu    sync.Mutex
	value aws.Credentials
	err   error
}

// A sourceError is already explained, whatever the SDK wraps around it.
type sourceError struct{ error }

// RetryableError tells the SDK that another attempt would end the same way.
func (sourceError) RetryableError() bool { return false }

func (e sourceError) Unwrap() error { return e.error }

// share returns the loader's one source of s's name.
func (l *Loader) share(s *source) *source {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sources == nil {
		l.sources = map[string]*source{}
	}
	if l.sources[s.name] == nil {
		l.sources[s.name] = s
	}
	return l.sources[s.name]
}

func (s *source) root() *source {
	for s.parent != nil {
		s = s.parent
	}
	return s
}

// Retrieve implements [aws.CredentialsProvider].
func (s *source) Retrieve(ctx context.Context) (aws.Credentials, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil || s.value.HasKeys() && !s.value.Expired() {
		return s.value, s.err
	}
	fetch := s.fetch
	if s.keep {
		fetch = s.throughDisk
	}
	value, err := fetch(ctx)
	if err == nil && !value.HasKeys() {
		err = ErrNotAWS
	}
	if err != nil {
		s.err = sourceError{err}
		return aws.Credentials{}, s.err
	}
	s.value = value
	return value, nil
}

type kept struct {
	Stamp       string          `json:"stamp"`
	Credentials aws.Credentials `json:"credentials"`
}

func (s *source) throughDisk(ctx context.Context) (aws.Credentials, error) {
	root := s.root()
	var origin aws.Credentials
	var err error
	if root.opaque {
		if origin, err = root.Retrieve(ctx); err != nil {
			return aws.Credentials{}, err
		}
	}
	stamp := func() string {
		return stamp.Digest(stamp.Content(root.files...), origin.AccessKeyID, origin.SecretAccessKey)
	}
	load := func() (aws.Credentials, bool) {
		k, ok := credcache.Load[kept](s.name)
		return k.Credentials, ok && k.Stamp == stamp() && k.Credentials.HasKeys() && time.Until(k.Credentials.Expires) > leastLife
	}
	if value, ok := load(); ok {
		trace.Printf(ctx, "%s: a saved session is valid until %s", s.label, timestamp(value.Expires))
		return value, nil
	}
	release, err := credcache.Lock(ctx, s.name)
	if err != nil {
		return aws.Credentials{}, err
	}
	defer release()
	if value, ok := load(); ok {
		return value, nil
	}
	if root.renew != nil {
		if err := root.renew(ctx); err != nil {
			return aws.Credentials{}, err
		}
	}
	// Taken first, so that a file that changes meanwhile spoils the entry.
	k := kept{Stamp: stamp()}
	if k.Credentials, err = s.fetch(ctx); err == nil && k.Credentials.CanExpire {
		credcache.Store(s.name, k)
	}
	return k.Credentials, err
}
