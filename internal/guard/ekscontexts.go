package guard

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/eksentry"
	"kcm/merge"
)

// An eksToken is a request for a token, as far as it tells which cluster is meant.
type eksToken struct {
	eksentry.Target
	// ByID says that Cluster is the ID of a cluster on an Outpost, which the index lacks.
	ByID   bool
	Signer eksentry.Access
}

// contextsForEKS returns the contexts that a token may be meant for. A token names no
// account, and many accounts have a cluster called "main", so the signer narrows the
// choice where it can. config is called only if the index does not tell enough.
func (g *Guard) contextsForEKS(token eksToken, config func() (*api.Config, error)) ([]merge.Context, error) {
	g.once.Do(g.survey)
	signed, named, err := token.candidates(g.contexts, config)
	if err != nil || len(signed) > 0 {
		return signed, err
	}
	// The client may have read a file that this process is not told of.
	signedElsewhere, namedElsewhere, err := token.candidates(g.former, config)
	switch {
	case err != nil || len(signedElsewhere) > 0:
		return slices.Concat(signedElsewhere, named), err
	case len(named)+len(namedElsewhere) > 0:
		return slices.Concat(named, namedElsewhere), nil
	}
	return []merge.Context{token.asContext()}, nil
}

// candidates returns the contexts of the token's cluster that have its signer, and the others.
func (token eksToken) candidates(contexts []merge.Context, config func() (*api.Config, error)) (signed, named []merge.Context, err error) {
	for _, c := range contexts {
		has, identity, err := targetOf(c, token.ByID, config)
		if err != nil {
			return nil, nil, err
		}
		if has.Cluster != token.Cluster || !compatible(has.Region, token.Region) {
			continue
		}
		// A role of one account may be let into a cluster of another.
		sameAccount := compatible(has.Account, token.Account)
		if identity == token.Signer.Identity() && (sameAccount || token.Signer.RoleARN != "") {
			signed = append(signed, c)
		} else if sameAccount {
			named = append(named, c)
		}
	}
	// A refusal names the first, and it is the synced ones that run "kcm token".
	slices.SortStableFunc(signed, func(a, b merge.Context) int { return cmp.Compare(b.Provider, a.Provider) })
	return signed, named, nil
}

// asContext stands for a cluster that no context has. A rule may match what the request says about it.
func (token eksToken) asContext() merge.Context {
	role := cmp.Or(token.Signer.RoleARN[strings.LastIndex(token.Signer.RoleARN, "/")+1:], token.Signer.SSORole)
	facts := map[string]string{"cluster": token.Cluster}
	for key, value := range map[string]string{"region": token.Region, "account": token.Account, "role": role} {
		if value != "" {
			facts[key] = value
		}
	}
	return merge.Context{Name: token.Cluster, Facts: facts}
}

func compatible(a, b string) bool { return a == "" || b == "" || a == b }

// targetOf returns the cluster that a context asks a token for, and its signer's identity.
func targetOf(c merge.Context, byID bool, config func() (*api.Config, error)) (eksentry.Target, string, error) {
	arn, err := eksentry.ParseARN(c.ID)
	synced := err == nil
	if synced && !byID || !strings.HasPrefix(c.Auth, "exec ") {
		return eksentry.Target{Cluster: arn.Name, Region: arn.Region, Account: arn.Account}, c.Identity, nil
	}
	all, err := config()
	if err != nil {
		return eksentry.Target{}, "", err
	}
	signer, _ := eksentry.SignerOf(all.AuthInfos[c.User])
	return eksentry.TargetOf(all.AuthInfos[c.User]), signer.Identity(), nil
}

// contextsOf returns the contexts of a cluster that is known by its server and its
// provider's ID. The ID finds a context whose server the user has changed.
func (g *Guard) contextsOf(cluster merge.Context) []merge.Context {
	g.once.Do(g.survey)
	elsewhere := func(c merge.Context) bool { return !SameCluster(c, cluster) }
	return slices.DeleteFunc(slices.Concat(g.contexts, g.former), elsewhere)
}
