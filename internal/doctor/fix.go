package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"

	"kcm/internal/kubeconfig/kubelock"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

// A Repair is what [Fix] did, or in a dry run would do.
type Repair struct {
	// Done has a line for each thing that was repaired.
	Done []string
	store.Result
	// Left holds the findings that remain.
	Left Report
}

// FixOptions say how far [Fix] goes.
type FixOptions struct {
	store.Options
	// Self and Contexts are as for [Examine], and shape only the findings that are left.
	Self     string
	Contexts []string
	// Remove are the entries that the user has agreed to lose.
	Remove Leftovers
}

// Fix removes leftover locks, makes the user's own files private, and repairs
// their content as one revision of each. With an error, Done still says what was
// repaired before it.
func Fix(ctx context.Context, s *store.Store, o FixOptions) (Repair, error) {
	var r Repair
	for _, path := range s.Paths() {
		if err := r.unlock(ctx, path, o.DryRun); err != nil {
			return r, err
		}
		if err := r.tighten(path, o.DryRun); err != nil {
			return r, err
		}
	}
	// Taking the lock would make the folder of a file that does not exist.
	if slices.ContainsFunc(read(s.Paths()), func(f *file) bool { return !f.Missing }) {
		result, err := s.Update(ctx, o.Options, func(p *merge.Plan) error {
			p.Repair()
			return o.Remove.removeFrom(p)
		})
		if err != nil {
			return r, err
		}
		r.Result = result
		for _, c := range result.Changes {
			r.Done = append(r.Done, describeFix(c))
		}
	}

	files := read(s.Paths())
	if o.DryRun {
		for _, w := range r.Writes {
			files[slices.Index(s.Paths(), w.Path)].Data = w.New
		}
	}
	r.Left = examine(files, o.Self, o.Contexts)
	if o.DryRun {
		r.Left.Findings = slices.DeleteFunc(r.Left.Findings, func(f Finding) bool { return f.Fixable && (f.Check == Lock || f.Check == Permissions) })
	}
	return r, nil
}

func (r *Repair) unlock(ctx context.Context, path string, dryRun bool) error {
	for _, name := range kubelock.Names(path) {
		l, gone := kubelock.Find(name)
		if gone && !dryRun {
			var err error
			if gone, err = l.Clear(ctx); err != nil {
				return hint.With(fmt.Errorf("cannot remove the lock: %w", err), "remove %s as its owner", l.Path)
			}
		}
		if gone {
			r.Done = append(r.Done, fmt.Sprintf("%s: removed the leftover lock %s", path, l.Path))
		}
	}
	return nil
}

func (r *Repair) tighten(path string, dryRun bool) error {
	info := loose(path)
	if info == nil || !owned(info) {
		return nil
	}
	mode := info.Mode().Perm() &^ 0o077
	if !dryRun {
		if err := os.Chmod(path, mode); err != nil {
			return hint.With(err, "move the file to a file system that keeps permissions and can be written")
		}
	}
	r.Done = append(r.Done, fmt.Sprintf("%s: changed the mode from %04o to %04o", path, info.Mode().Perm(), mode))
	return nil
}
