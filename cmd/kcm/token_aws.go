package main

import (
	"errors"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/urfave/cli/v2"

	"kcm/internal/aws/ekstoken"
	"kcm/internal/aws/follow"
	"kcm/internal/guard"
	"kcm/internal/guard/policy"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func awsTokenCommand() *cli.Command {
	return &cli.Command{
		Name:  "aws",
		Usage: "print the AWS credentials of this terminal's context",
		Description: `With the setting followAWS, the AWS CLI, Terraform and the SDKs run this command as
			their credential_process. It prints the keys that sign the context's tokens.`,
		UsageText: "kcm token aws",
		Action:    action(printAWSCredentials),
	}
}

func printAWSCredentials(c *invocation) error {
	state, ok := follow.Inherited()
	if !ok {
		return hint.With(errors.New("this terminal follows no EKS context"), `set "followAWS: true", then run "kcm use CONTEXT"`)
	}
	signer, grant, err := admitSigner(state.Signer)
	if err != nil {
		return err
	}
	signer.SelectFiles()
	request := ekstoken.Request{
		Region: signer.Region, Profile: signer.Profile, RoleARN: signer.RoleARN,
		SSOSession: signer.SSOSession, Account: signer.Account, SSORole: signer.SSORole, MFA: promptMFA, ReadRole: grant.ReadRole,
	}
	keys, err := withLogin(c.Context, func() (aws.Credentials, error) { return request.Credentials(c.Context) })
	if err != nil {
		return grant.Explain(err)
	}
	if until := grant.Until; !until.IsZero() && (!keys.CanExpire || until.Before(keys.Expires)) {
		keys.Expires = until // The tool then asks again.
	}
	reply := struct {
		Version         int
		AccessKeyID     string `json:"AccessKeyId"`
		SecretAccessKey string
		SessionToken    string    `json:",omitempty"`
		Expiration      time.Time `json:",omitzero"`
	}{1, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, keys.Expires.UTC().Truncate(time.Second)}
	return printJSON(reply)
}

// admitSigner returns whose credentials to print, and on which terms.
func admitSigner(s follow.Signer) (follow.Signer, guard.Grant, error) {
	// The caller is then "aws eks get-token" for an entry that names no profile. That
	// expects the shell's own credentials, and assumes any role itself.
	if os.Getenv("KUBERNETES_EXEC_INFO") != "" {
		return follow.Signer{Region: s.Region}, guard.Grant{}, nil
	}
	grant, err := tokenClient().Admit(policy.CloudKeys, merge.Context{Provider: "eks", ID: s.ID, Server: s.Server})
	return s, grant, err
}
