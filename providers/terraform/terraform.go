// Package terraform discovers clusters.
package terraform

import (
	"context"
	"errors"
	"io"

	"kcm/merge"
)

// A Provider discovers clusters.
type Provider struct {
	Dir, State                      string
	Stdin                           io.Reader
	Profile, RoleARN, Auth, Command string
}

// Validate reports options that are malformed.
func (p Provider) Validate() error { return nil }

// Discover is not implemented yet.
func (p Provider) Discover(context.Context, func(merge.Listing)) error { return errors.ErrUnsupported }
