package aws

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
)

var profileCases = flag.Int("profiles", 20, "how many generated AWS set-ups to compare with the AWS CLI")

// fails stands for the signer when there is no token.
const fails = "no token"

// madeUpSession is the session name that a program chooses when the profile has none.
var madeUpSession = regexp.MustCompile(`/(kcm|botocore-session-\d+)$`)

// signerOf builds a set-up on a new machine, and returns who signs a program's token,
// followed by each identity that led there. Each program needs a machine of its own,
// because a refresh changes the files.
func signerOf(t *testing.T, build func(*setUp), command ...string) (signer, details string) {
	s := newSetUp(newMachine(t))
	build(s)
	args := slices.Concat(command[1:], []string{"--cluster-name", "a", "--region", "us-east-1"}, s.flags)
	r := s.Run(command[0], args...)
	details = fmt.Sprintf("%s %q\n%s\n%s", command[0], args, s.log.String(), r.Stderr)
	if r.Code != 0 {
		return fails, details
	}
	var chain []string
	for key, known := s.parse(r).Key, true; known; key, known = s.AWS.Key(key.AssumedBy) {
		chain = append(chain, madeUpSession.ReplaceAllString(key.ARN[strings.LastIndex(key.ARN, ":")+1:], ""))
	}
	return strings.Join(chain, " < "), details
}

// agreedSigner requires that kcm and the AWS CLI sign as the same identity, or both fail.
func agreedSigner(t *testing.T, build func(*setUp)) string {
	t.Helper()
	want, cliDetails := signerOf(t, build, "aws", "eks", "get-token")
	got, details := signerOf(t, build, "kcm", "token", "eks", "--verbose")
	if got != want {
		t.Errorf("kcm has %q and the AWS CLI %q\n%s\n%s", got, want, details, cliDetails)
	}
	if strings.Contains(details[strings.Index(details, "kcm: ["):], "standin-") {
		t.Errorf("kcm printed a secret:\n%s", details)
	}
	return want
}

func needCLI(t *testing.T) {
	t.Helper()
	testenv.Long(t, "starts the AWS CLI many times")
	testenv.Need(t, "aws")
}

func TestProfilesThatTheSDKReadsOtherwise(t *testing.T) {
	needCLI(t)
	const sso, role = "sso_account_id = " + account + "\nsso_role_name = Admin\n", "role_arn = " + admin + "\n"
	const ssoRole = "assumed-role/AWSReservedSSO_Admin_0123456789abcdef/user"
	for name, c := range map[string]struct{ config, credentials, want string }{
		"Identity Center beside old keys": {"[profile p]\nsso_session = corp\n" + sso, "[p]\nKEYS", ssoRole},
		"a quoted name as its own source": {
			"[profile p]\n" + role + "source_profile = Team One\n[profile 'Team One']\nKEYS" + role + "source_profile = Team One\n",
			"", "assumed-role/admin < user/keys",
		},
		"a process beside keys":          {"[profile p]\nKEYSPROCESS", "", "user/process"},
		"a quoted session":               {"[profile p]\nsso_session = Acme Co\n" + sso, "", ssoRole},
		"a source and no role":           {"[profile p]\nsource_profile = q\nPROCESS[profile q]\nKEYS", "", "user/process"},
		"a role, a source and a process": {"[profile p]\n" + role + "source_profile = q\nPROCESS", "[q]\nKEYS", "assumed-role/admin < user/keys"},
		"a session and a process":        {"[profile p]\nsso_session = corp\nPROCESS", "", "user/process"},
		"a role on a console login": {
			"[profile p]\n" + role + "source_profile = q\n[profile q]\nlogin_session = " + consoleSession + "\n",
			"", "assumed-role/admin < user/refreshed",
		},
		"a CA bundle under ~":        {"[profile p]\nKEYS" + role + "source_profile = p\nca_bundle = ~/ca.pem\n", "", "assumed-role/admin < user/keys"},
		"a heading that comes twice": {"[profile p]\nKEYS[profile p]\nPROCESS", "", fails},
	} {
		t.Run(name, func(t *testing.T) {
			got := agreedSigner(t, func(s *setUp) {
				fill := strings.NewReplacer("KEYS", lines(s.keys("keys")), "PROCESS", "credential_process = cat '"+s.processOutput("process", "")+"'\n")
				s.write(".aws/config", fill.Replace(c.config)+"[sso-session corp]\n"+lines(portal)+"[sso-session 'Acme Co']\n"+lines(portal))
				s.write(".aws/credentials", fill.Replace(c.credentials))
				s.logIn(lives[0])
				s.consoleLogIn(s.timeIn(lives[2]))
				if strings.Contains(c.config, "ca_bundle") {
					s.serveTLS()
				}
				s.flags = []string{"--profile", "p"}
			})
			if got != c.want {
				t.Errorf("the AWS CLI has %q, want %q", got, c.want)
			}
		})
	}
}

// For a long round, add "-args -profiles 1000".
func TestGeneratedProfilesSignAsInTheAWSCLI(t *testing.T) {
	needCLI(t)
	outcomes := map[string]int{}
	for seed := range uint64(*profileCases) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			signer := agreedSigner(t, func(s *setUp) {
				s.dice = rand.New(rand.NewPCG(seed, 1))
				s.generate()
			})
			outcomes[regexp.MustCompile(`[-_][^ ]*`).ReplaceAllString(signer, "")]++
		})
	}
	t.Log(outcomes)
	if outcomes[fails] > *profileCases*2/3 {
		t.Errorf("too few set-ups gave a token to show anything: %v", outcomes)
	}
}
