package guard

import (
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/eksentry"
	"kcm/internal/guard/policy"
	"kcm/internal/settings"
	"kcm/internal/source"
)

// A ReadRole is what this machine's files say about the role that signs in place of a context's own.
type ReadRole struct {
	Pattern settings.Glob `json:"pattern"`
	// Name is the role, or Problem says why there is none. Both are empty until a
	// credential has been asked for.
	Name    string `json:"name,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// ReadRole returns the role that a real credential for user would be made for, or nil
// if protected.readRole plays no part in s.
func (g *Guard) ReadRole(s policy.Situation, user *api.AuthInfo) *ReadRole {
	s.ReadRole = g.rules.ReadRole != "" && eksentry.TargetOf(user).Cluster != ""
	if !policy.Decide(s, policy.Action{Kind: policy.Credential}).AsReadRole {
		return nil
	}
	name, err := awsauth.ReadRoleOf(user, string(g.rules.ReadRole))
	role := &ReadRole{Pattern: g.rules.ReadRole, Name: name}
	if err != nil {
		role.Problem = err.Error()
	}
	return role
}

// Access is [policy.Situation.Access] for a context whose real user entry is user.
func (g *Guard) Access(s policy.Situation, user *api.AuthInfo) policy.Level {
	role := g.ReadRole(s, user)
	s.ReadRole = role != nil && role.Problem == ""
	return s.Access(source.AsksKcm(user))
}
