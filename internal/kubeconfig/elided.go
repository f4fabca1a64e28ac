package kubeconfig

import (
	"encoding/base64"
	"fmt"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/text/hint"
)

// Without --raw, "kubectl config view" prints these words in place of secrets and certificates.
const (
	redacted = "REDACTED"
	omitted  = "DATA+OMITTED"
)

func isElided(data []byte) bool {
	if len(data) > len(omitted) {
		return false
	}
	spelled := base64.StdEncoding.EncodeToString(data)
	return spelled == redacted || spelled == omitted
}

// ElidedUser reports whether kubectl has left a user's credential out.
func ElidedUser(u *api.AuthInfo) bool {
	return u.Token == redacted || u.Password == redacted || isElided(u.ClientKeyData) || isElided(u.ClientCertificateData)
}

// ElidedCluster reports whether kubectl has left a cluster's authority out.
func ElidedCluster(c *api.Cluster) bool { return isElided(c.CertificateAuthorityData) }

// CheckNotElided fails for a config that would replace real values with kubectl's placeholders.
func CheckNotElided(path string, config *api.Config) error {
	elided := false
	for _, u := range config.AuthInfos {
		elided = elided || ElidedUser(u)
	}
	for _, c := range config.Clusters {
		elided = elided || ElidedCluster(c)
	}
	if !elided {
		return nil
	}
	err := fmt.Errorf("%s has %s or %s in place of its credentials or certificates", path, redacted, omitted)
	return hint.With(err, `make it again with "kubectl config view --raw --flatten"`)
}
