package terminal

import (
	"time"

	"kcm/internal/aws/awsauth"
	"kcm/merge"
)

// loginWarning is how long before a login's end the prompt starts to count down.
const loginWarning = 30 * time.Minute

// loginLabel returns the prompt's warning that the login behind c ends, when that next changes,
// and the file that a new login changes. It parses no kubeconfig.
func loginLabel(c merge.Context) (label string, until time.Time, file string) {
	word, end := "certificate", c.CertExpiry
	if c.Provider == "eks" {
		login, found := awsauth.LoginOfIdentity(c.Identity)
		if !found || login.Renewable { // only Identity Center knows when such a login ends
			return "", time.Time{}, ""
		}
		word, end, file = "login", login.Expires, login.File
	} else if end.IsZero() {
		return "", time.Time{}, ""
	}
	switch left := time.Until(end); {
	case left <= 0:
		label = "[" + word + " ended]"
	case left <= loginWarning:
		label, until = "["+word+" "+TimeLeft(end)+"]", nextMinute(end)
	case left <= 7*24*time.Hour: // a deadline costs bash a subshell at each command
		until = end.Add(-loginWarning + time.Second)
	}
	return label, until, file
}
