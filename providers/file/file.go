// Package file keeps the contexts of other kubeconfig files merged. A scope is one
// pattern, so a file that no longer matches it is gone. A file or a folder that
// cannot be read leaves the listing incomplete.
package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kcm/internal/cluster/contexts"
	"kcm/internal/host/bounded"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/providers/internal/input"
)

// A Provider lists the contexts in kubeconfig files.
type Provider struct {
	// Globs are files, folders, or patterns as in [filepath.Match]. A pattern may
	// begin with "~/", and "**" stands for any number of folders.
	Globs []string
	// Targets are the kubeconfig files being written, which are never a source.
	Targets []string
}

// Validate reports patterns that are malformed.
func (p Provider) Validate() error {
	if len(p.Globs) == 0 || slices.Contains(p.Globs, "") {
		return hint.With(errors.New("no file to sync"),
			`give a file, a folder or a quoted pattern, as in "kcm sync file '~/clusters/*.yaml'"`)
	}
	for _, glob := range p.Globs {
		if _, err := parsePattern(glob); err != nil {
			return err
		}
	}
	return nil
}

// Discover implements [kcm/providers.Provider].
func (p Provider) Discover(ctx context.Context, found func(merge.Listing)) error {
	if err := p.Validate(); err != nil {
		return err
	}
	var targets []fs.FileInfo
	for _, path := range p.Targets {
		if info, err := os.Stat(path); err == nil {
			targets = append(targets, info)
		}
	}
	scopes, singles := map[string]bool{}, map[string]int{}
	for _, glob := range p.Globs {
		pat, err := parsePattern(glob)
		if err != nil {
			return err
		}
		l := list(ctx, pat, targets)
		if err := ctx.Err(); err != nil {
			return err
		}
		if scopes[l.Scope] {
			continue
		}
		scopes[l.Scope] = true
		if pat.literal {
			if singles[pat.base]++; singles[pat.base] == 2 && l.Warning == "" {
				l.Warning = "these files were named one by one, so a deleted one goes unnoticed; quote the pattern, or name the folder"
			}
		}
		found(l)
	}
	return nil
}

func list(ctx context.Context, pat pattern, targets []fs.FileInfo) merge.Listing {
	l := merge.Listing{Provider: "file", Scope: pat.under(pat.base)}
	// A missing folder may be a disk that is not mounted.
	base, err := filepath.EvalSymlinks(pat.base)
	if err != nil {
		l.Err = hint.With(fmt.Errorf("cannot read folder %s: %w", pat.base, input.Cause(err)),
			`check the path; if it is gone for good, remove its contexts with "kcm rm"`)
		return l
	}
	l.Scope, l.Complete = pat.under(base), true
	fail := func(path string, err error) {
		// Nothing says which contexts it holds, so any of them may still exist.
		l.Skipped, l.Complete = append(l.Skipped, merge.Skip{ID: path, Name: path, Err: err}), false
	}
	matches := pat.expand(ctx, fail)
	if len(matches) == 0 && l.Complete {
		l.Warning = "no file matches"
	}
	for _, match := range matches {
		if ctx.Err() != nil {
			break
		}
		path, resolved := filepath.Join(pat.base, match), filepath.Join(base, match)
		id := func(context string) string { return "file:" + resolved + "#" + context }
		info, err := os.Stat(path)
		if err != nil {
			fail(path, unreadable(err))
			continue
		}
		in, err := load(path, info)
		switch target := slices.ContainsFunc(targets, func(t fs.FileInfo) bool { return os.SameFile(t, info) }); {
		case target && pat.literal:
			l.Complete, l.Err = false, hint.With(fmt.Errorf("%s is the kubeconfig that kcm is writing", path),
				"name another file, or write to another with --kubeconfig")
		case target && err == nil:
			// It may have been a source before it joined KUBECONFIG, and it is not gone.
			for context := range in.Parts {
				l.Present = append(l.Present, id(context))
			}
		case target:
		case err != nil:
			fail(path, err)
		default:
			in.AddTo(&l, path, func(context string) (string, string) { return id(context), name(context, base, match) })
		}
	}
	if len(l.Clusters)+len(l.Present) == 0 && len(l.Skipped) == 1 && !l.Complete {
		l.Err, l.Skipped = fmt.Errorf("%s: %w", l.Skipped[0].Name, l.Skipped[0].Err), nil
	}
	return l
}

func unreadable(err error) error {
	return hint.With(fmt.Errorf("cannot read it: %w", input.Cause(err)), "check its permissions and any link, or narrow the pattern")
}

func load(path string, info fs.FileInfo) (contexts.Input, error) {
	const remedy = "correct or delete the file, or narrow the pattern"
	if !info.Mode().IsRegular() {
		return contexts.Input{}, hint.With(errors.New("it is not a regular file"), `for a pipe, use "kcm import"`)
	}
	f, err := os.Open(path)
	if err != nil {
		return contexts.Input{}, unreadable(err)
	}
	defer f.Close()
	data, err := bounded.All(f, bounded.Limit)
	if errors.Is(err, bounded.TooLarge(bounded.Limit)) {
		return contexts.Input{}, hint.With(fmt.Errorf("it is %w", err), remedy)
	} else if err != nil {
		return contexts.Input{}, unreadable(err)
	}
	in, err := contexts.Read(path, data)
	if err != nil {
		return contexts.Input{}, hint.With(errors.New(strings.TrimPrefix(err.Error(), path+": ")), "%s", hint.Of(err))
	}
	// A download that failed or is under way looks like this.
	if len(in.Parts) == 0 {
		return contexts.Input{}, hint.With(errors.New("it holds no context"), remedy)
	}
	return in, nil
}
