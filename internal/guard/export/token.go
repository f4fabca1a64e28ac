package export

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/guard"
	"kcm/internal/guard/policy"
	"kcm/internal/kubeconfig"
	"kcm/internal/source"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// loginLimit is how long a credential plugin may take. A person may have to log in.
const loginLimit = 5 * time.Minute

// A Dialer connects to a context, and decides whether its plugin may ask the user.
type Dialer func(config *api.Config, context string) (*kubeapi.Client, error)

// EmbedTokens puts in each user of an export the short-lived credential that its
// plugin gives now. It returns when the first of them ends.
func EmbedTokens(
	ctx context.Context, out *api.Config, contexts []merge.Context,
	g *guard.Guard, caller policy.Caller, consent func([]merge.Context) error, dial Dialer,
) (time.Time, error) {
	for _, each := range contexts {
		if err := checkShortLived(out.AuthInfos[each.User]); err != nil {
			return time.Time{}, fmt.Errorf("context %q: %w", each.Name, err)
		}
	}
	limits, err := admit(contexts, g, caller, consent)
	if err != nil {
		return time.Time{}, err
	}
	var ends []time.Time
	users := map[string]*api.AuthInfo{}
	for i, each := range contexts {
		user, expires, err := shortLivedUser(ctx, dial, out, each.Name, limits[i])
		if err != nil {
			return time.Time{}, fmt.Errorf("context %q: %w", each.Name, err)
		}
		// A plugin that serves several clusters may give each another token.
		name := each.User
		if users[name] != nil {
			name = text.FirstFree(each.Name, func(name string) bool { return users[name] != nil || out.AuthInfos[name] != nil })
		}
		users[name], out.Contexts[each.Name].AuthInfo = user, name
		ends = append(ends, expires)
	}
	out.AuthInfos = users
	return slices.MinFunc(ends, time.Time.Compare), nil
}

// checkShortLived fails for a user that no short-lived token can stand in for.
func checkShortLived(user *api.AuthInfo) error {
	if kubeconfig.TunnelOf(user) != nil {
		return hint.With(errors.New("it is reached through a tunnel, which needs kcm"), "export it without --token")
	}
	if user == nil || !strings.HasPrefix(kubeconfig.Auth(user), "exec ") {
		return hint.With(errors.New("it has no credential plugin to ask for a token"),
			`make one with "kubectl create token", or export it without --token`)
	}
	// The time that these give says when to ask again. The credential outlives it.
	if command := source.TokenCommandOf(user); command != nil && !command.Expires {
		return hint.With(fmt.Errorf(`"kcm token %s" gives a stored credential, which may last for ever`, command.Name),
			`make a token with "kubectl create token"`)
	}
	return nil
}

// admit asks the guard, and the user if a context is protected. It returns
// for each context when its credential must end, or zero.
func admit(contexts []merge.Context, g *guard.Guard, caller policy.Caller, consent func([]merge.Context) error) ([]time.Time, error) {
	var (
		limits    []time.Time
		protected []merge.Context
	)
	for _, each := range contexts {
		d := policy.Decide(g.Situation(caller, each), policy.Action{Kind: policy.Credential})
		until := d.Unlock.Until
		if err := d.Err(); err != nil {
			return nil, hint.With(err, `run "kcm unlock %s" first; the token ends with the unlock`, text.Word(each.Name))
		}
		limits = append(limits, until)
		if g.Protects(each) && until.IsZero() {
			protected = append(protected, each)
		}
	}
	if len(protected) == 0 {
		return limits, nil
	}
	return limits, consent(protected)
}

// shortLivedUser runs a context's plugin, and returns its user with the answer in
// the plugin's place. Unless limit is zero, the answer must end by then.
func shortLivedUser(ctx context.Context, dial Dialer, config *api.Config, name string, limit time.Time) (*api.AuthInfo, time.Time, error) {
	client, err := dial(config, name)
	if err != nil {
		return nil, time.Time{}, err
	}
	client.Timeout = loginLimit
	ctx, cancel := context.WithTimeout(ctx, loginLimit)
	defer cancel()
	loggedIn, expires, err := client.LogIn(ctx)
	switch {
	case err != nil:
		return nil, expires, err
	case expires.IsZero():
		err = errors.New("its plugin does not say when the credential ends, so it may last for ever")
		return nil, expires, hint.With(err, `make a token with "kubectl create token"`)
	case expires.Before(time.Now()):
		return nil, expires, hint.With(errors.New("its plugin gave a credential that has expired"), "log in again")
	case !limit.IsZero() && expires.After(limit):
		err = fmt.Errorf("its token would last until %s, which is after the unlock ends", expires.Local().Format(time.DateTime))
		return nil, expires, hint.With(err, `unlock for longer with "kcm unlock %s --for DURATION"`, text.Word(name))
	}
	user := config.AuthInfos[config.Contexts[name].AuthInfo].DeepCopy()
	user.Exec, user.Token = nil, loggedIn.BearerToken
	user.ClientCertificateData, user.ClientKeyData = loggedIn.CertData, loggedIn.KeyData
	return user, expires, nil
}
