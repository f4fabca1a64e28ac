//go:build linux

package tunnels

import (
	"strings"
	"testing"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/standin/ssm"
	"kcm/internal/testing/testenv"
)

func TestThroughSSM(t *testing.T) {
	plugin := testenv.Need(t, "session-manager-plugin")
	s := newSite(t)
	bastion := map[string]string{"Name": "bastion"}
	service := ssm.Start(s.Env, ssm.Instance{ID: "i-0aa", Tags: bastion, Offline: true}, ssm.Instance{ID: "i-0bb", Tags: bastion})
	last := func() ssm.Session { return service.Sessions()[len(service.Sessions())-1] }
	work := standin.Key{ID: "AKIAWORK000000000000", Secret: "work-secret", ARN: "arn:aws:iam::" + standin.DefaultAccount + ":user/work"}
	s.AWS.AddKey(work)
	s.Write(t, ".aws/credentials", "[work]\naws_access_key_id = "+work.ID+"\naws_secret_access_key = "+work.Secret+"\n")

	s.test(t, "the context's own identity starts the session", func(u user) {
		u.runs("kcm sync eks --region us-east-1 --profile work --via ssm://tag:Name=bastion", "1 added")
		u.runs("AWS_REGION=eu-west-1 kubectl auth whoami", "user/work")
		u.is("user/work")
		if got := last(); len(service.Sessions()) != 1 || got.Target != "i-0bb" || got.Key != work.ID || got.Region != "us-east-1" {
			u.Errorf("the sessions are %+v", service.Sessions())
		}
		service.TimeOut()
		u.awaitState("down")
		u.is("user/work")
		if u.runs("kcm tunnel stop"); len(service.Sessions()) != 2 || !last().Terminated {
			u.Errorf("the sessions are %+v", service.Sessions())
		}
	})
	for name, cut := range map[string]func(){"a silent agent": service.Silence, "a session that cannot be resumed": service.Drop} {
		s.test(t, "no call fails after "+name, func(u user) {
			u.hasLab("ssm://i-0bb")
			u.is("admin")
			before := len(service.Sessions())
			cut()
			// Unlike most of kubectl's commands, this one does not try again.
			u.runs("kubectl get --raw /version", "gitVersion")
			u.is("admin")
			if all := service.Sessions(); len(all) != before+1 || !all[before-1].Terminated {
				u.Errorf("after %d sessions, they are %+v", before, all)
			}
		})
	}
	s.test(t, "a throttled call is made again", func(u user) {
		u.hasLab("ssm://tag:Name=bastion")
		service.Throttle(2)
		u.runs("kcm tunnel open")
	})
	s.test(t, "a stop leaves no socket", func(u user) {
		u.hasLab("ssm://i-0bb")
		u.runs(`export TMPDIR=$(mktemp -d /tmp/k.XXXXXX); kcm tunnel open && ls $TMPDIR && kcm tunnel stop && rmdir $TMPDIR`, "mux.sock")
	})
	s.test(t, "the hop can name a profile and a region", func(u user) {
		u.hasLab("ssm://i-0bb?profile=work&region=eu-west-1")
		u.is("admin")
		if got := last(); got.Key != work.ID || got.Region != "eu-west-1" {
			u.Errorf("the session is %+v", got)
		}
	})
	s.test(t, "a failure names the hop", func(u user) {
		u.hasLab("ssm://i-0aa")
		u.fails("kubectl get ns", "via ssm://i-0aa", "TargetNotConnected", "SSM agent")
		u.hasLab("ssm://tag:Name=other")
		u.fails("kubectl get ns", "no instance with the tag Name=other is online in us-east-1")
		u.hasLab("ssm://i-0bb")
		u.fails("rm -f $XDG_STATE_HOME/kcm/path.json; PATH=/nonexistent "+testenv.Kcm(u)+" tunnel open", "session-manager-plugin is not on PATH")
		u.runs("kubectl config set-cluster lab --server https://127.0.0.1:1 && kcm tunnel apply")
		u.fails("kubectl get ns", "via ssm://i-0bb: it cannot reach 127.0.0.1:1")
	})
	s.test(t, "a newer plugin gets no token on its command line", func(u user) {
		check.Script(u, u.Env, "session-manager-plugin", `[ "$1" != --version ] || exec echo 1.2.536.0
			echo "$@" >~/arguments; shift; exec `+plugin+` "$AWS_SSM_START_SESSION_RESPONSE" "$@"`)
		u.hasLab("ssm://i-0bb")
		u.is("admin")
		if got := u.Read(u, "arguments"); !strings.HasPrefix(got, "AWS_SSM_START_SESSION_RESPONSE us-east-1 StartSession") {
			u.Errorf("its arguments are %s", got)
		}
	})
}
