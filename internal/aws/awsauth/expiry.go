package awsauth

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/credcache"
	"kcm/internal/aws/eksentry"
	"kcm/internal/host/stamp"
)

// A LoginState is what this machine's files say about an Identity Center login.
type LoginState struct {
	// Name is the session's name, or the start URL if it has none.
	Name string
	// Expires is when the saved token ends. It is zero if none is saved.
	Expires time.Time
	// Renewable means that kcm will try to refresh the token then. Only Identity
	// Center knows for how long that will work.
	Renewable bool
	// Command is the command line that logs in again.
	Command string
	// File is where the token is saved.
	File string
}

// Expired reports whether a person has to log in before the login works.
func (l LoginState) Expired() bool { return !l.Renewable && !time.Now().Before(l.Expires) }

// SessionLogin returns the state of the login of an [sso-session]. It makes no call.
func SessionLogin(name string) LoginState { return (&Session{Name: name}).state("") }

// LoginOf returns the state of the login behind a kubeconfig's user entry. It is
// false if the entry does not rest on Identity Center, or if the files do not
// tell. It makes no call and runs no program.
func LoginOf(_ context.Context, user *api.AuthInfo) (LoginState, bool) {
	signer, ok := eksentry.SignerOf(user)
	if !ok {
		return LoginState{}, false
	}
	return loginOfSigner(signer)
}

// LoginOfIdentity is [LoginOf] for the identity in a context's mark, which the index has at hand.
func LoginOfIdentity(identity string) (LoginState, bool) {
	var signer eksentry.Access
	for part := range strings.SplitSeq(identity, ",") {
		switch key, value, _ := strings.Cut(part, "="); key {
		case "sso":
			signer.SSOSession = value[:max(strings.LastIndex(value, "/"), 0)]
		case "profile":
			signer.Profile = value
		}
	}
	return loginOfSigner(signer)
}

func loginOfSigner(signer eksentry.Access) (LoginState, bool) {
	behind, ok := loginBehind(eksentry.Signing{Access: signer})
	if !ok {
		return LoginState{}, false
	}
	return behind.session.state(signer.ConfigFile), true
}

// An entryLogin is the login behind a user entry, and the account in which the entry signs.
type entryLogin struct {
	session *Session
	account string
}

func loginBehind(signer eksentry.Signing) (entryLogin, bool) {
	assumedIn := eksentry.RoleAccount(signer.RoleARN)
	if signer.SSOSession != "" {
		return entryLogin{&Session{Name: signer.SSOSession}, cmp.Or(assumedIn, signer.Account)}, true
	}
	if signer.Profile == "" && os.Getenv("AWS_ACCESS_KEY_ID") != "" {
		return entryLogin{}, false
	}
	configFile, credentialsFile := Files()
	catalogue, err := readCatalogue(cmp.Or(signer.ConfigFile, configFile), cmp.Or(signer.CredentialsFile, credentialsFile))
	if err != nil {
		return entryLogin{}, false
	}
	named := cmp.Or(signer.Profile, eksentry.AmbientProfile(), "default")
	profile := catalogue.origin(named)
	keys := catalogue.profiles[profile]
	session := &Session{Name: keys["sso_session"], StartURL: keys["sso_start_url"], profile: profile}
	account := cmp.Or(assumedIn, eksentry.RoleAccount(catalogue.profiles[named]["role_arn"]), keys["sso_account_id"])
	return entryLogin{session, account}, keys.has("sso_account_id") && session.Name+session.StartURL != ""
}

// NeededLogins returns the logins behind these user entries that only a person can
// renew. It finds that out by refreshing those whose token has lapsed.
func (l *Loader) NeededLogins(ctx context.Context, users []*api.AuthInfo) []*LoginNeeded {
	configFile, _ := Files()
	var all []*LoginNeeded
	tried := map[string]bool{}
	for _, user := range users {
		signer, _ := eksentry.SignerOf(user)
		state, ok := LoginOf(ctx, user)
		// In another config file, the same name may stand for another portal.
		if !ok || tried[state.Name] || time.Now().Before(state.Expires) || cmp.Or(signer.ConfigFile, configFile) != configFile {
			continue
		}
		tried[state.Name] = true
		var session *Session
		var err error
		if signer.SSOSession != "" {
			session, err = l.Session(ctx, signer.SSOSession)
		} else {
			session, err = l.SessionOf(ctx, signer.Profile)
		}
		if err == nil {
			_, err = session.accessToken(ctx)
		}
		// Any other fault is for the command that uses the entry to report.
		if needed, ok := errors.AsType[*LoginNeeded](err); ok {
			all = append(all, needed)
		}
	}
	return all
}

// state reads the saved token. configFile is empty for the usual one.
func (s *Session) state(configFile string) LoginState {
	state := LoginState{Name: cmp.Or(s.Name, s.StartURL), Command: s.loginCommand(configFile), File: s.tokenFile()}
	t, err := s.readToken()
	if err != nil || t.AccessToken == "" {
		return state
	}
	_, refused := credcache.Load[bool](t.refusalName())
	registered := t.RegistrationExpiresAt == "" || time.Now().Before(parseTimestamp(t.RegistrationExpiresAt))
	state.Expires = parseTimestamp(t.ExpiresAt)
	state.Renewable = t.RefreshToken != "" && registered && !refused
	return state
}

// refusalName is where the cache notes that Identity Center refused to refresh t.
func (t ssoToken) refusalName() string { return stamp.Digest("refused", t.RefreshToken) }
