// Package plugin discovers clusters.
package plugin

import (
	"context"
	"errors"
	"io"
	"time"

	"kcm/merge"
)

// A Provider discovers clusters.
type Provider struct {
	Name    string
	Args    []string
	Timeout time.Duration
	Stderr  io.Writer
}

// Validate reports options that are malformed.
func (p Provider) Validate() error { return nil }

// Discover is not implemented yet.
func (p Provider) Discover(context.Context, func(merge.Listing)) error { return errors.ErrUnsupported }
