// Package eject rewrites the entries that run kcm, so that they work without it.
//
// Marks stay as they are. A later sync therefore takes the new credential for the
// user's own edit, and keeps it.
package eject

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/eksentry"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/source"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
	"kcm/merge"
)

// A Report is what ejecting does.
type Report struct {
	// Changes has each context whose user runs kcm: updated, or refused with the reason.
	Changes []merge.Change
	// Profiles must be added to the AWS config before the plan is written.
	Profiles []awsauth.RoleProfile
}

// Plan points each user that gets an EKS token from kcm at the AWS CLI. It leaves
// any other user that runs kcm as it is, and reports it.
func Plan(p *merge.Plan) (Report, error) {
	config, err := p.Config()
	if err != nil {
		return Report{}, err
	}
	contexts := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
		user := config.Contexts[name].AuthInfo
		contexts[user] = append(contexts[user], name)
	}
	var (
		changes   []merge.Change
		profiles  awsauth.RoleProfiles
		converted = api.NewConfig()
	)
	for _, name := range slices.Sorted(maps.Keys(config.AuthInfos)) {
		user := config.AuthInfos[name]
		if !runsKcm(user) {
			continue
		}
		change := merge.Change{Action: merge.Updated}
		if err := convert(user, accountName(config, contexts[name]), &profiles); err != nil {
			change = merge.Change{Action: merge.Refused, Detail: "it still needs kcm: " + err.Error(), Hint: hint.Of(err)}
		} else {
			converted.AuthInfos[name] = user
		}
		if len(contexts[name]) == 0 {
			contexts[name] = []string{"user " + name}
		}
		for _, change.Context = range contexts[name] {
			changes = append(changes, change)
		}
	}
	return Report{changes, profiles.Missing}, p.Put(converted)
}

// runsKcm also finds kcm behind a wrapper, in a script, and under another name.
func runsKcm(u *api.AuthInfo) bool {
	plugin := u.Exec
	if plugin == nil {
		return false
	}
	words := slices.Concat([]string{plugin.Command}, strings.Fields(strings.Join(plugin.Args, " ")))
	for i, word := range words[1:] {
		if kubeconfig.IsKcm(strings.Trim(words[i], `"'`)) && (word == "token" || word == "tunnel") {
			return true
		}
	}
	return kubeconfig.TunnelOf(u) != nil || source.AsksKcm(u) || kubeconfig.IsKcm(plugin.Command)
}

// convert changes the plugin of u, or says why it cannot.
func convert(u *api.AuthInfo, accountName string, profiles *awsauth.RoleProfiles) error {
	if tunnel := kubeconfig.TunnelOf(u); tunnel != nil {
		return hint.With(errors.New("kcm opens its tunnel through "+tunnel.Via),
			`run "kcm tunnel apply CONTEXT --via none", eject again, and open the tunnel yourself`)
	}
	// A wrapper such as env or aws-vault stays, with the AWS CLI in kcm's place.
	words := slices.Concat([]string{u.Exec.Command}, u.Exec.Args)
	at := slices.Index(words, "token")
	call, ok := eksentry.ParseCall(words[max(at, 0):])
	const byHand = `give it a credential with "kubectl config set-credentials", or remove it with "kcm rm"`
	if at > 0 && at+1 < len(words) && words[at+1] != "eks" {
		return hint.With(fmt.Errorf(`only "kcm token %s" can fetch its credential`, secret.Text(words[at+1])), byHand)
	}
	if at < 1 || !ok {
		return hint.With(errors.New(`it runs kcm in a script, or with unknown arguments`), byHand)
	}
	if call.SSOSession != "" {
		var err error
		if call.Profile, err = profileFor(call, u, accountName, profiles); err != nil {
			return err
		}
	}
	cli := call.ForCLI()
	// A desktop program has a short PATH. A wrapper that looks kcm up may have a PATH of its own.
	if at == 1 || filepath.IsAbs(words[at-1]) {
		cli.Command = source.Lasting(cli.Command)
	}
	words = slices.Concat(words[:at-1], []string{cli.Command}, cli.Args)
	u.Exec.Command, u.Exec.Args, u.Exec.InstallHint = words[0], words[1:], ""
	return nil
}

// profileFor returns the profile that stands for a call's Identity Center role.
func profileFor(call eksentry.Call, u *api.AuthInfo, accountName string, profiles *awsauth.RoleProfiles) (string, error) {
	if call.Region == "" || call.Account == "" || call.SSORole == "" {
		return "", hint.With(errors.New("it lacks --region, --account or --sso-role"), "add that to its arguments, and eject again")
	}
	role := call.Access
	role.AccountName = accountName
	for _, v := range u.Exec.Env {
		switch v.Name {
		case "AWS_CONFIG_FILE":
			role.ConfigFile = xdg.ExpandHome(v.Value)
		case "AWS_SHARED_CREDENTIALS_FILE":
			role.CredentialsFile = xdg.ExpandHome(v.Value)
		}
	}
	return profiles.Name(role, call.Account)
}

// accountName returns the account's name from the mark of a user's context, or "".
func accountName(config *api.Config, contexts []string) string {
	for _, name := range contexts {
		if mark := kubeconfig.ReadMark(config.Contexts[name].Extensions); mark != nil {
			return mark.Facts["accountName"]
		}
	}
	return ""
}
