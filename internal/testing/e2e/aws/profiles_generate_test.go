package aws

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"kcm/internal/testing/standin"
)

// A setUp is the AWS files and variables of a machine, and the flags that select a profile.
type setUp struct {
	machine
	dice  *rand.Rand
	flags []string
	// faultless keeps out what spoils the files as a whole, which kcm forgives to exported keys.
	faultless bool
	// log describes it, for a failure's message.
	log strings.Builder
}

// A setting is a key and its value.
type setting [2]string

var (
	portal = []setting{{"sso_start_url", standin.StartURL}, {"sso_region", standin.DefaultRegion}}
	// lives lie on both sides of the times at which the AWS CLI refreshes.
	lives = []time.Duration{time.Hour, 8 * time.Minute, 2 * time.Minute, -time.Minute}
)

func newSetUp(m machine) *setUp {
	m.Unset("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	m.Set("AWS_MAX_ATTEMPTS", "1")
	m.AWS.Assign(account, "Admin", "Viewer")
	return &setUp{machine: m, dice: rand.New(rand.NewPCG(0, 0))}
}

func pick[T any](s *setUp, choices []T) T       { return choices[s.dice.IntN(len(choices))] }
func (s *setUp) oneOf(choices ...string) string { return pick(s, choices) }
func (s *setUp) chance(percent int) bool        { return s.dice.IntN(100) < percent }
func (s *setUp) fault(percent int) bool         { return s.chance(percent) && !s.faultless }

func (s *setUp) write(name, content string) string {
	fmt.Fprintf(&s.log, "-- %s --\n%s\n", name, content)
	return s.Write(s.t, name, content)
}

func (s *setUp) set(name, value string) {
	fmt.Fprintf(&s.log, "%s=%s\n", name, value)
	s.Set(name, value)
}

func lines(settings []setting) string {
	var b strings.Builder
	for _, s := range settings {
		b.WriteString(s[0] + " = " + s[1] + "\n")
	}
	return b.String()
}

// keys returns the keys of a new user, whose name tells where they were put.
func (s *setUp) keys(user string) []setting {
	k := s.AWS.NewKey(account, user)
	return []setting{{"aws_access_key_id", k.ID}, {"aws_secret_access_key", k.Secret}}
}

// timeIn returns a time in one of the forms that tools write.
func (s *setUp) timeIn(d time.Duration) string {
	at := time.Now().Add(d).UTC()
	east := at.In(time.FixedZone("", 2*3600))
	return s.oneOf(at.Format(time.RFC3339), at.Format(time.RFC3339Nano), east.Format(time.RFC3339),
		east.Format("2006-01-02T15:04:05-0700"), at.Format("2006-01-02T15:04:05UTC"), at.Format("2006-01-02 15:04:05+00:00"),
		at.Format("2006-01-02 15:04:05 UTC"), at.Format("20060102T150405Z"), at.Format("Mon, 02 Jan 2006 15:04:05 GMT"), at.Format(time.UnixDate))
}

// processOutput saves what a credential_process prints, in a file whose name needs quoting.
func (s *setUp) processOutput(user, extra string) string {
	k := s.keys(user)
	return s.write("out #"+user, fmt.Sprintf(`{"Version":1,"AccessKeyId":%q,"SecretAccessKey":%q%s}`, k[0][1], k[1][1], extra))
}

func (s *setUp) process(user string) setting {
	extra := s.oneOf("", `,"Expiration":null`, `,"Expiration":"`+s.timeIn(time.Hour)+`"`, `,"Expiration":"`+s.timeIn(pick(s, lives))+`"`)
	if s.chance(6) {
		extra = s.oneOf(`,"Version":2`, `,"Expiration":"2100-01-01T00:00:00"`, `,"Expiration":"soon"`, `,"Expiration":""`)
	}
	path := s.processOutput(user, extra)
	command := s.oneOf(`cat '%s'`, `cat "%s"`, `"cat"   ''"%s"`, `sh -c 'cat "$0"' '%s'`, `sh -c "cat \"\$0\" || cat \"$0\"" '%s' #;|`, "cat\n\t\t\t'%s'")
	if s.chance(10) {
		command = s.oneOf(`cat %s`, `cat '%s' | cat`, `A=b cat '%s'`, `cat '%s`, `cat '%s' # mine`)
	}
	command = fmt.Sprintf(command, path)
	if s.chance(15) {
		command = "cat " + strings.Replace(strings.ReplaceAll(path, " ", `\ `), s.Home, s.oneOf(s.Home, s.Home, "~", "$HOME"), 1)
	}
	return setting{"credential_process", command}
}

// logIn saves a login for each session, and for profiles that have their own start URL.
func (s *setUp) logIn(life time.Duration) {
	for _, key := range []string{"corp", "Acme Co", standin.StartURL} {
		path, err := s.AWS.LogIn(s.Home, key, life)
		s.must(err)
		expiry := regexp.MustCompile(`"expiresAt":"[^"]*"`)
		s.Write(s.t, path, expiry.ReplaceAllString(s.Read(s.t, path), `"expiresAt":"`+s.timeIn(life)+`"`))
	}
}

// serveTLS puts the stand-in behind a certificate that only ~/ca.pem vouches for.
func (s *setUp) serveTLS() {
	front := httptest.NewUnstartedServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: s.AWS.Host})
	}})
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	s.t.Cleanup(front.Close)
	s.Write(s.t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	s.Write(s.t, "other.pem", string(standin.CA()))
	s.SetEndpoint(front.URL)
	s.Set("NO_PROXY", "127.0.0.1")
}

// profile returns a mix of sources for a profile. id tells its identities from others'.
func (s *setUp) profile(id string, names []string) (settings []setting) {
	add := func(percent int, more ...setting) {
		if s.chance(percent) {
			settings = append(settings, more...)
		}
	}
	if s.chance(40) {
		add(100, setting{"role_arn", "arn:aws:iam::" + other + ":role/" + id})
		add(85, setting{"source_profile", pick(s, names)})
		add(10, setting{"credential_source", s.oneOf("Environment", "Environment", "environment")})
		add(12, setting{"web_identity_token_file", s.oneOf(s.Home+"/web", "web", "~/web")})
		add(30, setting{"role_session_name", "as-" + id})
		add(20, setting{"duration_seconds", s.oneOf("1800", "1h")})
	} else {
		add(15, setting{"source_profile", pick(s, names)})
	}
	role := []setting{{"sso_account_id", account}, {"sso_role_name", s.oneOf("Admin", "Viewer")}}
	if s.chance(30) {
		if s.chance(70) {
			session := s.oneOf("corp", "Acme Co")
			if s.fault(10) {
				session = "gone"
			}
			add(100, setting{"sso_session", session})
			add(15, setting{"sso_region", s.oneOf(standin.DefaultRegion, "eu-west-1")})
		} else {
			add(100, portal...)
		}
		add(80, role[s.dice.IntN(10)/9:]...)
	}
	add(35, s.keys("config-"+id)...)
	add(40, s.process("process-"+id))
	add(15, setting{"login_session", consoleSession})
	add(40, setting{"region", s.oneOf("eu-west-1", "us-east-1", "us-east-1 # Virginia")})
	add(15, setting{"s3", "\n\t\t\taws_access_key_id = nested\n\t\t\trole_arn = nested"})
	add(15, setting{"retry_mode", s.oneOf("standard", "adaptive")}, setting{"output", "json"})
	return settings
}

// section spells a heading and its settings in one of the ways that people do.
func (s *setUp) section(heading string, settings []setting) string {
	s.dice.Shuffle(len(settings), func(i, j int) { settings[i], settings[j] = settings[j], settings[i] })
	text := "[" + heading + "]" + s.oneOf("", "", " ", " # mine") + "\n"
	indent, equals := s.oneOf("", "", "  ", "\t"), s.oneOf(" = ", "=", ": ", "\t=\t")
	for _, setting := range settings {
		key := setting[0]
		if s.chance(10) {
			key = strings.ToUpper(key)
		}
		text += indent + key + equals + setting[1] + s.oneOf("\n", "\n", " \n", "\n\n", "\n# role_arn = x\n", "\n  ; note\n")
		if s.chance(3) {
			indent = ""
		}
	}
	return text
}

func (s *setUp) quoted(kind, name string) string {
	if name == "default" && s.chance(70) {
		return name
	}
	bare := strings.ReplaceAll(name, " ", `\ `)
	if s.fault(5) {
		return s.oneOf(kind+" "+name, " "+kind+" "+bare, name) // Some of these name nothing.
	}
	return kind + s.oneOf(" ", " ", "  ", "\t") + s.oneOf(bare, bare, "'"+name+"'", `"`+name+`"`, bare+" ")
}

// generate makes a set-up from the dice. It leaves out the differences that docs/eks.md states.
func (s *setUp) generate() {
	names := []string{"default", "work", "Team One"}
	var config, credentials []string
	s.faultless = s.generateVariables(pick(s, names))
	bundle := s.generateTLS()
	for i, name := range names {
		id := fmt.Sprint("p", i)
		inConfig, inCredentials := append(s.profile(id, names), bundle...), []setting(nil)
		if s.chance(15) {
			// Any key may stand in the credentials file, though the two keys stay together.
			inCredentials = slices.DeleteFunc(s.profile(id+"c", names), func(k setting) bool { return strings.HasPrefix(k[0], "aws_") })
		}
		if s.chance(45) {
			inCredentials = append(inCredentials, s.keys("credentials-"+id)...)
		}
		config = append(config, s.section(s.quoted("profile", name), inConfig))
		credentials = append(credentials, s.section(name, inCredentials))
	}
	for _, name := range []string{"corp", "Acme Co"} {
		config = append(config, s.section(s.quoted("sso-session", name), slices.Clone(portal)))
	}
	if s.chance(5) {
		credentials = append(credentials, s.section("DEFAULT", s.keys("everyone")))
	}
	s.write("web", "web-token")
	s.logIn(pick(s, lives))
	s.consoleLogIn(s.timeIn(pick(s, lives)))

	if s.fault(8) {
		config = append(config, s.oneOf("stray words\n", config[0], s.section(`profile "work"  `, s.keys("later")), "[a]\nk = 1\nK = 2\n"))
	}
	s.place("AWS_CONFIG_FILE", "config", config)
	s.place("AWS_SHARED_CREDENTIALS_FILE", "credentials", credentials)
}

// generateTLS sometimes makes the calls need a CA bundle. It returns the profiles' part in that.
func (s *setUp) generateTLS() []setting {
	if !s.chance(20) {
		return nil
	}
	s.serveTLS()
	bundle := func() string {
		return s.oneOf("~/ca.pem", "~/ca.pem", s.Home+"/ca.pem", "ca.pem", "other.pem", "missing.pem")
	}
	for _, name := range []string{"AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE"} {
		if s.chance(45) {
			s.set(name, bundle())
		}
	}
	if s.chance(50) {
		return []setting{{"ca_bundle", bundle()}}
	}
	return nil
}

// generateVariables selects a profile, and reports whether exported keys come before it.
func (s *setUp) generateVariables(profile string) (exported bool) {
	switch way := s.oneOf("flag", "flag", "AWS_PROFILE", "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "none"); way {
	case "flag":
		s.flags = []string{"--profile", profile}
	case "none":
		s.write(".boto", "[Credentials]\n"+lines(s.keys("boto")))
	default:
		s.set(way, profile)
	}
	if s.chance(20) {
		keys := s.keys("exported")
		s.set("AWS_ACCESS_KEY_ID", keys[0][1])
		s.set(s.oneOf("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"), keys[1][1])
		if s.chance(30) {
			s.set("AWS_CREDENTIAL_EXPIRATION", s.timeIn(pick(s, lives)))
		}
		exported = s.flags == nil
	}
	if s.chance(10) {
		s.set("AWS_WEB_IDENTITY_TOKEN_FILE", s.Home+"/web")
	}
	if s.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "" && s.chance(80) || s.chance(5) {
		s.set("AWS_ROLE_ARN", "arn:aws:iam::"+other+":role/pod")
	}
	return exported
}

// place writes an AWS file where it usually is, or where a variable says.
func (s *setUp) place(variable, name string, sections []string) {
	s.dice.Shuffle(len(sections), func(i, j int) { sections[i], sections[j] = sections[j], sections[i] })
	content := strings.ReplaceAll(strings.Join(sections, ""), "\n", s.oneOf("\n", "\n", "\r\n"))
	dir := ".aws"
	if s.chance(20) {
		dir = "elsewhere"
		s.set("FOLDER", dir)
		s.set(variable, s.oneOf("~/elsewhere", "$HOME/elsewhere", "~/${FOLDER}", dir)+string(os.PathSeparator)+name)
	}
	s.write(dir+"/"+name, content)
}
