package gate

import (
	"slices"
	"strings"
	"sync"
	"time"

	"kcm/internal/guard"
	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/host/stamp"
	"kcm/internal/index"
	"kcm/internal/index/shortname"
	"kcm/internal/settings"
)

// rules are what the settings of one pin say now. A client can run for days on the
// route that it read at its start, and a level may be raised meanwhile.
type rules struct {
	stamps  stamp.Files
	levels  map[string]policy.Level
	journal settings.Journal
	aliases settings.Aliases
	names   []string
}

// A rulebook keeps the rules of each list of files, for as long as those are unchanged.
type rulebook struct {
	mu    sync.Mutex
	known map[string]rules
}

func (b *rulebook) of(o Origin) rules {
	if len(o.SettingsFiles) == 0 {
		return rules{}
	}
	key := strings.Join(slices.Concat(o.SettingsFiles, o.Files), "\n")
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.known[key]
	if r.stamps.Unchanged() {
		return r
	}
	// What cannot be read leaves the rules as they were.
	r.stamps = stamp.Files{}
	r.stamps.AddTimes(slices.Concat(settings.Inputs(o.SettingsFiles), o.Files, guard.MemoryPaths())...)
	if all, err := settings.LoadFiles(o.SettingsFiles); err == nil {
		r.journal = all.Journal
		if view, err := index.Load(o.Files); err == nil {
			r.levels, r.aliases = guard.New(all, view).Levels(), all.Aliases
			r.names, _ = view.Names() // without them, a message has the whole name
		}
	}
	if b.known == nil {
		b.known = map[string]rules{}
	}
	b.known[key] = r
	return r
}

func (r rules) shortName(context string) string {
	if !shortname.IsLong(context) || !slices.Contains(r.names, context) {
		return context
	}
	return r.aliases.Short(context, r.names)
}

// decide judges a client's action at this moment.
func (p *proxy) decide(c *client, a policy.Action) policy.Decision {
	s := policy.Situation{Caller: c.Origin.Caller, Context: c.Target.Context, Now: time.Now()}
	r := p.rules.of(c.Origin)
	s.Level = c.Target.Level.Stricter(r.levels[c.Target.Cluster])
	// An unlock only ever allows more, so most reads need not look for one.
	if d := policy.Decide(s, a); d.Verdict == policy.Allow {
		return d
	}
	if s.Level.Guards() {
		s.Unlocks = append(unlock.Of(c.Target.Cluster, s.Terminals), p.commands.runOut(c, s.Now)...)
	}
	s.Short = r.shortName(s.Context)
	return policy.Decide(s, a)
}
