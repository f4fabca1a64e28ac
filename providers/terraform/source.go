package terraform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kcm/internal/host/bounded"
	"kcm/internal/host/memory"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/providers/internal/input"
	"kcm/providers/internal/program"
)

const (
	maxState        = 512 << 20
	pullTimeout     = 2 * time.Minute
	programVariable = "KCM_TERRAFORM"
)

// A source is a state and where it came from.
type source struct {
	data []byte
	// name is for messages.
	name string
	// place is resolved. It is empty for a pipe, which can carry any state.
	place string
}

// scope needs both parts. One directory can be set up for another backend, and a
// state that was split by copying keeps its lineage.
func (s source) scope(lineage string) string {
	switch {
	case s.place == "":
		return cmp.Or(lineage, "stdin")
	case lineage == "":
		return s.place
	}
	return s.place + "#" + lineage[:min(len(lineage), 8)]
}

func (p Provider) read(ctx context.Context) (source, error) {
	switch {
	case p.State == "":
		return pull(ctx, cmp.Or(p.Dir, "."))
	case p.State != "-":
		return readFile(ctx, p.State)
	case p.Stdin == nil:
		return source{}, hint.With(errors.New("there is no standard input to read a state from"), "give --state a file")
	}
	data, err := readAll(ctx, "standard input", func() (io.ReadCloser, error) { return io.NopCloser(p.Stdin), nil })
	return source{data: data, name: "standard input"}, err
}

func readFile(ctx context.Context, path string) (source, error) {
	src := source{name: path}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return src, hint.With(fmt.Errorf("cannot read %s: %w", path, input.Cause(err)),
			`check the path; for a remote state, run "kcm sync terraform DIR"`)
	case info.IsDir():
		return src, hint.With(fmt.Errorf("%s is a directory", path), `run "kcm sync terraform %s"`, text.Path(path))
	case info.Mode().IsRegular() && !strings.HasPrefix(path, "/dev/"):
		if src.place, err = resolved(path); err != nil {
			return src, err
		}
	}
	src.data, err = readAll(ctx, path, func() (io.ReadCloser, error) { return os.Open(path) })
	return src, err
}

// readAll ends with ctx, even if a pipe never opens or never closes.
func readAll(ctx context.Context, name string, open func() (io.ReadCloser, error)) ([]byte, error) {
	// Reading and decoding a state take two and a half times its size.
	limit := min(maxState, memory.Room()/5*2)
	var data []byte
	done := make(chan error, 1)
	go func() {
		r, err := open()
		if err == nil {
			data, err = bounded.All(r, limit)
			_ = r.Close()
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if errors.Is(err, bounded.TooLarge(maxState)) {
			return nil, hint.With(fmt.Errorf("%s is %w", name, err),
				`check that this is the state you meant, or use "kcm sync eks", "gke" or "aks"`)
		} else if errors.Is(err, bounded.TooLarge(limit)) {
			return nil, fmt.Errorf("%s: %w", name, memory.Short())
		} else if err != nil {
			return nil, hint.With(fmt.Errorf("cannot read %s: %w", name, input.Cause(err)),
				"%s", cmp.Or(hint.Of(err), "check its permissions"))
		}
		return data, nil
	}
}

func resolved(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// pull asks Terraform for the state, so that every backend and encryption work.
// "show -json" would need the providers, and hides that a state is missing.
func pull(ctx context.Context, dir string) (source, error) {
	if info, err := os.Stat(dir); err != nil {
		return source{}, hint.With(fmt.Errorf("cannot read %s: %w", dir, input.Cause(err)), "give the directory of a root module")
	} else if !info.IsDir() {
		return source{}, hint.With(fmt.Errorf("%s is not a directory", dir), `run "kcm sync terraform --state %s"`, text.Path(dir))
	}
	dir, err := resolved(dir)
	if err != nil {
		return source{}, err
	}
	tool, err := findProgram(dir)
	if err != nil {
		return source{}, err
	}
	run := func(env []string, args ...string) ([]byte, error) {
		out, err := program.Command{
			Name: tool, Args: append(args, "-no-color"), Dir: dir, Timeout: pullTimeout, Limit: maxState,
			Env: append(env, "TF_INPUT=0", "CHECKPOINT_DISABLE=1"),
		}.Output(ctx)
		name := filepath.Base(tool)
		if program.Said(err, ` init"`) || program.Said(err, name+" init") {
			return nil, hint.With(err, `run "%s init" in %s`, name, dir)
		}
		return out, hint.With(err, `run "%s %s" in %s to see the whole message`, name, strings.Join(args, " "), dir)
	}
	out, err := run(nil, "workspace", "show")
	if err != nil {
		return source{}, err
	}
	// Warnings can come first. The workspace is pinned, lest someone selects another now.
	workspace := strings.TrimSpace(string(out))
	workspace = workspace[strings.LastIndex(workspace, "\n")+1:]
	src := source{name: "the state of " + dir, place: dir + ":" + workspace}
	if src.data, err = run([]string{"TF_WORKSPACE=" + workspace}, "state", "pull"); err != nil {
		return source{}, err
	}
	if len(bytes.TrimSpace(src.data)) == 0 {
		return source{}, hint.With(fmt.Errorf("%s has no state in workspace %q", dir, workspace),
			`check the directory and the workspace, or run "%s apply" first`, filepath.Base(tool))
	}
	return src, nil
}

func findProgram(dir string) (string, error) {
	candidates := []string{"tofu", "terraform"}
	// The lock file begins by naming the command that wrote it.
	if lock, err := bounded.File(filepath.Join(dir, ".terraform.lock.hcl")); err == nil && bytes.Contains(lock, []byte(`"terraform init"`)) {
		slices.Reverse(candidates)
	}
	missing := hint.With(errors.New("neither tofu nor terraform is on PATH"), "install one, or give the state with --state FILE")
	if chosen := os.Getenv(programVariable); chosen != "" {
		candidates = []string{chosen}
		missing = hint.With(fmt.Errorf("%s is %q, which is not a program", programVariable, chosen), "correct or unset it")
	}
	for _, name := range candidates {
		if path, err := exec.LookPath(name); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", missing
}
