// Package vault lists the kubeconfigs in a key-value engine of Vault or OpenBao. An
// entry holds the server and its authority, and runs "kcm token vault" for the
// credential, which is never written down. A scope is one path, with all below it.
package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"kcm/internal/cluster/contexts"
	"kcm/internal/cluster/rest"
	"kcm/internal/cluster/vaultapi"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// maxDepth ends a walk through folders that never do.
const maxDepth = 32

// A Provider lists the contexts of the kubeconfigs under some paths.
type Provider struct {
	// Address is the server's URL. Namespace is Vault's own, not that of Kubernetes.
	// CACert is a file or a folder of certificate authorities. Each defaults to the
	// variable that the vault and bao commands read.
	Address, Namespace, CACert string
	// Paths begin with the mount, as for "vault kv list". Each is a folder or a secret.
	Paths []string
	// Field holds the kubeconfig in a secret. The default is "kubeconfig" or "config".
	Field string
	// Command is the path of kcm in exec blocks.
	Command string
	// Known are the contexts of the kubeconfig that is being synced.
	Known []merge.Context
	// MayBeMistyped makes a path that holds nothing a failure, unless some of Known
	// came from it. Vault has no empty folders, so nothing else tells the two apart.
	MayBeMistyped bool
}

// Validate reports options that are malformed.
func (p *Provider) Validate() error {
	const remedy = `give the mount and a folder in it, as in "kcm sync vault secret/clusters"`
	if len(p.Paths) == 0 {
		return hint.With(errors.New("no path to sync"), remedy)
	}
	for _, given := range p.Paths {
		if trimmed := strings.Trim(given, "/"); trimmed == "" || path.Clean("/"+trimmed) != "/"+trimmed {
			return hint.With(fmt.Errorf("%q is not a path in Vault", given), remedy)
		}
	}
	return nil
}

// Discover implements [kcm/providers.Provider].
func (p *Provider) Discover(ctx context.Context, found func(merge.Listing)) error {
	if err := p.Validate(); err != nil {
		return err
	}
	server, err := vaultapi.Server{Address: p.Address, Namespace: p.Namespace, CACert: p.CACert}.WithDefaults()
	if err != nil {
		return err
	}
	done := map[string]bool{}
	for _, root := range p.Paths {
		if root = strings.Trim(root, "/"); done[root] {
			continue
		}
		done[root] = true
		w := &walk{Provider: p, server: server, root: root}
		l := w.run(ctx)
		if err := ctx.Err(); err != nil {
			return err
		}
		found(l)
	}
	return nil
}

// A walk lists one path.
type walk struct {
	*Provider
	server vaultapi.Server
	root   string
	engine *vaultapi.Engine

	pending sync.WaitGroup
	mu      sync.Mutex
	listing merge.Listing
}

func (w *walk) run(ctx context.Context) merge.Listing {
	l := &w.listing
	l.Provider, l.Scope = "vault", w.server.Place()+"/"+w.root
	if w.engine, l.Err = w.server.Open(ctx, w.root); l.Err != nil {
		return *l
	}
	defer w.engine.Close()
	keys, unlisted := w.engine.List(ctx, w.root)
	l.Complete = unlisted == nil

	// A secret and a folder can have one name, and a policy can allow either alone.
	if w.root+"/" != w.engine.Mount {
		content, err := w.engine.Read(ctx, w.root)
		denied := rest.Refusal(err).Status == http.StatusForbidden
		if !denied || len(keys) == 0 || len(w.knownIn(w.root)) > 0 {
			w.add(w.root, content, err)
		}
		if content != nil && rest.Refusal(unlisted).Status == http.StatusForbidden {
			unlisted = nil
		}
	}
	if unlisted != nil {
		return merge.Listing{Provider: l.Provider, Scope: l.Scope, Err: unlisted}
	}
	w.visit(ctx, w.root, keys, 0)
	w.pending.Wait()

	if len(l.Clusters)+len(l.Skipped) == 0 {
		if w.MayBeMistyped && !slices.ContainsFunc(w.Known, w.isBelowRoot) {
			return merge.Listing{Provider: l.Provider, Scope: l.Scope, Err: w.errNoSecret()}
		}
		l.Warning = w.errNoSecret().Error()
	}
	slices.SortFunc(l.Clusters, func(a, b merge.Cluster) int { return strings.Compare(a.ID, b.ID) })
	slices.SortFunc(l.Skipped, func(a, b merge.Skip) int { return strings.Compare(a.ID, b.ID) })
	return *l
}

func (w *walk) isBelowRoot(c merge.Context) bool {
	return strings.HasPrefix(c.ID, w.id(w.root)+"/") || strings.HasPrefix(c.ID, w.id(w.root)+"#")
}

func (w *walk) errNoSecret() error {
	err := fmt.Errorf("there is no secret at %s", w.root)
	if below, found := strings.CutPrefix(w.root, w.engine.Mount+"data/"); found && w.engine.Versioned {
		return hint.With(err, `leave out "data/", as for "vault kv list": %s`, w.engine.Mount+below)
	}
	return hint.With(err, `check the path with "vault kv list %s"`, w.engine.Mount)
}

// visit starts on each key of a folder. The client limits how many run at once.
func (w *walk) visit(ctx context.Context, folder string, keys []string, depth int) {
	for _, key := range keys {
		name, isFolder := strings.CutSuffix(key, "/")
		child := folder + "/" + name
		w.pending.Go(func() {
			if !isFolder {
				content, err := w.engine.Read(ctx, child)
				w.add(child, content, err)
				return
			}
			keys, err := w.engine.List(ctx, child)
			if err == nil && depth == maxDepth {
				err = hint.With(errors.New("its folders are nested too deeply"), "name a path further down")
			}
			if err != nil {
				w.add(child+"/", nil, err)
				return
			}
			w.visit(ctx, child, keys, depth+1)
		})
	}
}

func (w *walk) id(secret string) string { return w.server.ID(secret) }

// knownIn returns the IDs of the contexts that earlier syncs took from a secret.
func (w *walk) knownIn(secret string) []string {
	var ids []string
	for _, c := range w.Known {
		if strings.HasPrefix(c.ID, w.id(secret)+"#") {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// add puts into the listing a secret's contexts, or why there are none.
func (w *walk) add(secret string, content vaultapi.Fields, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && content != nil {
		err = w.addContexts(secret, content)
	}
	if err != nil {
		// Nothing says which contexts it holds, so any of them may still exist.
		w.listing.Skipped = append(w.listing.Skipped, merge.Skip{ID: w.id(secret), Name: secret, Err: err})
		w.listing.Complete = false
	}
}

func (w *walk) addContexts(secret string, content vaultapi.Fields) error {
	l := &w.listing
	field := w.Field
	if field == "" && content["kubeconfig"] == nil && content["config"] != nil {
		field = "config"
	}
	if field = cmp.Or(field, "kubeconfig"); content[field] == nil {
		reason := fmt.Sprintf("it has no field %q; name another with --field", field)
		l.Skipped = append(l.Skipped, merge.Skip{ID: w.id(secret), Name: secret, Reason: reason})
		l.Present = append(l.Present, w.knownIn(secret)...)
		return nil
	}
	parts, err := vaultapi.Parse(secret, content[field])
	if err != nil {
		return err
	}
	for _, context := range slices.Sorted(maps.Keys(parts)) {
		id := w.id(secret) + "#" + context
		entry, err := contexts.Entry(parts[context], context)
		if err == nil {
			reference := vaultapi.Reference{Server: w.server, Path: secret, Field: field, Context: context, Cluster: entry.Cluster.Server}
			err = withoutCredential(&entry, contexts.Exec(w.Command, reference.Args()))
		}
		if err != nil {
			l.Skipped = append(l.Skipped, merge.Skip{ID: id, Name: secret, Err: err})
			continue
		}
		entry.ID, entry.Name = id, nameOf(secret, context, len(parts))
		entry.Facts = map[string]string{"cluster": path.Base(secret)}
		l.Clusters = append(l.Clusters, entry)
	}
	return nil
}

// nameOf reads a secret's path backwards, and puts the context first if there are
// several: secret/clusters/prod gives prod.clusters.secret.
func nameOf(secret, context string, contexts int) string {
	steps := strings.Split(secret, "/")
	if contexts > 1 {
		steps = append(steps, context)
	}
	slices.Reverse(steps)
	return strings.Join(steps, ".")
}
