package awsauth

import (
	"context"
	"time"

	"kcm/internal/aws/credcache"
	"kcm/internal/host/stamp"
)

const (
	// A refusal to log in stands for declinedFor, because kubectl runs a failing
	// plugin several times over.
	declinedFor = 10 * time.Second
	// A caller says that it is waiting after quietWait.
	quietWait = time.Second
)

// LoginNeeded is the error for a login that only a person can renew.
type LoginNeeded struct {
	Session *Session

	// state is a phrase such as "has expired".
	state string
	// stamp is a digest of the saved login that did not work.
	stamp string
}

func (e *LoginNeeded) Error() string { return e.Session.label() + " " + e.state }

// Resolve lets one of all the processes that need the login run offer, which asks
// the person and reports whether they logged in. The others call waiting, and
// share the outcome. Resolve reports whether there is a new login.
func (e *LoginNeeded) Resolve(ctx context.Context, waiting func(), offer func() (bool, error)) (bool, error) {
	name := stamp.Digest("login-offer", e.Session.tokenFile())
	arrived := time.Now()
	notice := time.AfterFunc(quietWait, waiting)
	release, err := credcache.Lock(ctx, name)
	notice.Stop()
	if err != nil {
		return false, ctx.Err() // Otherwise nobody answered the other offer.
	}
	defer release()
	if stamp.Content(e.Session.tokenFile()) != e.stamp {
		return true, nil
	}
	declined, ok := credcache.Load[time.Time](name)
	if ok && declined.After(arrived.Add(-declinedFor)) && declined.Before(time.Now()) {
		return false, nil
	}
	loggedIn, err := offer()
	if !loggedIn {
		credcache.Store(name, time.Now())
	}
	return loggedIn, err
}
