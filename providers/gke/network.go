package gke

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"

	"kcm/internal/cluster/rest"
	"kcm/internal/host/bounded"
	"kcm/internal/host/xdg"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

// proxySettings are gcloud's proxy/* properties.
type proxySettings struct {
	Type, Address, Username, Password string
	Port                              json.Number
}

// network returns how gcloud would reach Google. As there, a CLOUDSDK_ variable
// wins over the property.
func network(caFile string, proxy proxySettings) (rest.Network, error) {
	var n rest.Network
	var err error
	if n.Roots, err = roots(cmp.Or(os.Getenv("CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE"), caFile)); err != nil {
		err = fmt.Errorf("cannot use gcloud's core/custom_ca_certs_file: %w", err)
		return n, hint.With(err, `correct it, or run "gcloud config unset core/custom_ca_certs_file"`)
	}
	n.Proxy, err = proxy.url()
	return n, hint.With(err, `see "gcloud config list proxy/"; without those properties, HTTPS_PROXY applies`)
}

// roots returns nil for no file.
func roots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	pem, err := bounded.File(xdg.ExpandHome(file))
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(decode.Text(pem)) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return pool, nil
}

// url returns nil if no proxy is set.
func (p proxySettings) url() (*url.URL, error) {
	setting := func(name, property string) string { return cmp.Or(os.Getenv("CLOUDSDK_PROXY_"+name), property) }
	kind, address, port := setting("TYPE", p.Type), setting("ADDRESS", p.Address), setting("PORT", p.Port.String())
	if kind+address+port == "" {
		return nil, nil
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || kind == "" || address == "" {
		return nil, errors.New("gcloud's proxy needs all of proxy/type, proxy/address and a number in proxy/port")
	}
	schemes := map[string]string{"http": "http", "http_no_tunnel": "http", "socks5": "socks5"}
	if schemes[kind] == "" {
		return nil, fmt.Errorf("gcloud's proxy/type is %q, and kcm can use only http and socks5", kind)
	}
	proxy := &url.URL{Scheme: schemes[kind], Host: net.JoinHostPort(address, port)}
	if user, password := setting("USERNAME", p.Username), setting("PASSWORD", p.Password); user+password != "" {
		proxy.User = url.UserPassword(user, password)
	}
	return proxy, nil
}
