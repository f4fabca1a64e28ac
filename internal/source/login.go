package source

import (
	"errors"

	"kcm/internal/aws/awsauth"
)

// logInAgain offers each login that the jobs lacked, once. It returns the jobs that
// have a new one, ready to be run again.
func logInAgain(jobs []*Job, offer func(*awsauth.LoginNeeded) bool) []*Job {
	var again []*Job
	made := map[[2]string]bool{}
	for _, j := range jobs {
		failures := []error{j.Err}
		for _, l := range j.Listings {
			failures = append(failures, l.Err)
		}
		renewed := false
		for _, err := range failures {
			needed, ok := errors.AsType[*awsauth.LoginNeeded](err)
			if !ok {
				continue
			}
			login := [2]string{needed.Session.Name, needed.Session.StartURL}
			if _, offered := made[login]; !offered {
				made[login] = offer(needed)
			}
			renewed = renewed || made[login]
		}
		if renewed {
			j.Listings, j.Err = nil, nil
			again = append(again, j)
		}
	}
	return again
}
