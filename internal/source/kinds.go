package source

import (
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"time"

	"kcm/internal/settings"
	"kcm/internal/text/hint"
	"kcm/providers"
)

// BuiltIn is the table of providers. Commands, flags, help, settings keys and the
// schema all come from it. Each call returns kinds whose options are unset.
func BuiltIn() []Kind {
	return []Kind{
		eksKind(),
		gkeKind(),
		aksKind(),
		terraformKind(),
		fileKind(),
		capiKind(),
		rancherKind(),
		vaultKind(),
		sshKind(),
	}
}

func init() { settings.KnownOptions = knownOptions }

// A Kind describes one provider, and holds one set of values for its options.
type Kind struct {
	// Name, Usage, Description, Examples and ArgsUsage make the command "kcm sync NAME".
	Name, Usage, Description, Examples, ArgsUsage string
	Options                                       []Option

	// token is set if the entries run "kcm token NAME".
	token *TokenCommand
	// build returns the provider, once the options are set. It reads no file and
	// makes no call. If the provider has a method Validate() error, that runs next.
	build func(settings.Source, Environment) (providers.Provider, error)
	// resolve, if set, changes the options so that they mean the same from any
	// folder and terminal. It runs before a source is saved.
	resolve func(Environment) error
}

// YieldsToPlugin reports whether a plugin on PATH has the kind's name and runs in
// its place. Only the providers of the first release never yield, so no new one
// changes what a saved source means.
func (k Kind) YieldsToPlugin() bool {
	return !k.isOriginal() && hasPlugin(k.Name)
}

func (k Kind) isOriginal() bool {
	return slices.Contains([]string{"eks", "gke", "aks", "terraform", "file"}, k.Name)
}

func hasPlugin(name string) bool {
	_, err := exec.LookPath("kcm-provider-" + name)
	return err == nil
}

// An Option is one flag of a provider, and its key in a saved source.
type Option struct {
	Key string
	// Flag is empty for the option that takes the command's arguments.
	Flag string
	// Usage is as for urfave/cli: backquotes mark the name of the value.
	Usage string
	// Value is a *string, *[]string, *bool or *time.Duration.
	Value any
}

// option binds a key and a flag to a variable. Providers that share a key give it one type.
func option[T string | []string | bool | time.Duration](value *T, key, flag, usage string) Option {
	return Option{Key: key, Flag: flag, Usage: usage, Value: value}
}

// Values returns the options that are set, as a source holds them.
func (k Kind) Values() (settings.Options, error) {
	values := settings.Options{}
	for _, o := range k.Options {
		value := reflect.ValueOf(o.Value).Elem()
		if value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0 {
			continue
		}
		if err := values.Set(o.Key, value.Interface()); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// kindOf returns the kind of a source, set to the source's options.
func kindOf(s settings.Source) (Kind, error) {
	if s.Provider == "" {
		err := errors.New("it names no provider")
		return Kind{}, hint.With(err, `add a line such as "provider: eks" to it in the settings`)
	}
	kind, remedy := Plugin(s.Provider), "remove that key from the source in the settings"
	for _, builtIn := range BuiltIn() {
		switch {
		case builtIn.Name != s.Provider:
		case builtIn.YieldsToPlugin():
			remedy = fmt.Sprintf("kcm-provider-%s on PATH runs in place of the built-in one; rename it, or %s", s.Provider, remedy)
		case !builtIn.isOriginal() && (s.Options.IsSet("args") || s.Options.IsSet("timeout")):
			kind, remedy = builtIn, fmt.Sprintf("put kcm-provider-%s on PATH, or %s", s.Provider, remedy)
		default:
			kind = builtIn
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Options)) {
		at := slices.IndexFunc(kind.Options, func(o Option) bool { return o.Key == key })
		if at >= 0 {
			if err := s.Options.Get(key, kind.Options[at].Value); err != nil {
				return Kind{}, err
			}
		} else if s.Options.IsSet(key) {
			owners := strings.Join(knownOptions()[key].Providers, " and ")
			return Kind{}, hint.With(fmt.Errorf("%q is for %s, not for %s", key, owners, s.Provider), "%s", remedy)
		}
	}
	return kind, nil
}

func knownOptions() map[string]settings.Option {
	all := map[string]settings.Option{}
	for _, kind := range append(BuiltIn(), Plugin("plugin")) {
		for _, o := range kind.Options {
			known := all[o.Key]
			known.Type = reflect.TypeOf(o.Value).Elem()
			known.Providers = append(known.Providers, kind.Name)
			known.Usages = append(known.Usages, o.Usage)
			all[o.Key] = known
		}
	}
	return all
}

// portable returns s in a form that means the same from any folder and terminal.
func portable(s settings.Source, in Environment) (settings.Source, error) {
	kind, err := kindOf(s)
	if err != nil || kind.resolve == nil {
		return s, err
	}
	if err := kind.resolve(in); err != nil {
		return s, err
	}
	s.Options, err = kind.Values()
	return s, err
}
