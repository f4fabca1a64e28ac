//go:build !linux && !darwin

package approval

import "context"

// askOnTerminal finds nobody, because a console cannot be opened from outside.
func askOnTerminal(context.Context, Question, Asker) (Answer, error) { return No, ErrNobody }
