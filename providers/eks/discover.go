package eks

import (
	"context"
	"errors"

	"kcm/merge"
)

// Discover implements [kcm/providers.Provider].
func (p *Provider) Discover(context.Context, func(merge.Listing)) error {
	return errors.ErrUnsupported
}
