package source

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"kcm/internal/host/xdg"
	"kcm/internal/settings"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/providers"
	"kcm/providers/file"
	"kcm/providers/plugin"
	"kcm/providers/terraform"
)

func terraformKind() Kind {
	p := &terraform.Provider{}
	var profiles []string
	return Kind{
		Name: "terraform", Usage: "find EKS, GKE and AKS clusters in a Terraform or OpenTofu state", ArgsUsage: "[DIR]",
		Description: "It asks tofu or terraform for the state of DIR, or of this folder, and calls no cloud itself.",
		Examples: "kcm sync terraform infra/prod\nkcm sync terraform --state terraform.tfstate\n" +
			"terraform show -json | kcm sync terraform --state -",
		Options: []Option{
			option(&p.Dir, "dir", "", "the working directory"),
			option(&p.State, "state", "state", "read this `FILE`, a raw state or the output of \"show -json\"; - is standard input"),
			option(&profiles, "profiles", "profile", "sign EKS tokens with this AWS `PROFILE`"),
			option(&p.RoleARN, "roleArn", "role-arn", "sign EKS tokens as the role of this `ARN`"),
			authOption(&p.Auth),
		},
		build: func(_ settings.Source, in Environment) (providers.Provider, error) {
			if len(profiles) > 1 {
				return nil, hint.With(errors.New("a Terraform source takes one profile"), "sync once for each profile")
			}
			p.Dir, p.State = xdg.ExpandHome(p.Dir), xdg.ExpandHome(p.State)
			p.Profile, p.Stdin, p.Command = strings.Join(profiles, ""), in.Stdin, in.Command
			return p, nil
		},
		resolve: func(Environment) error {
			if p.State == "-" {
				return hint.With(errors.New("a source that reads standard input cannot be saved"), "name the state's file or its folder")
			}
			if p.Dir+p.State == "" {
				p.Dir = "."
			}
			return errors.Join(makeAbsolute(&p.Dir), makeAbsolute(&p.State))
		},
	}
}

func fileKind() Kind {
	p := &file.Provider{}
	return Kind{
		Name: "file", Usage: "keep a folder of kubeconfigs merged", ArgsUsage: "GLOB...",
		Description: "Quote the glob, so that a saved source finds later files and --prune notices deleted ones.",
		Examples:    "kcm sync file '~/clusters/*.yaml' --prune --save lab",
		Options:     []Option{option(&p.Globs, "files", "", "globs of kubeconfig files")},
		build: func(_ settings.Source, in Environment) (providers.Provider, error) {
			for i, glob := range p.Globs {
				p.Globs[i] = xdg.ExpandHome(glob)
			}
			p.Targets = in.Targets
			return p, nil
		},
		resolve: func(Environment) error {
			for i := range p.Globs {
				if err := makeAbsolute(&p.Globs[i]); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// Plugin returns the kind that runs the program kcm-provider-NAME.
func Plugin(name string) Kind {
	p := &plugin.Provider{Name: name}
	return Kind{
		Name: name,
		Options: []Option{
			option(&p.Args, "args", "", "its arguments"),
			option(&p.Timeout, "timeout", "timeout", "give a plugin this `DURATION` to answer"),
		},
		build: func(_ settings.Source, in Environment) (providers.Provider, error) {
			p.Stderr = in.Stderr
			return pluginOrTypo{p}, nil
		},
	}
}

// pluginOrTypo offers the whole table of providers for a name that no plugin has.
type pluginOrTypo struct{ *plugin.Provider }

func (p pluginOrTypo) Discover(ctx context.Context, found func(merge.Listing)) error {
	const rule = "a plugin must be an executable file on PATH"
	err := p.Provider.Discover(ctx, found)
	if err == nil || hasPlugin(p.Name) {
		return err
	}
	var names []string
	for _, kind := range BuiltIn() {
		names = append(names, kind.Name)
	}
	if near := text.Nearest(p.Name, names); near != "" {
		return hint.With(err, "the nearest built-in one is %q; %s", near, rule)
	}
	return hint.With(err, "the built-in ones are %s; %s", strings.Join(slices.Sorted(slices.Values(names)), ", "), rule)
}

// makeAbsolute leaves alone a path that is empty or starts at the home folder.
func makeAbsolute(path *string) (err error) {
	if *path != "" && !strings.HasPrefix(*path, "~/") {
		*path, err = filepath.Abs(*path)
	}
	return err
}
