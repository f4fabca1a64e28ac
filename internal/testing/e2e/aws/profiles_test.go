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
	if s.parse(r).ARN == "" {
		return fails, details // AWS would not know the key
	}
	var chain []string
	for key, known := s.parse(r).Key, true; known; key, known = s.AWS.Key(key.AssumedBy) {
		chain = append(chain, madeUpSession.ReplaceAllString(key.ARN[strings.LastIndex(key.ARN, ":")+1:], ""))
	}
	return strings.Join(chain, " < "), details
}

// agreedSigner requires that kcm signs as the AWS CLI does, wherever that succeeds.
func agreedSigner(t *testing.T, build func(*setUp)) (cli, kcm string) {
	t.Helper()
	want, cliDetails := signerOf(t, build, "aws", "eks", "get-token")
	got, details := signerOf(t, build, "kcm", "token", "eks", "--verbose")
	if want != fails && got != want {
		t.Errorf("kcm has %q and the AWS CLI %q\n%s\n%s", got, want, details, cliDetails)
	}
	if strings.Contains(details[strings.Index(details, "kcm: ["):], "standin-") {
		t.Errorf("kcm printed a secret:\n%s", details)
	}
	return want, got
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
		"a CA bundle under ~": {"[profile p]\nKEYS" + role + "source_profile = p\nca_bundle = ~/ca.pem\n", "", "assumed-role/admin < user/keys"},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := agreedSigner(t, func(s *setUp) {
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

func TestWhatTheAWSCLIRefusesWorksAsInTheGoSDK(t *testing.T) {
	needCLI(t)
	const role, assumed = "role_arn = " + admin + "\n", "assumed-role/admin < user/keys"
	for name, c := range map[string]struct{ config, variables, want string }{
		"a pipe and a variable": {"[profile p]\ncredential_process = cat $HOME/k | head -1\n", "", "user/process"},
		"a tilde":               {"[profile p]\ncredential_process = cat ~/k\n", "", "user/process"},
		"an assignment":         {"[profile p]\ncredential_process = A=b cat k\n", "", "user/process"},
		"a quoted command":      {"[profile p]\ncredential_process = \"cat k\" ; it's mine\n", "", "user/process"},
		"quoted keys":           {"[profile p]\naws_access_key_id = \"<id>\"\naws_secret_access_key = '<secret>'\n", "", "user/keys"},
		"a repeated section":    {"[profile p]\nKEYS[profile p]\ncredential_process = cat k\n", "", "user/keys"},
		"a quoted source":       {"[profile p]\n" + role + "source_profile = \"q\" # base\n[profile q]\nKEYS", "", assumed},
		"a role with its keys":  {"[profile p]\nKEYS" + role, "", assumed},
		"a bare space":          {"[profile p]\n" + role + "source_profile = a b\n[profile a b]\nKEYS", "", assumed},
		"AWS_ACCESS_KEY":        {"", "AWS_ACCESS_KEY AWS_SECRET_KEY", "user/keys"},
		"AWS_SECRET_KEY":        {"", "AWS_ACCESS_KEY_ID AWS_SECRET_KEY", "user/keys"},
		"a spaced default":      {"[ default ]\nKEYS", "UNUSED UNUSED", "user/keys"},
		"a missing source":      {"[profile p]\nKEYS" + role + "source_profile = gone\n", "", fails},
	} {
		t.Run(name, func(t *testing.T) {
			cli, got := agreedSigner(t, func(s *setUp) { s.fill(c.config, c.variables) })
			if cli != fails || got != c.want {
				t.Errorf("the AWS CLI has %q and kcm %q, want %q", cli, got, c.want)
			}
		})
	}
}

func TestWhereBothReadingsWorkThatOfTheAWSCLIStands(t *testing.T) {
	needCLI(t)
	for _, c := range []struct{ config, variables string }{
		{"[default]\ncredential_process = cat k\n", "AWS_ACCESS_KEY AWS_SECRET_KEY"},
		{"[profile p]\ncredential_process = sh -c 'cat k' ; false\n", ""},
		{"[profile p]\ncredential_process = sh -c 'cat k' | false\n", ""},
	} {
		if cli, _ := agreedSigner(t, func(s *setUp) { s.fill(c.config, c.variables) }); cli != "user/process" {
			t.Errorf("%s: the AWS CLI has %q", c.config, cli)
		}
	}
}

func TestOnlyTheAttemptThatCountsIsHeard(t *testing.T) {
	s := newSetUp(newMachine(t))
	s.fill("[profile p]\ncredential_process = cat $HOME/k | head -1\n[profile q]\ncredential_process = cat $HOME/gone\n", "")
	if r := s.run("kcm token eks --cluster-name a --profile p", 0); r.Stderr != "" {
		t.Errorf("it printed %s", r.Stderr)
	}
	s.run("kcm token eks --cluster-name a --profile q", 1, s.Home+"/gone")
}

// fill writes a config file, and the output of a process to ~/k. With two variables it
// exports the keys in them, and otherwise it selects profile p.
func (s *setUp) fill(config, variables string) {
	keys := s.keys("keys")
	s.write("k", s.Read(s.t, s.processOutput("process", "")))
	s.write(".aws/config", strings.NewReplacer("KEYS", lines(keys), "<id>", keys[0][1], "<secret>", keys[1][1]).Replace(config))
	for i, name := range strings.Fields(variables) {
		s.set(name, keys[i][1])
	}
	if variables == "" {
		s.flags = []string{"--profile", "p"}
	}
}

// For a long round, add "-args -profiles 1000".
func TestGeneratedProfilesSignAsInTheAWSCLI(t *testing.T) {
	needCLI(t)
	outcomes := map[string]int{}
	for seed := range uint64(*profileCases) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			signer, _ := agreedSigner(t, func(s *setUp) {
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
