package merge

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/hint"
)

// ImportOptions adjust [Plan.Import].
type ImportOptions struct {
	// Name is for the file's only context.
	Name string
	// Flatten embeds the certificates, keys and tokens that the file names by path.
	Flatten bool
}

// Import adds the entries of another kubeconfig, which may be YAML, JSON, several
// files joined together, or any of these in base64 or in a Markdown fence. It
// replaces nothing but the rotated credential of a user that it finds again on
// the same cluster.
//
// A name that is taken gets a suffix from the file's name, its server or its
// certificate authority, so the same import always gives the same names.
func (p *Plan) Import(f File, o ImportOptions) error {
	if err := p.readable(); err != nil {
		return err
	}
	if o.Name != "" {
		if err := checkName(o.Name); err != nil {
			return err
		}
	}
	configs, err := loadParts(f.Path, unwrap(f.Data))
	if err != nil {
		return err
	}
	count, entries := 0, 0
	for _, config := range configs {
		count += len(config.Contexts)
		entries += len(config.Contexts) + len(config.Clusters) + len(config.AuthInfos)
	}
	if entries == 0 {
		return hint.With(fmt.Errorf("%s holds no context, cluster or user", f.Path), "check that it is the file you meant")
	}
	if o.Name != "" && count != 1 {
		return hint.With(fmt.Errorf("--name needs one context, but %s holds %d", f.Path, count), `import without it, then use "kcm rename"`)
	}
	if !slices.ContainsFunc(configs, hasTunnel) {
		defer p.liftTunnels()()
	}
	for _, config := range configs {
		kubeconfig.RemoveMarks(config)
		if o.Flatten {
			if err := flatten(config); err != nil {
				return err
			}
		}
		im := importer{Plan: p, from: config, stem: stem(f.Path), ImportOptions: o, rotate: true}
		if err := im.run(); err != nil {
			return err
		}
	}
	return nil
}

// loadParts reads what kubectl would read of a file, and what it would ignore.
func loadParts(path string, data []byte) ([]*api.Config, error) {
	var configs []*api.Config
	err := kubeconfig.EachPart(path, data, func(part []byte, _ *yamledit.Node) error {
		config, err := Load(File{Path: path, Data: part})
		if err != nil {
			return err
		}
		configs = append(configs, config)
		return kubeconfig.CheckNotElided(path, config)
	})
	return configs, err
}

// stem returns what a file's name says about its cluster, or "".
func stem(path string) string {
	generic := []string{"", "admin", "conf", "config", "json", "k3s", "kube", "kubeconfig", "rke2", "stdin", "txt", "yaml", "yml", "b64"}
	words := strings.FieldsFunc(filepath.Base(path), func(r rune) bool { return strings.ContainsRune("._- ", r) })
	words = slices.DeleteFunc(words, func(w string) bool { return slices.Contains(generic, strings.ToLower(w)) })
	// The shell names <(command) after a descriptor, which differs from run to run.
	if dir := filepath.Dir(path); filepath.Base(dir) == "fd" {
		return ""
	}
	return strings.Join(words, "-")
}

// label returns the suffix for the names of a cluster whose own are taken.
func (im *importer) label(c *api.Cluster) string {
	if im.stem != "" || c == nil {
		return cmp.Or(im.stem, "imported")
	}
	if u, err := url.Parse(c.Server); err == nil {
		if host := u.Hostname(); host != "" && host != "localhost" && !net.ParseIP(host).IsLoopback() && !net.ParseIP(host).IsUnspecified() {
			return host
		}
	}
	return kubeconfig.UnitHash(c.Server, string(content(c.CertificateAuthorityData, c.CertificateAuthority)), "label")[1:7]
}

// leftovers brings in the clusters and users that no incoming context names.
func (im *importer) leftovers() {
	for _, name := range sortedKeys(im.from.Clusters) {
		if _, done := im.clusterNames[name]; !done {
			leftover(im, clusters, name, name+"-"+im.label(im.from.Clusters[name]), resolvedCluster)
		}
	}
	used := map[string]bool{}
	for c := range maps.Values(im.from.Contexts) {
		used[c.AuthInfo] = used[c.AuthInfo] || im.from.Clusters[c.Cluster] != nil
	}
	for _, name := range sortedKeys(im.from.AuthInfos) {
		if !used[name] {
			leftover(im, users, name, name+"@"+im.label(nil), resolvedUser)
		}
	}
}

func leftover[T any](im *importer, l list[T], name, other string, resolved func(*T, *document) *T) {
	entry, there := l.of(im.from)[name], false
	taken := func(name string) bool {
		have, d := l.find(im.Plan, name)
		there = have != nil && l.same(resolved(have, d), entry)
		return !there && entryTaken(im, l, name)
	}
	if name = freeOf(name, other, taken); !there {
		l.put(im.Plan, name, entry)
		im.report(Change{Action: Added, Detail: fmt.Sprintf("%s %q, which no context in that file uses", l.kind, name)})
	}
}
