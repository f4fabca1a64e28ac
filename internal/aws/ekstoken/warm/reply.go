package warm

import "kcm/internal/host/credplugin"

// Credential returns t as a client is given it.
func (t Token) Credential() credplugin.Credential {
	return credplugin.Credential{Token: t.Value, Expires: t.Expires}
}
