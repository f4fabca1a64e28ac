// Package gke discovers clusters.
package gke

import (
	"context"
	"errors"

	"kcm/merge"
)

// A Provider discovers clusters.
type Provider struct {
	Projects                             []string
	AllProjects, DNSEndpoint, InternalIP bool
}

// Validate reports options that are malformed.
func (p Provider) Validate() error { return nil }

// Discover is not implemented yet.
func (p Provider) Discover(context.Context, func(merge.Listing)) error { return errors.ErrUnsupported }
