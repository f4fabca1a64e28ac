package gate

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"time"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/host/process"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
)

const (
	keySize = 32
	// patience is the longest wait for another process that is starting a gate.
	patience = 20 * time.Second
)

// An Identity is what this user's pins know the gate by.
type Identity struct {
	// Port is where new pins expect the gate.
	Port int `json:"port"`
	// Key seals routes and local tokens.
	Key []byte `json:"key"`
	// Authority signed Certificate, and its own key was thrown away. All are DER.
	Authority      []byte `json:"authority"`
	Certificate    []byte `json:"certificate"`
	CertificateKey []byte `json:"certificateKey"`
}

var identityFormat = stored.Format[Identity]{Version: 1}

func authorityPath() string { return filepath.Join(ready.Dir(), "authority.pem") }

// Fingerprint differs between identities whose routes differ. It is no secret.
func (id *Identity) Fingerprint() string {
	return fmt.Sprint(id.Port, " ", kubeconfig.Hash(id.Authority), " ", ready.Dir())
}

func readIdentity() (*Identity, error) {
	id, err := identityFormat.Read(ready.IdentityPath())
	if err == nil && len(id.Key) != keySize {
		err = stored.ErrDamaged
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the gate's key: %w", err)
	}
	if _, err := os.Stat(authorityPath()); err != nil {
		return nil, fmt.Errorf("cannot read the gate's certificate: %w", err)
	}
	return &id, nil
}

// LoadIdentity returns this user's identity. It replaces a missing or damaged one.
func LoadIdentity(ctx context.Context) (*Identity, error) {
	if id, err := readIdentity(); err == nil {
		return id, nil
	}
	release, err := takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	id, err := readIdentity()
	if err == nil || errors.Is(err, stored.ErrNewer) {
		return id, hint.With(err, "upgrade kcm")
	}
	if id, err = newIdentity(); err != nil {
		return nil, err
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: id.Authority})
	if err := xdg.Save(authorityPath(), authority); err != nil {
		return nil, err
	}
	return id, id.moveToFreePort()
}

// takeTurn waits until no other process is changing the identity.
func takeTurn(ctx context.Context) (release func(), err error) {
	if err := os.MkdirAll(ready.Dir(), 0o700); err != nil {
		return nil, hint.With(err, "the guard needs a state folder that it can write; see XDG_STATE_HOME")
	}
	release, err = process.Hold(ctx, filepath.Join(ready.Dir(), "start.lock"), patience)
	return release, hint.With(err, "look for a kcm process that is suspended")
}

// moveToFreePort saves the identity with a port that nothing listens on now.
func (id *Identity) moveToFreePort() error {
	// Systems give outgoing connections ports from 32768 up, so one of those could be
	// taken while the gate is not running.
	const lowest, count, attempts = 20000, 10000, 50
	var err error
	for range attempts {
		var listener net.Listener
		id.Port = lowest + mathrand.IntN(count)
		if listener, err = net.Listen("tcp", address(id.Port)); err == nil {
			_ = listener.Close() // it has served its purpose
			return identityFormat.Save(ready.IdentityPath(), *id)
		}
	}
	return fmt.Errorf("cannot find a port for the gate: %w", err)
}

func newIdentity() (*Identity, error) {
	authorityKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	serverKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	from, until := time.Now().AddDate(-1, 0, 0), time.Now().AddDate(30, 0, 0)
	// Python's strict checks want a separate authority, with key identifiers and usages.
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kcm gate authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
		SubjectKeyId: []byte(rand.Text()),
	}
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kcm gate"}, NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	id := &Identity{Key: make([]byte, keySize)}
	if _, err := rand.Read(id.Key); err != nil {
		return nil, err
	}
	id.Authority, err = x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	if err != nil {
		return nil, err
	}
	id.Certificate, err = x509.CreateCertificate(rand.Reader, server, authority, serverKey.Public(), authorityKey)
	if err != nil {
		return nil, err
	}
	id.CertificateKey, err = x509.MarshalECPrivateKey(serverKey)
	return id, err
}
