package gate

import (
	"time"

	"kcm/internal/guard/policy"
)

// The routes and the local tokens of version 1 go on working for as long as a client has them.
const (
	routeLabelOne label[routeOne] = "kcm-route-1."
	tokenLabelOne label[tokenOne] = "kcm-local-1."
)

type limitsOne struct {
	Context, Cluster      string
	Access                policy.Level
	ReadOnly, HideSecrets bool
}

type routeOne struct {
	limitsOne
	route
}

type tokenOne struct {
	limitsOne
	Holders        []string
	Until, Expires time.Time
	Upstream       upstream
	Token          string
}

func (l limitsOne) target() Target {
	restrictions := policy.Restrictions{ReadOnly: policy.Limit{On: l.ReadOnly}, HideSecrets: l.HideSecrets}
	return Target{Context: l.Context, Cluster: l.Cluster, Level: l.Access, Restrictions: restrictions}
}

func openRoute(id *Identity, sealed string) (route, error) {
	if old, err := unseal(id, routeLabelOne, sealed); err == nil {
		old.Target = old.target()
		return old.route, nil
	}
	return unseal(id, routeLabel, sealed)
}

func openToken(id *Identity, sealed string) (token, error) {
	old, err := unseal(id, tokenLabelOne, sealed)
	if err != nil {
		return unseal(id, tokenLabel, sealed)
	}
	caller := policy.Caller{Via: policy.Pin, Terminals: old.Holders, Restrictions: policy.Restrictions{Until: old.Until}}
	return token{Target: old.target(), Origin: Origin{Caller: caller}, Upstream: old.Upstream, Bearer: old.Token, Expires: old.Expires}, nil
}
