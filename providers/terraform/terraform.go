// Package terraform finds the EKS, GKE and AKS clusters in a Terraform or OpenTofu
// state. It calls no cloud, and gives each cluster the entries that the cloud's
// own provider would. A scope is one state.
//
// KCM_TERRAFORM names the program that reads a directory's state. Without it that
// is whichever of tofu and terraform initialised the directory.
package terraform

import (
	"context"
	"errors"
	"io"

	"kcm/internal/aws/eksentry"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Provider lists the clusters in one state. The zero value reads the selected
// workspace of the working directory.
type Provider struct {
	// Dir is a root module's directory.
	Dir string
	// State is a file to read instead, or "-" for Stdin. It holds a raw state or
	// the output of "show -json".
	State string
	Stdin io.Reader

	// Profile and RoleARN say who reaches EKS clusters, which a state does not.
	Profile, RoleARN string
	// Auth is the program that makes EKS tokens: "kcm", which is the default,
	// "aws" or "aws-iam-authenticator". Command is the path of kcm.
	Auth, Command string
}

// Validate reports options that are malformed or contradict each other.
func (p Provider) Validate() error {
	if p.Dir != "" && p.State != "" {
		return hint.With(errors.New("a directory and --state name two states"), "give one of them")
	}
	return p.access().Validate()
}

func (p Provider) access() eksentry.Access {
	return eksentry.Access{Profile: p.Profile, RoleARN: p.RoleARN, Auth: p.Auth, Command: p.Command}
}

// Discover implements [kcm/providers.Provider].
func (p Provider) Discover(ctx context.Context, found func(merge.Listing)) error {
	if err := p.Validate(); err != nil {
		return err
	}
	src, err := p.read(ctx)
	if err != nil {
		return err
	}
	s, err := parse(src.name, src.data)
	if err != nil {
		return err
	}
	l := merge.Listing{Provider: "terraform", Scope: src.scope(s.lineage), Secondhand: true, Complete: true}
	switch {
	case s.blank:
		l.Complete = false
		l.Warning = `"show -json" prints the same for an empty state and a missing one, so nothing is pruned; use "state pull"`
	case src.place == "" && s.lineage == "":
		l.Complete = false
		l.Warning = `this input does not say which state it is, so it can never prune; "state pull" does`
	}
	addClusters(&l, s.instances, p.access().WithEnvironment())
	found(l)
	return nil
}
