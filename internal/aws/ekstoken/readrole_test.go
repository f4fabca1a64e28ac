package ekstoken_test

import (
	"encoding/base64"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/ekstoken"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

func TestTheReadRoleSignsInPlaceOfTheEntrysOwn(t *testing.T) {
	const far = "444455556666"
	env := testenv.New(t)
	env.Apply(t)
	env.AWS.Assign(standin.DefaultAccount, "Admin", "ReadOnly", "ReadWrite")
	env.AWS.Assign(far, "ViewOnly")
	if _, err := env.AWS.LogIn(env.Home, "corp", time.Hour); err != nil {
		t.Fatal(err)
	}
	env.Write(t, ".aws/config", standin.SSOConfig("corp")+
		"[profile boss]\nsso_session = corp\nsso_account_id = "+standin.DefaultAccount+"\nsso_role_name = Admin\n"+
		"[profile far]\nsource_profile = boss\nrole_arn = arn:aws:iam::"+far+":role/deployer\n")
	signerOf := func(r ekstoken.Request, readRole string) string {
		r.Cluster, r.Region, r.ReadRole = "prod", standin.DefaultRegion, readRole
		token, err := ekstoken.Get(t.Context(), r)
		if _, none := errors.AsType[awsauth.NoReadRole](err); none {
			return "none"
		} else if err != nil {
			t.Fatal(err)
		}
		call, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(token.Value, "k8s-aws-v1."))
		query, _ := url.ParseQuery(string(call))
		id, _, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
		key, _ := env.AWS.Key(id)
		return key.ARN
	}
	session := ekstoken.Request{SSOSession: "corp", Account: standin.DefaultAccount, SSORole: "Admin"}
	for _, round := range []string{"cold", "warm"} {
		for _, c := range []struct {
			ekstoken.Request
			glob, want string
		}{
			{session, "", "_Admin_"}, {session, "*Only", "_ReadOnly_"}, {session, "Read*", "none"}, {session, "View*", "none"},
			{ekstoken.Request{Profile: "boss"}, "*Only", "_ReadOnly_"}, {ekstoken.Request{Profile: "boss"}, "", "_Admin_"},
			{ekstoken.Request{Profile: "far"}, "*Only", far + ":assumed-role/AWSReservedSSO_ViewOnly_"},
			{ekstoken.Request{}, "*", "none"},
		} {
			if got := signerOf(c.Request, c.glob); !strings.Contains(got, c.want) {
				t.Errorf("%s, %v with %q is signed by %q, want %s", round, c.Flags(), c.glob, got, c.want)
			}
		}
	}
	env.AWS.Assign(standin.DefaultAccount, "Admin", "Viewer")
	if got := signerOf(session, "View*"); !strings.Contains(got, "_Viewer_") {
		t.Errorf("a role that was just assigned gives %q", got)
	}
}
