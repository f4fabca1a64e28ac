package keeper

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard/gate"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
	"kcm/merge"
)

// An edit is what a tool has saved in a pin, with the content that it started from.
type edit struct {
	data      []byte
	time      time.Time
	base, now *api.Config
	// replaced says that the tool started from no content that kcm knows. base is then empty.
	replaced bool
	// sameEntries says that only the current context and namespaces differ. base and now
	// then hold no more than the contexts concerned.
	sameEntries bool
}

// The kubeconfigs from which nothing can be carried.
var (
	errCutShort   = errors.New("another tool left this terminal's kubeconfig cut short")
	errUnreadable = errors.New("another tool left this terminal's kubeconfig unreadable")
)

// readEdit works out what came back in data, which is p's kubeconfig.
func readEdit(p *pin.Pin, data []byte) (*edit, error) {
	carried, _ := kubeconfig.Read(carriedPath(p)) // there is seldom one
	if findEndID(carried) != findEndID(data) {
		carried = nil
	}
	if e := readSwitch(p, data); e != nil && carried == nil {
		return e, nil
	}
	now, err := parse(p, data)
	if err != nil {
		return nil, errUnreadable
	}
	first, last := startID(now), takeEndID(now)
	finished := last != "" && (bytes.Contains(data, []byte(strings.TrimSpace(lastLine))) || bytes.Contains(data, []byte(`"kind"`)))
	c, known := contentOf(p, cmp.Or(last, first))
	e := &edit{data: data, now: now, base: api.NewConfig(), replaced: true}
	if t := textFor(p, c); known && first != "" && t.sum != "" {
		base := carried
		if base == nil || last == "" {
			base = bytes.Join(pieces(p, c, t), nil)
		}
		if e.base, err = parse(p, base); err != nil {
			return nil, err
		}
		takeEndID(e.base)
		e.replaced = false
		// Without a second ID, only the last user shows that the file goes on to its end.
		if names := sortedKeys(e.base.AuthInfos); c.IDOnce {
			finished = len(names) == 0 || now.AuthInfos[names[len(names)-1]] != nil
		}
	}
	// kubectl writes the extensions after the contexts, so an earlier cut leaves no ID and no user.
	if first != "" && !finished || first == "" && len(now.AuthInfos) == 0 && len(p.Contents) > 0 {
		return nil, errCutShort
	}
	return e, nil
}

func contentOf(p *pin.Pin, id string) (pin.Content, bool) {
	i := slices.IndexFunc(p.Contents, func(c pin.Content) bool { return c.ID == id })
	if i < 0 {
		return pin.Content{}, false
	}
	return p.Contents[i], true
}

func parse(p *pin.Pin, data []byte) (*api.Config, error) {
	if config, err := merge.Load(merge.File{Path: p.Path, Data: data}); err == nil {
		return config, nil
	}
	// The AWS CLI drops the quotes from a name such as "yes".
	mended, _ := kubeconfig.Mend(data)
	return merge.Load(merge.File{Path: p.Path, Data: mended})
}

// Peek returns p's kubeconfig as another tool has left it, or nil if there is no edit that can be read.
func Peek(p *pin.Pin) *api.Config {
	if isDeadEnd(p.Path) {
		return &api.Config{CurrentContext: pin.NoContext}
	} else if !p.Edited() {
		return nil
	}
	data, err := kubeconfig.Read(p.Path)
	if err != nil || isTombstone(data) && p.Context == "" {
		return nil
	}
	config, err := parse(p, data)
	if err != nil {
		return nil
	}
	takeEndID(config)
	return config
}

// readSwitch returns the edit if kubectl has changed only the current context or
// namespaces, and else nil. That is the usual edit, and comparing lines spares it a parse.
func readSwitch(p *pin.Pin, data []byte) *edit {
	c, known := contentOf(p, findEndID(data))
	t := textFor(p, c)
	if !known || t.sum == "" {
		return nil
	}
	was, now := outlineOf(bytes.Join(pieces(p, c, t), nil)), outlineOf(data)
	names := t.names("context")
	if !maps.EqualFunc(was.lists, now.lists, bytes.Equal) || len(now.namespaces) != len(names) {
		return nil
	}
	frame, err := parse(p, now.frame)
	if err != nil || startID(frame) == "" || len(frame.Contexts)+len(frame.Clusters)+len(frame.AuthInfos) > 0 {
		return nil
	}
	changed := map[string]string{}
	for i, name := range names {
		if namespace := now.namespaces[i]; namespace != was.namespaces[i] {
			if changed[name] = namespace; merge.CheckNamespace(namespace) != nil {
				return nil
			}
		}
	}
	few := t.only(pin.Scope{Contexts: append(sortedKeys(changed), frame.CurrentContext)})
	base, err := entries(bytes.Join(few.withNamespaces(c.Namespaces), nil)).parse()
	if err != nil {
		return nil
	}
	e := &edit{data: data, base: base, now: base.DeepCopy(), sameEntries: true}
	e.base.CurrentContext, e.now.CurrentContext = cmp.Or(c.Context, pin.NoContext), frame.CurrentContext
	for name, namespace := range changed {
		e.now.Contexts[name].Namespace = namespace
	}
	return e
}

// An outline is a kubeconfig in clientcmd's layout, taken apart by its lines.
type outline struct {
	// lists has the lines of the three lists, but for comments and namespaces.
	lists      map[string][]byte
	namespaces []string
	// frame is all the rest.
	frame []byte
}

func outlineOf(data []byte) outline {
	o, key := outline{lists: map[string][]byte{"contexts": nil, "clusters": nil, "users": nil}}, ""
	for line := range bytes.Lines(data) {
		if line[0] >= 'a' && line[0] <= 'z' {
			key, _, _ = strings.Cut(string(line), ":")
			o.frame = append(o.frame, line...)
			continue
		}
		list, isList := o.lists[key]
		namespace, isNamespace := bytes.CutPrefix(line, []byte(namespaceKey))
		switch {
		case line[0] == '#':
		case !isList:
			o.frame = append(o.frame, line...)
		case key == "contexts" && isNamespace && len(o.namespaces) > 0:
			o.namespaces[len(o.namespaces)-1] = string(bytes.Trim(namespace, "\"\n"))
		default:
			if o.lists[key] = append(list, line...); key == "contexts" && line[0] == '-' {
				o.namespaces = append(o.namespaces, "")
			}
		}
	}
	return o
}

// additions returns the entries that the tool has added or changed, with what their
// contexts need. It has none of the gate's, so "kcm import" takes it.
func (e *edit) additions() *api.Config {
	added := api.NewConfig()
	for name, c := range e.now.Clusters {
		if !clusters.same(c, e.base.Clusters[name]) && !gate.IsAddress(c.Server) {
			added.Clusters[name] = c
		}
	}
	for name, u := range e.now.AuthInfos {
		if !users.same(u, e.base.AuthInfos[name]) {
			if added.AuthInfos[name] = u.DeepCopy(); gate.IsUser(u) {
				added.AuthInfos[name].Exec = nil
			}
		}
	}
	for name, c := range e.now.Contexts {
		was, cluster, user := e.base.Contexts[cmp.Or(e.renamedFrom(name, c), name)], e.now.Clusters[c.Cluster], e.now.AuthInfos[c.AuthInfo]
		if was != nil && was.Cluster == c.Cluster && was.AuthInfo == c.AuthInfo && added.Clusters[c.Cluster] == nil && added.AuthInfos[c.AuthInfo] == nil {
			continue
		}
		if added.Contexts[name] = c; cluster != nil && !gate.IsAddress(cluster.Server) {
			added.Clusters[c.Cluster] = cluster
		}
		if user != nil && !gate.IsUser(user) {
			added.AuthInfos[c.AuthInfo] = user
		}
	}
	return added
}

// renamedFrom returns the name that a context of now had in base, if that was another.
func (e *edit) renamedFrom(name string, c *api.Context) string {
	if e.base.Contexts[name] != nil {
		return ""
	}
	for _, from := range sortedKeys(e.base.Contexts) {
		was := e.base.Contexts[from]
		if e.now.Contexts[from] == nil && was.Cluster == c.Cluster && was.AuthInfo == c.AuthInfo {
			return from
		}
	}
	return ""
}

func isEmpty(config *api.Config) bool {
	return len(config.Contexts)+len(config.Clusters)+len(config.AuthInfos) == 0
}
