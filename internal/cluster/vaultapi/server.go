package vaultapi

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"kcm/internal/cluster/rest"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
)

// A Server is a Vault or OpenBao server.
type Server struct {
	Address string
	// Namespace is Vault's own, not that of Kubernetes.
	Namespace string
	// CACert is the absolute path of a file of certificate authorities, or of a folder of them.
	CACert string
}

// variable reads a setting as OpenBao does: its own name wins over Vault's.
func variable(name string) string { return cmp.Or(os.Getenv("BAO_"+name), os.Getenv("VAULT_"+name)) }

// ambientAddress returns the server that the vault and bao commands would use.
func ambientAddress() string { return cmp.Or(variable("ADDR"), variable("AGENT_ADDR")) }

// isAmbient reports whether the variables of those commands are meant for s.
func (s Server) isAmbient() bool {
	return ambientAddress() == "" || kubeconfig.SameServer(ambientAddress(), s.Address)
}

// setting returns a variable, unless it is meant for another server.
func (s Server) setting(name string) string {
	if !s.isAmbient() {
		return ""
	}
	return variable(name)
}

func (s Server) isOn(name string) (bool, error) {
	on, err := strconv.ParseBool(cmp.Or(s.setting(name), "false"))
	if err != nil {
		return false, hint.With(fmt.Errorf("VAULT_%s or BAO_%[1]s is %q", name, s.setting(name)), "set it to true or false")
	}
	return on, nil
}

// WithDefaults fills in s from the variables of the vault and bao commands.
func (s Server) WithDefaults() (Server, error) {
	s.Address = strings.TrimRight(cmp.Or(s.Address, ambientAddress()), "/")
	if s.Address == "" {
		return s, hint.With(errors.New("no Vault server is named"), "set VAULT_ADDR or BAO_ADDR, or give --address")
	}
	s.Namespace, s.CACert = cmp.Or(s.Namespace, s.setting("NAMESPACE")), cmp.Or(s.CACert, s.setting("CACERT"), s.setting("CAPATH"))
	if s.CACert == "" {
		return s, nil
	}
	var err error
	s.CACert, err = filepath.Abs(xdg.ExpandHome(s.CACert))
	return s, err
}

// Place is the server and its namespace, as scopes and IDs spell them.
func (s Server) Place() string {
	address, err := url.Parse(s.Address)
	if err != nil {
		return "" // Open reports it
	}
	return path.Join(strings.ToLower(strings.TrimSuffix(address.Host, ":443")), address.Path, s.Namespace)
}

// ID returns how the IDs of a secret's contexts begin.
func (s Server) ID(secret string) string { return "vault:" + s.Place() + "/" + secret }

// connect returns a client that reaches s as the vault command would in this environment.
func (s Server) connect() (*rest.Client, error) {
	authorities, err := s.authorities()
	if err != nil {
		return nil, hint.With(err, "check the path in VAULT_CACERT, VAULT_CAPATH or --ca-cert")
	}
	network, err := rest.Private(authorities, cmp.Or(s.setting("PROXY_ADDR"), s.setting("HTTP_PROXY")))
	if err != nil {
		return nil, err
	}
	if network.SkipVerify, err = s.isOn("SKIP_VERIFY"); err != nil {
		return nil, err
	}
	stay, err := s.isOn("DISABLE_REDIRECTS")
	if err != nil {
		return nil, err
	}
	network.FollowOnce, network.ServerName = !stay, s.setting("TLS_SERVER_NAME")
	address := cmp.Or(s.setting("AGENT_ADDR"), s.Address)
	if socket, ok := strings.CutPrefix(address, "unix://"); ok {
		network.Socket, address = socket, "http://localhost"
	}
	return network.Client(address, "the Vault server")
}

// authorities returns the file that CACert names, or all files below that folder.
func (s Server) authorities() (all []byte, err error) {
	if s.CACert == "" {
		return nil, nil
	}
	if info, err := os.Stat(s.CACert); err != nil || !info.IsDir() {
		return kubeconfig.ReadReferenced(s.CACert)
	}
	// The separator makes the walk enter a link to a folder.
	err = filepath.WalkDir(s.CACert+string(filepath.Separator), func(file string, _ fs.DirEntry, err error) error {
		if info, unread := os.Stat(file); err != nil || unread != nil || info.IsDir() {
			return cmp.Or(err, unread)
		}
		data, err := kubeconfig.ReadReferenced(file)
		all = append(append(all, data...), '\n')
		return err
	})
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s holds no certificate authority", s.CACert)
	}
	return all, err
}
