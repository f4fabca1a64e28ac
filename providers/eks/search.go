package eks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"kcm/internal/aws/awsauth"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// search lists every region of an account. With several targets, each cluster is
// found through the first that may see it.
func (r *run) search(ctx context.Context, targets ...target) {
	t := targets[0]
	if _, err := t.id.Credentials(ctx); awsauth.Denied(err) && len(targets) > 1 {
		r.search(ctx, targets[1:]...)
		return
	} else if err != nil {
		r.report(merge.Listing{Scope: t.account, Err: err})
		return
	}
	for i, t := range targets {
		targets[i].access.SameAs = r.catalogue.SameAs(t.access, t.account)
		targets[i].client = eks.NewFromConfig(t.id.Config)
	}
	begun, wait := r.headStart(ctx, targets)
	defer wait()
	regions, err := r.regions(ctx, targets[0])
	if err != nil {
		r.report(merge.Listing{Scope: t.account, Err: err})
		return
	}

	var mu sync.Mutex
	var closed []merge.Listing
	open := false
	each(regions, len(regions), func(_ int, in region) {
		var l merge.Listing
		if result, ok := begun[in.name]; ok {
			l = result()
		} else {
			l = r.listThrough(ctx, targets, in)
		}
		refused := awsauth.Denied(l.Err) || awsauth.Unrecognised(l.Err)
		switch {
		case l.Err == nil:
		case errors.Is(l.Err, errSilent):
			r.watch.missed(l.Scope, in)
			return
		case in.guessed && awsauth.Unrecognised(l.Err):
			return
		case in.guessed && !refused:
			r.report(merge.Listing{Scope: l.Scope, Warning: "this region was not searched, and may not be enabled: " + l.Err.Error()})
			return
		default:
			l.Denied, l.Err = refused && !in.named, r.explain(t, in, l.Err)
		}
		held := l.Denied && len(l.Clusters) == 0
		mu.Lock()
		if open = open || !held; held {
			closed = append(closed, l)
		}
		mu.Unlock()
		// A scope that lacks the named clusters has nothing to say.
		if !held && (l.Complete || l.Err != nil || len(l.Clusters)+len(l.Skipped) > 0) {
			r.report(l)
		}
	})

	if !open && !t.walked && len(closed) > 0 {
		first := slices.MinFunc(closed, func(a, b merge.Listing) int { return strings.Compare(a.Scope, b.Scope) })
		closed = []merge.Listing{{Scope: t.account, Err: fmt.Errorf("every region refused (%d tried): %w", len(closed), first.Err)}}
	}
	for _, l := range closed {
		r.report(l)
	}
}

// explain says who failed, where a scope can be listed by several identities.
func (r *run) explain(t target, in region, err error) error {
	switch {
	case awsauth.Unrecognised(err):
		err = hint.With(fmt.Errorf("the region is not enabled for this account: %w", err),
			"enable %s in the account's settings, or leave it out", in.name)
	case awsauth.Denied(err) && r.SSOSession+r.OrgRole != "":
		err = hint.With(err, "allow eks:ListClusters and eks:DescribeCluster there, or narrow the sync with --account, --role or --region")
	case awsauth.Denied(err):
		err = hint.With(err, "allow eks:ListClusters and eks:DescribeCluster there; --name without --prune needs only the second")
	}
	switch {
	case t.access.SSORole != "":
		return fmt.Errorf("role %s: %w", text.Safe(t.access.SSORole), err)
	case t.access.Profile != "":
		return fmt.Errorf("profile %q: %w", t.access.Profile, err)
	}
	return err
}

// headStart lets the run's first search list the regions that no account can turn
// off while it is still asking for the others. Every other search waits for the
// first answer of a region, and so finds it there already.
func (r *run) headStart(ctx context.Context, targets []target) (begun map[string]func() merge.Listing, wait func()) {
	var lists sync.WaitGroup
	if len(r.Regions)+len(r.Names) > 0 || targets[0].usesFIPS() || r.started.Swap(true) {
		return nil, lists.Wait
	}
	begun = map[string]func() merge.Listing{}
	for _, name := range awsauth.PartitionOf(targets[0].id.Config.Region).Regions {
		if !r.excludes(name) && !r.watch.wasSilent(name) {
			result := sync.OnceValue(func() merge.Listing { return r.listThrough(ctx, targets, region{name: name}) })
			begun[name] = result
			lists.Go(func() { result() })
		}
	}
	return begun, lists.Wait
}
