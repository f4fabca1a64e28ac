package contextenv

import (
	"cmp"
	"os"
	"strings"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/eksentry"
	"kcm/internal/aws/follow"
	"kcm/internal/index"
	"kcm/internal/source"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
)

// awsVariables returns the variables that make the AWS CLI and SDKs act as the
// context e of a pin. A context that is not on EKS has none.
func awsVariables(p *pin.Pin, view index.View, e index.Entry) (pin.Variables, error) {
	if !strings.HasPrefix(e.Auth, "exec") {
		return nil, nil
	}
	user, err := keeper.RealUser(view, e.Name)
	if err != nil {
		return nil, err
	}
	call, ok := eksentry.SigningOf(user)
	if !ok {
		return nil, nil
	}
	before := p.Leave()
	own := func(name string) string {
		if value, changed := before[name]; changed {
			return *cmp.Or(value, new(""))
		}
		return os.Getenv(name)
	}
	signer := follow.Signer{
		ID: e.ID, Server: e.Server, Region: cmp.Or(call.Region, e.Facts["region"]),
		Profile: call.Profile, SSOSession: call.SSOSession, Account: call.Account, SSORole: call.SSORole, RoleARN: call.RoleARN,
		ConfigFile: call.ConfigFile, CredentialsFile: call.CredentialsFile,
	}
	// Such a context acts as the shell's own credentials, and so do the AWS tools already.
	ambient := signer.Profile+signer.SSOSession+signer.RoleARN == ""
	// Such a token program would look for kcm's profile in a file that lacks it.
	ownFile := !call.ByKcm && signer.Profile == "" && signer.ConfigFile != ""
	if ambient || ownFile {
		return follow.Variables(signer, "", "", own), nil
	}
	file, profile, err := awsauth.WriteFollowConfig(own("AWS_CONFIG_FILE"), source.Self(), signer.Profile)
	if err != nil {
		return nil, err
	}
	return follow.Variables(signer, file, profile, own), nil
}

// UseOwnAWSVariables undoes followAWS in this process, so that kcm's syncs and tokens,
// and the programs that they run, go by the variables that the user set.
func UseOwnAWSVariables() {
	follow.Undo()
	if !follow.KeysHidden() {
		return
	}
	if inherited := pin.Inherited(); inherited != nil {
		follow.RestoreKeys(pin.Load(inherited.Path).Before)
	}
}
