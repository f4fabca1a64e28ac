package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/eksentry"
	"kcm/internal/aws/ekstoken"
	"kcm/internal/guard/gate/ready"
	"kcm/internal/guard/levelcache"
	"kcm/internal/guard/policy"
	"kcm/internal/host/stamp"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/settings"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

// A Client is the program that runs "kcm token".
type Client struct {
	policy.Caller
	// Files are its real kubeconfigs, or none for the usual one.
	Files []string
}

// A Grant lets a real credential be handed out.
type Grant struct {
	// Until is when the credential must end, or zero.
	Until time.Time
	// ReadRole, unless it is empty, matches the only roles that may sign.
	ReadRole string
	// refusal is then the error to give if the login has no such role.
	refusal error
}

// Explain turns the lack of a read role into the guard's refusal, and leaves any other error as it is.
func (g Grant) Explain(err error) error {
	if lack, ok := errors.AsType[awsauth.NoReadRole](err); ok {
		return hint.With(fmt.Errorf("%w; %w", g.refusal, lack), "%s", hint.Of(g.refusal))
	}
	return err
}

// AdmitEKSToken asks the guard about a token. byID says that the request names its cluster by ID.
func (c Client) AdmitEKSToken(r ekstoken.Request, byID bool) (Grant, error) {
	token := eksToken{
		Target: eksentry.Target{Cluster: r.Cluster, Region: r.Region, Account: cmp.Or(eksentry.RoleAccount(r.RoleARN), r.Account)},
		ByID:   byID,
		Signer: eksentry.Access{Profile: r.Profile, SSOSession: r.SSOSession, SSORole: r.SSORole, RoleARN: r.RoleARN}.WithEnvironment(),
	}
	return c.admit(policy.Credential, true, r.Flags(), func(g *Guard, files []string) ([]merge.Context, error) {
		return g.contextsForEKS(token, sync.OnceValues(func() (*api.Config, error) {
			read, err := store.New(files...).Read()
			if err != nil {
				return nil, err
			}
			return merge.NewPlan(read).Config()
		}))
	})
}

// Admit is AdmitEKSToken for a credential, or the cloud keys, of a synced cluster.
func (c Client) Admit(kind policy.Kind, cluster merge.Context) (Grant, error) {
	flags := map[string]string{"server": cluster.Server, "id": cluster.ID}
	return c.admit(kind, kind == policy.CloudKeys, flags, func(g *Guard, _ []string) ([]merge.Context, error) {
		return g.contextsOf(cluster), nil
	})
}

// admit decides for all the contexts that find returns. onAWS says that a read role could sign.
func (c Client) admit(kind policy.Kind, onAWS bool, flags map[string]string, find func(*Guard, []string) ([]merge.Context, error)) (Grant, error) {
	request, action := levelcache.Request{Flags: flags, Files: c.Files}, policy.Action{Kind: kind}
	if readRole, ok := request.Allows(c.Caller); ready.ForGate() || ok && readRole == "" {
		return Grant{}, nil
	}
	if err := policy.Decide(policy.Situation{Caller: c.Caller}, action).Err(); err != nil {
		return Grant{}, err
	}
	stamps := stamp.Files{}
	stamps.Add(settings.Inputs(settings.AbsolutePaths())...)
	all, err := settings.Load()
	if err != nil && settings.MayHoldRule() {
		return Grant{}, err
	} else if err != nil || !New(all).Guards() {
		levelcache.StoreUnguarded(stamps)
		return Grant{}, nil
	}

	// A plugin is not told which file its client read, so the usual one counts too.
	own, usual := kubeconfig.Files(c.Files...), kubeconfig.Paths("")
	stamps.Add(slices.Concat(own, usual, MemoryPaths())...)
	var views []index.View
	for _, files := range slices.CompactFunc([][]string{own, usual}, slices.Equal) {
		view, err := index.Load(files)
		if err != nil {
			return Grant{}, err
		}
		views = append(views, view)
	}
	g := New(all, views...)
	contexts, err := find(g, kubeconfig.Files(slices.Concat(own, usual)...))
	if err != nil {
		return Grant{}, err
	} else if g.broken {
		return Grant{}, hint.With(errors.New("the guard cannot read the kubeconfig"), `run "kcm doctor"`)
	}
	var (
		grant    Grant
		level    policy.Level
		readRole string
	)
	if onAWS {
		readRole = string(all.Protected.ReadRole)
	}
	for _, each := range contexts {
		s := g.Situation(c.Caller, each)
		plain := policy.Decide(s, action)
		s.ReadRole = readRole != ""
		switch d := policy.Decide(s, action); {
		case d.Verdict == policy.Refuse:
			return Grant{}, g.explain(d, each)
		case d.AsReadRole:
			grant.ReadRole, grant.refusal = readRole, g.explain(plain, each)
		}
		grant.Until, level = policy.Earlier(grant.Until, plain.Unlock.Until), level.Stricter(s.Level)
	}
	request.Store(level, readRole, stamps)
	return grant, nil
}

// explain returns a refusal as an error. Where the kubeconfigs lack c, the usual remedy would not work.
func (g *Guard) explain(d policy.Decision, c merge.Context) error {
	switch {
	case c.Server == "":
		err := fmt.Errorf("cluster %q is %s, and no context leads to it", c.Name, g.Level(c))
		return hint.With(err, `run "kcm sync", and then "kcm unlock" for its context`)
	case g.isFormer(c):
		return hint.With(d.Err(), `name the file that has it in KUBECONFIG, and use "kcm exec" or "kcm unlock"; `+
			`if it needs no protection, run "kcm protect --forget %s"`, text.Word(c.Name))
	}
	return d.Err()
}
