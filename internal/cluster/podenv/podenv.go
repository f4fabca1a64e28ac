// Package podenv builds the environment that a pod would get from envFrom, for
// a program that runs on this machine.
//
// Values stay in memory, and no error or report holds one. A cluster is not
// trusted with this machine: keys that would steer it are skipped.
package podenv

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"kcm/internal/text/hint"
)

// A Kind is a kind of object that holds variables.
type Kind string

// The kinds that envFrom takes.
const (
	ConfigMap Kind = "configmap"
	Secret    Kind = "secret"
)

// A Source is one object, in the namespace of the run.
type Source struct {
	Kind Kind
	Name string
}

func (s Source) String() string { return string(s.Kind) + "/" + s.Name }

// A Spec is what the user asked for. The zero value changes nothing.
type Spec struct {
	// Sources are applied in order, so the last one wins.
	Sources []Source
	// Vars are KEY=VALUE pairs that beat every source. They are the user's own,
	// so none is skipped.
	Vars []string
}

// Parse reads the values of --env-from and --env. Its errors are usage errors.
func Parse(from, vars []string) (Spec, error) {
	spec := Spec{Vars: slices.Clone(vars)}
	for _, arg := range from {
		source, err := parseSource(arg)
		if err != nil {
			return Spec{}, err
		}
		spec.Sources = append(spec.Sources, source)
	}
	for _, pair := range vars {
		if key, _, ok := strings.Cut(pair, "="); !ok || key == "" {
			// The argument is not quoted, as it may be a secret that lacks its key.
			return Spec{}, hint.With(errors.New("--env takes KEY=VALUE"), `write it as in "--env LOG_LEVEL=debug"`)
		}
	}
	return spec, nil
}

// parseSource takes the spellings of a kind that kubectl does.
func parseSource(arg string) (Source, error) {
	const forms = `write "--env-from configmap/NAME" or "--env-from secret/NAME"`
	kind, name, ok := strings.Cut(arg, "/")
	if !ok {
		return Source{}, hint.With(fmt.Errorf("--env-from %q is not KIND/NAME", arg), forms)
	}
	source := Source{Name: name}
	switch strings.ToLower(kind) {
	case "configmap", "configmaps", "cm":
		source.Kind = ConfigMap
	case "secret", "secrets":
		source.Kind = Secret
	default:
		return Source{}, hint.With(fmt.Errorf("--env-from cannot read a %q", kind), forms)
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return Source{}, hint.With(fmt.Errorf("--env-from %q does not name a %s", arg, source.Kind),
			`a name has lower-case letters, digits, "-" and "."; choose the namespace with -n`)
	}
	return source, nil
}

// A Cluster returns an object's data, or an error if there is no such object.
// A *kubeapi.Client is one.
type Cluster interface {
	ConfigMap(ctx context.Context, namespace, name string) (map[string]string, error)
	Secret(ctx context.Context, namespace, name string) (map[string]string, error)
}

// A Skip is a key of a source that the program does not get.
type Skip struct {
	Source      Source
	Key, Reason string
}

// String is the warning for the user.
func (s Skip) String() string {
	return fmt.Sprintf("skipped %q from %s: %s", s.Key, s.Source, s.Reason)
}

// Environ returns base, which is in the form of [os.Environ], with the sources
// and then Vars on top. It reads each source once, and fails if any cannot be
// read. An empty namespace is "default". Without sources, cluster may be nil.
//
// Skips are in the order of the sources, then by key. A key that Vars sets is
// never reported.
func (s Spec) Environ(ctx context.Context, cluster Cluster, namespace string, base []string) ([]string, []Skip, error) {
	if namespace == "" {
		namespace = "default"
	}
	given := map[string]bool{}
	for _, pair := range s.Vars {
		given[keyOf(pair)] = true
	}
	var skips []Skip
	environ := slices.Clone(base)
	for i, source := range s.Sources {
		if slices.Contains(s.Sources[i+1:], source) {
			continue // Its later mention sets the same keys.
		}
		data, err := source.read(ctx, cluster, namespace)
		if err != nil {
			return nil, nil, fmt.Errorf("--env-from %s: %w", source, err)
		}
		for _, key := range slices.Sorted(maps.Keys(data)) {
			if reason := refusal(key, data[key]); reason == "" {
				environ = append(environ, key+"="+data[key])
			} else if !given[keyOf(key)] {
				skips = append(skips, Skip{source, key, reason})
			}
		}
	}
	return lastOfEach(append(environ, s.Vars...)), skips, nil
}

func (s Source) read(ctx context.Context, cluster Cluster, namespace string) (map[string]string, error) {
	if s.Kind == Secret {
		return cluster.Secret(ctx, namespace, s.Name)
	}
	return cluster.ConfigMap(ctx, namespace, s.Name)
}

// lastOfEach drops all but the last pair of each key. os/exec would, but
// syscall.Exec does not, and getenv takes the first.
func lastOfEach(environ []string) []string {
	seen := make(map[string]bool, len(environ))
	kept := make([]string, 0, len(environ))
	for _, pair := range slices.Backward(environ) {
		if key := keyOf(pair); !seen[key] {
			seen[key] = true
			kept = append(kept, pair)
		}
	}
	slices.Reverse(kept)
	return kept
}

// keyOf follows Windows there: keys ignore case, and one may begin with "=".
func keyOf(pair string) string {
	key := pair
	if i := strings.IndexByte(pair[min(1, len(pair)):], '='); i >= 0 {
		key = pair[:i+1]
	}
	if runtime.GOOS == "windows" {
		return strings.ToUpper(key)
	}
	return key
}
