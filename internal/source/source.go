// Package source runs syncs: it turns a [settings.Source] into a provider, and
// filters and names what that finds.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"kcm/internal/host/xdg"
	"kcm/internal/settings"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/providers"
	"kcm/providers/aks"
	"kcm/providers/eks"
	"kcm/providers/file"
	"kcm/providers/gke"
	"kcm/providers/plugin"
	"kcm/providers/terraform"
)

// BuiltIn lists the providers that are not plugins.
var BuiltIn = []string{"eks", "gke", "aks", "terraform", "file"}

// Surroundings are what providers need from the command.
type Surroundings struct {
	// Command is the path of kcm in exec blocks.
	Command string
	// Targets are the kubeconfig files, and Known their contexts.
	Targets []string
	Known   []merge.Context
	Stdin   io.Reader
	Stderr  io.Writer
	// MFA is nil if nobody can be asked.
	MFA func(serial string) (string, error)
}

// A Job is one source's part in a sync.
type Job struct {
	// Name is empty for a source that is not saved.
	Name string
	settings.Source

	// Listings and Err are set by [Discover].
	Listings []merge.Listing
	Err      error

	provider providers.Provider
	filter   *filter
}

// NewJob checks a source. It reads no file and makes no call. A job that fails the
// check can still be run, and fails alone.
func NewJob(name string, s settings.Source, in Surroundings) *Job {
	j := &Job{Name: name, Source: s}
	if j.Err = foreignKey(s); j.Err != nil {
		return j
	}
	if j.filter, j.Err = newFilter(s); j.Err != nil {
		return j
	}
	j.provider, j.Err = provider(s, in)
	if p, ok := j.provider.(interface{ Validate() error }); ok {
		j.Err = p.Validate()
	}
	return j
}

// foreignKey fails for a key that the source's provider would ignore.
func foreignKey(s settings.Source) error {
	kind := s.Provider
	if kind == "" {
		return hint.With(errors.New("it names no provider"), `add a line such as "provider: eks" to it in the settings`)
	} else if !slices.Contains(BuiltIn, kind) {
		kind = "plugin"
	}
	fields := settings.Keys(reflect.TypeOf(s))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		owners := strings.Fields(fields[key].Tag.Get("for"))
		if len(owners) > 0 && !slices.Contains(owners, kind) && !reflect.ValueOf(s).FieldByIndex(fields[key].Index).IsZero() {
			return hint.With(fmt.Errorf("%q is for %s, not for %s", key, strings.Join(owners, " and "), s.Provider), "remove that key from the source in the settings")
		}
	}
	return nil
}

func provider(s settings.Source, in Surroundings) (providers.Provider, error) {
	switch s.Provider {
	case "eks":
		return &eks.Provider{
			Names: s.Names, Regions: s.Regions, Profiles: s.Profiles, AllProfiles: s.AllProfiles,
			RoleARN: s.RoleARN, AssumeRoleARN: s.AssumeRoleARN, ProxyURL: s.ProxyURL, Auth: s.Auth,
			SSOSession: s.SSOSession, Accounts: s.Accounts, Roles: s.Roles, OrgRole: s.OrgRole,
			ListAll: s.Prune, Command: in.Command, MFA: in.MFA, Known: in.Known,
		}, nil
	case "gke":
		return &gke.Provider{Projects: s.Projects, AllProjects: s.AllProjects, DNSEndpoint: s.DNSEndpoint, InternalIP: s.InternalIP}, nil
	case "aks":
		return &aks.Provider{Subscriptions: s.Subscriptions, AllSubscriptions: s.AllSubscriptions, Login: s.Login}, nil
	case "terraform":
		if len(s.Profiles) > 1 {
			return nil, hint.With(errors.New("a Terraform source takes one profile"), "sync once for each profile")
		}
		return &terraform.Provider{
			Dir: xdg.ExpandHome(s.Dir), State: xdg.ExpandHome(s.State), Stdin: in.Stdin,
			Profile: strings.Join(s.Profiles, ""), RoleARN: s.RoleARN, Auth: s.Auth, Command: in.Command,
		}, nil
	case "file":
		p := &file.Provider{Targets: in.Targets}
		for _, glob := range s.Files {
			p.Globs = append(p.Globs, xdg.ExpandHome(glob))
		}
		return p, nil
	}
	return &plugin.Provider{Name: s.Provider, Args: s.Args, Timeout: s.Timeout, Stderr: in.Stderr}, nil
}

// Discover runs the jobs in parallel, and calls found with each listing.
func Discover(ctx context.Context, jobs []*Job, found func(merge.Listing)) {
	var all sync.WaitGroup
	for _, j := range jobs {
		if j.Err == nil {
			all.Go(func() { j.Listings, j.Err = providers.Collect(ctx, filtered{j, found}) })
		}
	}
	all.Wait()
}

// filtered is a job's provider with the job's filter on its listings.
type filtered struct {
	job *Job
	tap func(merge.Listing)
}

func (f filtered) Discover(ctx context.Context, found func(merge.Listing)) error {
	return f.job.provider.Discover(ctx, func(l merge.Listing) {
		l = f.job.filter.apply(l)
		f.tap(l)
		found(l)
	})
}

// Batch returns what the job found, for a plan.
func (j *Job) Batch() merge.Batch {
	// A provider that failed as a whole may have been wrong about its scopes too.
	return merge.Batch{Listings: j.Listings, Prune: j.Prune && j.Err == nil, Adopt: j.Adopt, Alias: j.Alias, UserAlias: j.UserAlias}
}

// Portable returns s in a form that means the same from any folder and terminal.
func Portable(s settings.Source) (settings.Source, error) {
	if s.State == "-" {
		return s, hint.With(errors.New("a source that reads standard input cannot be saved"), "name the state's file or its folder")
	}
	var err error
	absolute := func(path string) string {
		if path != "" && !strings.HasPrefix(path, "~/") && err == nil {
			path, err = filepath.Abs(path)
		}
		return path
	}
	if s.Provider == "terraform" && s.Dir+s.State == "" {
		s.Dir = "."
	}
	s.Dir, s.State, s.Files = absolute(s.Dir), absolute(s.State), slices.Clone(s.Files)
	for i := range s.Files {
		s.Files[i] = absolute(s.Files[i])
	}
	if s.Provider == "eks" && len(s.Profiles) == 0 && !s.AllProfiles && s.SSOSession == "" && os.Getenv("AWS_ACCESS_KEY_ID") == "" {
		s.Profiles = firstSet("AWS_PROFILE", "AWS_DEFAULT_PROFILE")
	}
	if s.Provider == "eks" && len(s.Names) > 0 && len(s.Regions) == 0 && s.SSOSession+s.OrgRole == "" {
		s.Regions = firstSet("AWS_REGION", "AWS_DEFAULT_REGION")
	}
	return s, err
}

func firstSet(variables ...string) []string {
	for _, name := range variables {
		if value := os.Getenv(name); value != "" {
			return []string{value}
		}
	}
	return nil
}
