// Package plugin takes clusters from a program named kcm-provider-NAME, which
// prints a kubeconfig or a JSON listing. Its output counts only if it exits 0 in
// time and all of the output can be read. docs/providers.md has the protocol.
package plugin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/providers/internal/program"
)

const (
	prefix         = "kcm-provider-"
	defaultTimeout = time.Minute
)

var builtIn = []string{"aks", "eks", "file", "gke", "terraform"}

// A Provider runs one plugin.
type Provider struct {
	// Name is the NAME in kcm-provider-NAME, which is looked up on $PATH.
	Name string
	Args []string
	// Timeout defaults to a minute.
	Timeout time.Duration
	// Stderr, if set, gets the plugin's standard error as it comes.
	Stderr io.Writer
}

// Validate reports options that are malformed.
func (p Provider) Validate() error {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	switch {
	case p.Name == "" || strings.Trim(p.Name, plain) != "" || strings.ContainsAny(p.Name[:1], "-."):
		return hint.With(fmt.Errorf("%q is not the name of a provider", p.Name),
			`a plugin's name is the NAME in %sNAME; for a kubeconfig, run "kcm sync file PATH"`, prefix)
	case slices.Contains(builtIn, p.Name):
		return hint.With(fmt.Errorf("%q is built in, so no plugin can have that name", p.Name), "rename the plugin")
	case p.Timeout < 0:
		return hint.With(fmt.Errorf("the timeout %s is negative", p.Timeout), "give one such as 90s")
	}
	return nil
}

// Discover implements [kcm/providers.Provider].
func (p Provider) Discover(ctx context.Context, found func(merge.Listing)) error {
	if err := p.Validate(); err != nil {
		return err
	}
	out, err := program.Command{Name: p.program(), Args: p.Args, Timeout: cmp.Or(p.Timeout, defaultTimeout), Stderr: p.Stderr}.Output(ctx)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return p.unknown()
	case errors.Is(err, program.ErrTimeout):
		return hint.With(err, "allow it longer with --timeout, or run %s by itself to see what it waits for", p.program())
	case errors.Is(err, syscall.ENOEXEC), errors.Is(err, fs.ErrNotExist):
		// The file is there, so what is missing is its interpreter.
		return hint.With(err, `a script must begin with a line such as "#!/bin/sh", and have Unix line ends`)
	}
	var listings []merge.Listing
	if err == nil {
		listings, err = p.parse(decode.Text(out))
	}
	if err != nil {
		return hint.With(err, "%s", cmp.Or(hint.Of(err), fmt.Sprintf("run %s by itself to see what it does", p.program())))
	}
	for _, l := range listings {
		found(l)
	}
	return nil
}

func (p Provider) program() string { return prefix + p.Name }

func (p Provider) unknown() error {
	err := fmt.Errorf("there is no provider %q: %s is not on PATH", p.Name, p.program())
	if near := text.Nearest(p.Name, builtIn); near != "" {
		return hint.With(err, "the nearest built-in one is %q; a plugin must be an executable file on PATH", near)
	}
	return hint.With(err, "the built-in ones are %s; a plugin must be an executable file on PATH", strings.Join(builtIn, ", "))
}

func (p Provider) parse(out []byte) ([]merge.Listing, error) {
	if len(bytes.TrimSpace(out)) == 0 {
		return nil, hint.With(fmt.Errorf("%s printed nothing", p.program()), "%s", sayNone)
	}
	if err := yamledit.CheckValues(out); err != nil {
		return nil, fmt.Errorf("the output of %s: %w", p.program(), err)
	}
	if isListing(out) {
		return p.parseListing(out)
	}
	l, err := p.parseKubeconfig(out)
	return []merge.Listing{l}, err
}

// defaultScope keeps runs with other arguments from pruning each other. It holds
// their hash, since they may be secret.
func (p Provider) defaultScope() string {
	if len(p.Args) == 0 {
		return "default"
	}
	sum := sha256.Sum256([]byte(strings.Join(p.Args, "\x00")))
	return fmt.Sprintf("args-%x", sum[:6])
}
