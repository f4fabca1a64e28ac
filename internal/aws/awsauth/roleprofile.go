package awsauth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"kcm/internal/aws/eksentry"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// A RoleProfile is a profile that stands for one Identity Center role in one account.
type RoleProfile struct {
	File    string `json:"file"`
	Name    string `json:"name"`
	Session string `json:"ssoSession"`
	Account string `json:"account"`
	Role    string `json:"role"`
}

// Settings returns the profile's lines.
func (p RoleProfile) Settings() []Setting {
	return []Setting{{"sso_session", p.Session}, {"sso_account_id", p.Account}, {"sso_role_name", p.Role}}
}

// RoleProfiles finds a profile for each role, and plans those that are missing.
// It writes nothing.
type RoleProfiles struct {
	// Missing lists the profiles that [RoleProfiles.Name] has made up.
	Missing []RoleProfile

	catalogues map[[2]string]Catalogue
}

// Name returns the profile for the role that a has in an account.
func (r *RoleProfiles) Name(a eksentry.Access, account string) (string, error) {
	configFile, credentialsFile := Files()
	configFile, credentialsFile = cmp.Or(a.ConfigFile, configFile), cmp.Or(a.CredentialsFile, credentialsFile)
	c, err := r.catalogue(configFile, credentialsFile)
	if err != nil {
		return "", err
	}
	if c.sessions[a.SSOSession] == nil {
		err := fmt.Errorf("there is no sso-session %q in %s", a.SSOSession, configFile)
		return "", hint.With(err, "put that section back, or remove the context")
	}
	for _, name := range c.SameAs(a, account) {
		// Some tools would prefer such other credentials to the role.
		if p := c.profiles[name]; !p.hasKeys() && !p.has("credential_process") {
			return name, nil
		}
	}
	want := RoleProfile{File: configFile, Session: a.SSOSession, Account: account, Role: a.SSORole}
	for _, planned := range r.Missing {
		if want.Name = planned.Name; want == planned {
			return planned.Name, nil
		}
	}
	want.Name = text.FirstFree(profileName(cmp.Or(a.AccountName, account), a.SSORole), func(name string) bool {
		return c.profiles[name] != nil || slices.ContainsFunc(r.Missing, func(p RoleProfile) bool { return p.Name == name })
	})
	r.Missing = append(r.Missing, want)
	return want.Name, nil
}

func (r *RoleProfiles) catalogue(configFile, credentialsFile string) (Catalogue, error) {
	key := [2]string{configFile, credentialsFile}
	if c, known := r.catalogues[key]; known {
		return c, nil
	}
	c, err := readCatalogue(configFile, credentialsFile)
	if err != nil {
		return c, err
	}
	if r.catalogues == nil {
		r.catalogues = map[[2]string]Catalogue{}
	}
	r.catalogues[key] = c
	return c, nil
}

// profileName joins the words of an account and a role into a name that needs no quotes.
func profileName(account, role string) string {
	isSeparator := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	}
	return strings.Join(strings.FieldsFunc(account+" "+role, isSeparator), "-")
}
