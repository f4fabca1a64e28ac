package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kcm/internal/text/hint"
)

// A pattern is a folder, and what to match under it. filepath.Glob would not do:
// it takes a folder that it cannot read for an empty one.
type pattern struct {
	base  string
	parts []string
	// literal is set for a single file, whose name is the only part.
	literal bool
}

func wild(s string) bool { return strings.ContainsAny(s, "*?[") }

func parsePattern(glob string) (pattern, error) {
	// A shell leaves the tilde alone in a quoted pattern.
	start, rest := "", glob
	if after, ok := strings.CutPrefix(filepath.ToSlash(glob)+"/", "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return pattern{}, hint.With(fmt.Errorf("cannot expand %q: %w", glob, err), "give the whole path")
		}
		start, rest = home, strings.TrimSuffix(after, "/")
	}
	whole, err := filepath.Abs(filepath.Join(start, rest))
	if err != nil {
		return pattern{}, err
	}
	info, err := os.Stat(whole)
	switch {
	case err == nil && info.IsDir(), !wild(rest) && os.IsPathSeparator(glob[len(glob)-1]):
		return pattern{base: whole, parts: []string{"*"}}, nil
	case err == nil, !wild(rest):
		return pattern{base: filepath.Dir(whole), parts: []string{filepath.Base(whole)}, literal: true}, nil
	}
	p := pattern{base: whole}
	for rest = filepath.Clean(rest); wild(rest) && !isDir(p.base); rest = filepath.Dir(rest) {
		p.base, p.parts = filepath.Dir(p.base), slices.Insert(p.parts, 0, filepath.Base(rest))
		// Unlike filepath's, this Match checks the whole pattern.
		if _, err := path.Match(p.parts[0], ""); err != nil {
			return pattern{}, hint.With(fmt.Errorf("%q is not a valid pattern", glob),
				`close each "[", or write "[[]" for the character itself`)
		}
	}
	if p.parts[len(p.parts)-1] == "**" {
		p.parts = append(p.parts, "*")
	}
	return p, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (p pattern) under(base string) string { return filepath.Join(base, filepath.Join(p.parts...)) }

// expand returns the matches, relative to the base, and reports to fail each
// place where it could not look.
func (p pattern) expand(ctx context.Context, fail func(path string, err error)) []string {
	if p.literal {
		if _, err := os.Lstat(p.under(p.base)); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return p.parts
	}
	var (
		matches []string
		walk    func(dir string, parts []string)
	)
	walk = func(dir string, parts []string) {
		if ctx.Err() != nil {
			return
		}
		entries, err := os.ReadDir(filepath.Join(p.base, dir))
		if err != nil {
			fail(filepath.Join(p.base, dir), unreadable(err))
			return
		}
		if parts[0] == "**" {
			walk(dir, parts[1:])
		}
		for _, entry := range entries {
			if !matchName(parts[0], entry.Name()) {
				continue
			}
			match := filepath.Join(dir, entry.Name())
			info, err := os.Stat(filepath.Join(p.base, match))
			switch folder := err == nil && info.IsDir(); {
			case parts[0] == "**":
				// Links are not followed here, as they can form a loop.
				if entry.IsDir() {
					walk(match, parts)
				}
			case len(parts) > 1:
				if folder || err != nil {
					walk(match, parts[1:])
				}
			case !folder && !companion(parts[0], entry.Name()):
				matches = append(matches, match)
			}
		}
	}
	walk("", p.parts)
	slices.Sort(matches)
	return slices.Compact(matches)
}

// matchName follows the shell, where a wildcard does not match a leading dot.
func matchName(part, name string) bool {
	ok, _ := path.Match(part, name)
	return ok && (name[0] != '.' || part[0] == '.')
}

// companion reports whether an open-ended pattern has caught one of the files
// that sit beside kubeconfigs.
func companion(part, name string) bool {
	others := []string{".bak", ".crt", ".csr", ".key", ".lock", ".md", ".orig", ".pem", ".pub", ".sh", ".swp", ".tmp", ".token"}
	return strings.HasSuffix(part, "*") && (strings.HasSuffix(name, "~") || slices.Contains(others, strings.ToLower(filepath.Ext(name))))
}
