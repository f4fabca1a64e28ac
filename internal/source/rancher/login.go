package rancher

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
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

const howToLogIn = `run "rancher login URL --token KEY", or give --url and --token-file`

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

// A server is one entry of the Rancher CLI's cli2.json.
type server struct {
	URL      string `json:"url"`
	TokenKey string `json:"tokenKey"`
	CA       string `json:"cacert"`
	ProxyURL string `json:"proxyUrl"`
}

// normal returns a server's address without the "/v3" that Rancher shows beside a new key.
func normal(address string) string {
	return strings.TrimSuffix(strings.TrimRight(address, "/"), "/v3")
}

func sameServer(a, b string) bool { return strings.EqualFold(normal(a), normal(b)) }

func (l Login) configDir() string { return cmp.Or(l.ConfigDir, os.Getenv("RANCHER_CONFIG_DIR")) }

// fromCLI returns what the Rancher CLI knows of the server, which may be nothing.
func (l Login) fromCLI(address string) (server, error) {
	path := filepath.Join(cmp.Or(l.configDir(), filepath.Join(xdg.Home(), ".rancher")), "cli2.json")
	data, err := kubeconfig.ReadReferenced(path)
	if errors.Is(err, fs.ErrNotExist) {
		return server{}, nil
	}
	if err != nil {
		return server{}, hint.With(fmt.Errorf("cannot read the Rancher CLI's login: %w", err), howToLogIn)
	}
	var config struct {
		Servers       map[string]server
		CurrentServer string
	}
	// A decoding error is not passed on, as it can quote the key.
	if json.Unmarshal(data, &config) != nil {
		return server{}, hint.With(fmt.Errorf("%s is not what the Rancher CLI writes", path), howToLogIn)
	}
	if current := config.Servers[config.CurrentServer]; address == "" || sameServer(current.URL, address) {
		return current, nil
	}
	var matches []server
	for _, name := range slices.Sorted(maps.Keys(config.Servers)) {
		if sameServer(config.Servers[name].URL, address) {
			matches = append(matches, config.Servers[name])
		}
	}
	switch matches = slices.Compact(matches); len(matches) {
	case 0:
		return server{}, nil
	case 1:
		return matches[0], nil
	}
	err = fmt.Errorf("the Rancher CLI has %d logins for %s, and none is current", len(matches), secret.URL(address))
	return server{}, hint.With(err, `choose one with "rancher server switch"`)
}

// Address returns the server that the login leads to.
func (l Login) Address() (string, error) {
	address := cmp.Or(l.URL, os.Getenv("RANCHER_URL"))
	if address == "" {
		current, err := l.fromCLI("")
		if err != nil {
			return "", err
		}
		address = current.URL
	}
	if address == "" {
		return "", hint.With(errors.New("there is no Rancher login"), howToLogIn)
	}
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" || u.Host == "" || secret.URL(address) != address {
		err := fmt.Errorf("%q is not the address of a Rancher server", secret.URL(address))
		return "", hint.With(err, "give one such as https://rancher.example.com")
	}
	return normal(address), nil
}

// tokenFromEnvironment returns $RANCHER_TOKEN, unless it is meant for another server.
func tokenFromEnvironment(address string) string {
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
		known, err := l.fromCLI(address)
		if err == nil && known.TokenKey == "" {
			err = hint.With(fmt.Errorf("there is no API key for %s", address), howToLogIn)
		}
		return known.TokenKey, err
	}
	const remedy = "put an API key in it, in the form token-abcde:SECRET"
	data, err := kubeconfig.ReadReferenced(l.TokenFile)
	if err != nil {
		return "", hint.With(fmt.Errorf("cannot read the token file: %w", err), remedy)
	}
	words := strings.Fields(strings.TrimPrefix(string(data), "\ufeff"))
	if len(words) != 1 {
		return "", hint.With(fmt.Errorf("%s does not hold one key", l.TokenFile), remedy)
	}
	return words[0], nil
}
