package pin

import (
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/guard/policy"
	"kcm/internal/host/process"
	"kcm/internal/host/stored"
)

// An earlier is a record of version 1 or 2. In version 1, a pin was a small file that
// went first in a list, and Implicit said that KUBECONFIG had been unset.
type earlier struct {
	Pin
	Owner           int       `json:"owner"`
	Terminal        string    `json:"terminal"`
	Written         string    `json:"written"`
	Until, Deadline time.Time `json:",omitzero"`
	Added           []string
	Entries         string

	ReadOnly, HideSecrets, Private, Isolated, Shrunk, Implicit bool
}

func decodeEarlier(data []byte) *Pin {
	old, err := stored.Format[earlier]{Version: 2}.Decode(data)
	if err != nil {
		if old, err = (stored.Format[earlier]{Version: 1}).Decode(data); err != nil {
			return nil
		}
	}
	p, name := &old.Pin, strings.TrimSuffix(filepath.Base(old.Path), ".yaml")
	p.Owner = Owner{Shell, process.ID{PID: old.Owner}}
	switch {
	case old.Private:
		p.Owner.Kind, p.Frozen = Command, old.Written != "" && !p.Owner.Process.Gone()
	case old.Owner == 0:
		p.Owner.Kind = Nobody
	case strings.HasPrefix(name, "0-"):
		p.Owner.Kind = Folder
	}
	p.Terminal = Terminal{ID: old.Terminal}

	p.Scope = Scope{Kind: All}
	if old.Isolated {
		p.Scope = Scope{Kind: Listed, Contexts: old.Added}
	} else if old.Shrunk {
		p.Scope = Scope{Kind: Trimmed, Contexts: old.Added}
	}
	p.Restrictions = policy.Restrictions{
		ReadOnly: policy.Limit{On: old.ReadOnly}, HideSecrets: old.HideSecrets,
		Confined: old.Private && old.ReadOnly, Until: policy.Earlier(old.Deadline, old.Until),
	}
	if old.Implicit {
		p.Before = Variables{KubeconfigVariable: nil}
	}

	// Those releases dated a pin at the start of 2000, to tell when a tool had written it.
	p.Written.Time = time.Unix(946684800, 0)
	if old.Written != "" {
		content := Content{ID: old.Written, Sum: old.Written, Entries: old.Entries, Context: p.Context, Namespaces: p.Namespaces(), IDOnce: true}
		if old.Entries == "" {
			content.File = "whole/" + name
		}
		p.Contents = []Content{content}
	}
	return p
}
