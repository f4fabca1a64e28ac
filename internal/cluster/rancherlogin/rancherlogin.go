// Package rancherlogin finds a Rancher server and the user's API key for it.
package rancherlogin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
	"kcm/merge"
)

// Advice is the remedy for a missing or expired key.
const Advice = `run "rancher login URL --token KEY", or give --url and --token-file`

// A Login says where to find a Rancher server and an API key for it.
type Login struct {
	// URL defaults to $RANCHER_URL, and then to the Rancher CLI's current server.
	URL string
	// TokenFile holds the key. The default is $RANCHER_TOKEN, and then the CLI's key.
	TokenFile string
	// ConfigDir holds the CLI's cli2.json. It defaults to $RANCHER_CONFIG_DIR, and
	// then to ~/.rancher.
	ConfigDir string
}

// A Server is one entry of the Rancher CLI's cli2.json.
type Server struct {
	URL      string `json:"url"`
	TokenKey string `json:"tokenKey"`
	CA       string `json:"cacert"`
	ProxyURL string `json:"proxyUrl"`
}

// normal returns a server's address without the "/v3" that Rancher shows beside a new key.
func normal(address string) string {
	return strings.TrimSuffix(strings.TrimRight(address, "/"), "/v3")
}

func sameServer(a, b string) bool { return kubeconfig.SameServer(normal(a), normal(b)) }

// ChosenConfigDir returns the folder of the Rancher CLI, unless that is the default.
func (l Login) ChosenConfigDir() string { return cmp.Or(l.ConfigDir, os.Getenv("RANCHER_CONFIG_DIR")) }

// FromCLI returns what the Rancher CLI knows of the server, which may be nothing.
func (l Login) FromCLI(address string) (Server, error) {
	path := filepath.Join(cmp.Or(l.ChosenConfigDir(), filepath.Join(xdg.Home(), ".rancher")), "cli2.json")
	data, err := kubeconfig.ReadReferenced(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Server{}, nil
	}
	if err != nil {
		return Server{}, hint.With(fmt.Errorf("cannot read the Rancher CLI's login: %w", err), Advice)
	}
	var config struct {
		Servers       map[string]Server
		CurrentServer string
	}
	// A decoding error is not passed on, as it can quote the key.
	if json.Unmarshal(decode.Text(data), &config) != nil {
		return Server{}, hint.With(fmt.Errorf("%s is not what the Rancher CLI writes", path), Advice)
	}
	if current := config.Servers[config.CurrentServer]; address == "" || sameServer(current.URL, address) {
		return current, nil
	}
	var matches []Server
	for _, name := range slices.Sorted(maps.Keys(config.Servers)) {
		if sameServer(config.Servers[name].URL, address) {
			matches = append(matches, config.Servers[name])
		}
	}
	switch matches = slices.Compact(matches); len(matches) {
	case 0:
		return Server{}, nil
	case 1:
		return matches[0], nil
	}
	err = fmt.Errorf("the Rancher CLI has %d logins for %s, and none is current", len(matches), secret.URL(address))
	return Server{}, hint.With(err, `choose one with "rancher server switch"`)
}

// Address returns the server that the login leads to.
func (l Login) Address() (string, error) {
	address := cmp.Or(l.URL, os.Getenv("RANCHER_URL"))
	if address == "" {
		current, err := l.FromCLI("")
		if err != nil {
			return "", err
		}
		address = current.URL
	}
	if address == "" {
		return "", hint.With(errors.New("there is no Rancher login"), Advice)
	}
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" || u.Host == "" || secret.URL(address) != address {
		err := fmt.Errorf("%q is not the address of a Rancher server", secret.URL(address))
		return "", hint.With(err, "give one such as https://rancher.example.com")
	}
	return normal(address), nil
}

// TokenFromEnvironment returns $RANCHER_TOKEN, unless it is meant for another server.
func TokenFromEnvironment(address string) string {
	if other := os.Getenv("RANCHER_URL"); other != "" && !sameServer(other, address) {
		return ""
	}
	return strings.TrimSpace(os.Getenv("RANCHER_TOKEN"))
}

// StoredToken returns the key from the token file, or else from the Rancher CLI.
func (l Login) StoredToken() (string, error) {
	address, err := l.Address()
	if err != nil {
		return "", err
	}
	if l.TokenFile == "" {
		known, err := l.FromCLI(address)
		if err == nil && known.TokenKey == "" {
			err = hint.With(fmt.Errorf("there is no API key for %s", address), Advice)
		}
		return known.TokenKey, err
	}
	const remedy = "put an API key in it, in the form token-abcde:SECRET"
	data, err := kubeconfig.ReadReferenced(l.TokenFile)
	if err != nil {
		return "", hint.With(fmt.Errorf("cannot read the token file: %w", err), remedy)
	}
	words := strings.Fields(string(decode.Text(data)))
	if len(words) != 1 {
		return "", hint.With(fmt.Errorf("%s does not hold one key", l.TokenFile), remedy)
	}
	return words[0], nil
}

// Target describes one cluster of the Rancher server at an address, as its context will.
func Target(address, id string) merge.Context {
	server := normal(address) + "/k8s/clusters/" + url.PathEscape(id)
	return merge.Context{Provider: "rancher", ID: "rancher:" + Place(address) + "/" + id, Server: server}
}

// Place is a server's address as scopes and IDs spell it.
func Place(address string) string {
	host, path, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(normal(address)), "https://"), "/")
	return strings.TrimSuffix(strings.TrimSuffix(host, ":443")+"/"+path, "/")
}
