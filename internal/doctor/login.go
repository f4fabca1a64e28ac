package doctor

import (
	"context"
	"fmt"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/eksentry"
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
		fact := "has expired"
		if l.Expires.IsZero() {
			fact = "has not been made, or was ended"
		}
		e.add(l.place, Login, fmt.Sprintf(`run "%s"`, l.Command),
			"the Identity Center login %q %s; it signs for %s", l.Name, fact, text.Count(l.users, "user"))
	}
}
