package doctor

import (
	"context"
	"fmt"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/eksentry"
	"kcm/internal/settings"
	"kcm/internal/text"
)

// Login is the check for an Identity Center login that has expired or was never made.
const Login Check = "login"

// checkLogins reports each login once, however many users rest on it.
func (e *exam) checkLogins(v *view) {
	type lapse struct {
		place
		awsauth.LoginState
		users int
	}
	var lapses []*lapse
	byCommand := map[string]*lapse{}
	// Reading a login takes the AWS files, which hundreds of users have in common.
	states := map[[3]string]*awsauth.LoginState{}
	for _, user := range sorted(v.users) {
		signer, ok := eksentry.SignerOf(user.value)
		if !ok {
			continue
		}
		key := [3]string{signer.SSOSession, signer.Profile, signer.ConfigFile}
		if _, read := states[key]; !read {
			states[key] = nil
			if state, ok := awsauth.LoginOf(context.Background(), user.value); ok {
				states[key] = &state
			}
		}
		state := states[key]
		if state == nil || !state.Expired() {
			continue
		}
		if byCommand[state.Command] == nil {
			byCommand[state.Command] = &lapse{place: user.warning(), LoginState: *state}
			lapses = append(lapses, byCommand[state.Command])
		}
		byCommand[state.Command].users++
	}
	for _, l := range lapses {
		e.addLapse(l.place, l.LoginState, "it signs for "+text.Count(l.users, "user"))
	}
	if len(v.users) == 0 {
		e.checkSourceLogins()
	}
}

// checkSourceLogins reports the logins that a first sync of the saved sources will need.
func (e *exam) checkSourceLogins() {
	all, err := settings.Load()
	if err != nil {
		return // the command reports it
	}
	seen := map[string]bool{"": true}
	for _, name := range all.Sources.Names() {
		var session string
		source := all.Sources[name]
		if source.Paused || source.Options.Get("ssoSession", &session) != nil || seen[session] {
			continue
		}
		seen[session] = true
		if state := awsauth.SessionLogin(session); state.Expired() {
			e.addLapse(place{all.FileOf(name), 0, Warning}, state, fmt.Sprintf("source %q needs it", name))
		}
	}
}

func (e *exam) addLapse(at place, state awsauth.LoginState, consequence string) {
	fact := "has expired"
	if state.Expires.IsZero() {
		fact = "has not been made, or was ended"
	}
	e.add(at, Login, fmt.Sprintf(`run "%s"`, state.Command), "the Identity Center login %q %s; %s", state.Name, fact, consequence)
}
