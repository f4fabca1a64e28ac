// Package follow holds the variables by which followAWS makes the AWS CLI and SDKs
// act as a pin's context, and undoes them inside kcm, whose syncs and tokens must go
// by the user's own.
//
// A warm token needs this package, so it imports no large library.
package follow

import (
	"encoding/base64"
	"encoding/json"
	"os"
)

// Variable holds a [State]. It holds no secret.
const Variable = "KCM_AWS"

// keyVariables are exported keys. Their values stay in the pin's private record.
var keyVariables = []string{
	"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN", "AWS_ACCESS_KEY", "AWS_SECRET_KEY",
}

// outranking are the other variables that some tool prefers to AWS_PROFILE.
var outranking = []string{"AWS_DEFAULT_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"}

// A Signer is a context's cluster, by ARN and server, and the arguments of its token program.
type Signer struct {
	ID              string `json:"id,omitempty"`
	Server          string `json:"server,omitempty"`
	Region          string `json:"region,omitempty"`
	Profile         string `json:"profile,omitempty"`
	SSOSession      string `json:"ssoSession,omitempty"`
	Account         string `json:"account,omitempty"`
	SSORole         string `json:"ssoRole,omitempty"`
	RoleARN         string `json:"roleArn,omitempty"`
	ConfigFile      string `json:"configFile,omitempty"`
	CredentialsFile string `json:"credentialsFile,omitempty"`
}

// SelectFiles gives this process the AWS files that the context names, as kubectl
// does for its token program.
func (s Signer) SelectFiles() {
	for name, file := range map[string]string{"AWS_CONFIG_FILE": s.ConfigFile, "AWS_SHARED_CREDENTIALS_FILE": s.CredentialsFile} {
		if file != "" {
			setOrUnset(name, file)
		}
	}
}

// A State is whom an environment follows, and how to undo that.
type State struct {
	Signer Signer `json:"signer"`
	// Changes are by variable. An empty value stands for one that is unset.
	Changes map[string]change `json:"changes"`
	// HidesKeys says that the user had exported keys, which the pin took away.
	HidesKeys bool `json:"hidesKeys,omitempty"`
}

type change struct {
	Own    string `json:"own,omitempty"`
	Pinned string `json:"pinned,omitempty"`
}

// Variables returns the changes that make tools act in s's region, and as a profile
// of configFile unless that is empty. A nil value unsets. own looks up the user's
// own variables.
func Variables(s Signer, configFile, profile string, own func(name string) string) map[string]*string {
	variables := map[string]*string{}
	state := State{Signer: s, Changes: map[string]change{}}
	set := func(name, value string) {
		variables[name], state.Changes[name] = &value, change{own(name), value}
	}
	if s.Region != "" {
		set("AWS_REGION", s.Region)
		set("AWS_DEFAULT_REGION", s.Region)
	}
	if configFile != "" {
		set("AWS_CONFIG_FILE", configFile)
		set("AWS_PROFILE", profile)
		for _, name := range outranking {
			if own(name) != "" {
				variables[name], state.Changes[name] = nil, change{Own: own(name)}
			}
		}
		for _, name := range keyVariables {
			if own(name) != "" {
				variables[name] = nil
			}
		}
		state.HidesKeys = own("AWS_ACCESS_KEY_ID") != ""
	}
	encoded, _ := json.Marshal(state) // No field can fail.
	variables[Variable] = new(base64.RawURLEncoding.EncodeToString(encoded))
	return variables
}

// Inherited returns the state in this process's environment, if there is one.
func Inherited() (s State, ok bool) {
	value := os.Getenv(Variable)
	if value == "" {
		return s, false
	}
	encoded, err := base64.RawURLEncoding.DecodeString(value)
	if err != nil || json.Unmarshal(encoded, &s) != nil {
		return State{}, false
	}
	return s, true
}

// Undo gives this process the user's own variables, except for keys. A variable that
// the user or a kubeconfig has set since the switch stays.
func Undo() {
	s, _ := Inherited()
	for name, c := range s.Changes {
		if os.Getenv(name) == c.Pinned {
			setOrUnset(name, c.Own)
		}
	}
}

// KeysHidden reports whether the user exported keys that this process lacks. The
// ambient credentials would then be someone else's.
func KeysHidden() bool {
	s, _ := Inherited()
	return s.HidesKeys && os.Getenv("AWS_ACCESS_KEY_ID") == ""
}

// RestoreKeys takes the user's keys from the values that variables had before the pin.
func RestoreKeys(before map[string]*string) {
	for _, name := range keyVariables {
		if value := before[name]; value != nil {
			setOrUnset(name, *value)
		}
	}
}

func setOrUnset(name, value string) {
	if value == "" {
		_ = os.Unsetenv(name)
	} else {
		_ = os.Setenv(name, value)
	}
}
