package pin

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kcm/internal/guard/policy"
)

const (
	// KubeconfigVariable names the pin for most clients.
	KubeconfigVariable = "KUBECONFIG"
	// RestrictedVariable tells kcm's own commands of a restricted pin, even where they are
	// given another kubeconfig. Its value is "confined" or "1".
	RestrictedVariable = "KCM_READ_ONLY"
	// Variable holds a short copy of the record, from which a deleted pin is made again.
	Variable = "KCM_PIN"
	// TerraformVariable is what Terraform's providers read in place of KUBECONFIG.
	TerraformVariable = "KUBE_CONFIG_PATH"
)

// overriding are the variables that would lead helm or Terraform past the pin.
var overriding = []string{
	"KUBE_CONFIG_PATHS", "KUBE_CTX", "KUBE_CTX_CLUSTER", "KUBE_CTX_AUTH_INFO", "KUBE_HOST",
	"HELM_KUBECONTEXT", "HELM_KUBEAPISERVER",
}

// Variables are values for an environment. A nil one is unset.
type Variables map[string]*string

// With returns the changes of v, then those of later.
func (v Variables) With(later Variables) Variables {
	all := Variables{}
	maps.Copy(all, v)
	maps.Copy(all, later)
	return all
}

// Environ returns env with the values in place.
func (v Variables) Environ(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		_, replaced := v[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if value := v[name]; value != nil {
			env = append(env, name+"="+*value)
		}
	}
	return env
}

func lookUp(name string) *string {
	if value, ok := os.LookupEnv(name); ok {
		return &value
	}
	return nil
}

// Inherited returns the pin that this process's variables were last set for, as it
// was then, or nil. KUBECONFIG may have been changed since.
func Inherited() *Pin { return FromBrief(os.Getenv(Variable)) }

// FromBrief is the reverse of [Pin.Brief]. It returns nil for anything else.
func FromBrief(brief string) *Pin { return decode([]byte(brief)) }

// Overriding returns the variables that lead helm or Terraform past a kubeconfig's current context.
func Overriding() []string { return slices.Clone(overriding) }

// Enter returns the changes that put this process's environment on the pin, with
// some extra variables. They also give back what an earlier context had changed.
// It updates p.Before, so the record must be saved afterwards.
func (p *Pin) Enter(extra Variables) Variables {
	wanted := Variables{}
	for _, name := range overriding {
		if _, cleared := p.Before[name]; cleared || lookUp(name) != nil {
			wanted[name] = nil
		}
	}
	maps.Copy(wanted, extra)
	if p.Restrictions.Confined {
		wanted[RestrictedVariable] = new(confined)
	} else if p.Restrictions.Any() {
		wanted[RestrictedVariable] = new("1")
	}
	wanted[KubeconfigVariable], wanted[TerraformVariable] = new(p.Kubeconfig()), new(p.Kubeconfig())

	changes, before := p.Leave(), Variables{}
	for name, value := range wanted {
		earlier, known := p.Before[name]
		if now := lookUp(name); !known || setSince(name, now) {
			earlier = withoutPins(now)
		}
		changes[name], before[name] = value, earlier
	}
	p.Before = before
	changes[Variable] = new(p.Brief())
	return changes
}

// setSince reports whether the user has given a value to a variable that every pin changes.
func setSince(name string, now *string) bool {
	if now == nil {
		return false
	}
	namesPin := name == KubeconfigVariable || name == TerraformVariable
	return slices.Contains(overriding, name) || namesPin && !slices.ContainsFunc(filepath.SplitList(*now), IsPin)
}

// Nowhere returns the changes that leave an environment with no context. It needs no
// disk. It names a folder, because clients take a missing file to mean localhost.
func Nowhere() Variables {
	root := string(filepath.Separator)
	return Variables{KubeconfigVariable: &root, TerraformVariable: &root, Variable: nil}
}

// withoutPins takes any pin out of a list of paths, since none is worth going back to.
func withoutPins(list *string) *string {
	if list == nil {
		return nil
	}
	all := strings.Split(*list, string(os.PathListSeparator))
	others := slices.DeleteFunc(all, IsPin)
	if len(others) == 0 {
		return nil
	}
	return new(strings.Join(others, string(os.PathListSeparator)))
}

// Leave returns the changes that take an environment off the pin.
func (p *Pin) Leave() Variables {
	changes := Variables{Variable: nil}
	for _, name := range []string{KubeconfigVariable, TerraformVariable} {
		changes[name] = withoutPins(lookUp(name))
	}
	maps.Copy(changes, p.Before)
	return changes
}

// Brief returns the value of [Variable]. It holds no secret.
func (p *Pin) Brief() string {
	brief := *p
	brief.Steps.Namespaces, brief.Notice, brief.Problem, brief.Written, brief.Contents = nil, "", "", Written{}, nil
	// The earlier value of any other variable may be a key.
	brief.Before = Variables{}
	for name := range p.Before {
		brief.Before[name] = nil
		if name == KubeconfigVariable || name == TerraformVariable {
			brief.Before[name] = p.Before[name]
		}
	}
	data, _ := format.Encode(brief) // no field can fail
	return string(data)
}

// Described returns the pin that a value of [Variable] stands for, as it is now, or nil.
func Described(brief *string) *Pin {
	if brief == nil {
		return nil
	}
	if p := FromBrief(*brief); p != nil {
		return Load(p.Path)
	}
	return nil
}

const confined = "confined"

// Surroundings returns this process as a caller of the guard, and its real kubeconfigs.
// It looks for restrictions in three places, so that changing one variable lifts none.
func Surroundings() (caller policy.Caller, files []string) {
	for _, path := range filepath.SplitList(os.Getenv(KubeconfigVariable)) {
		if !IsPin(path) {
			files = append(files, path)
		} else if caller.Via == policy.RealFile {
			p := Load(path)
			caller, files = p.Caller(), append(files, p.Files...)
		}
	}
	if p := Inherited(); p != nil && p.Restrictions.Confined {
		caller.Restrictions = caller.Restrictions.And(p.Restrictions)
	}
	if value := os.Getenv(RestrictedVariable); value != "" {
		r := &caller.Restrictions
		r.ReadOnly.On, r.Confined = r.ReadOnly.On || !r.Any(), r.Confined || value == confined
	}
	return caller, files
}
