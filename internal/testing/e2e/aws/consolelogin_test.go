package aws

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"strings"
	"testing"
	"time"

	"kcm/internal/testing/standin"
)

// consoleSession is the login_session that [machine.consoleLogIn] saves.
const consoleSession = "arn:aws:iam::" + account + ":user/console"

// consoleLogIn leaves what "aws login" would, and serves its refresh. The saved keys
// are those of user/console, and refreshed ones those of user/refreshed.
func (m machine) consoleLogIn(expiresAt string) (file string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	m.must(err)
	der, err := x509.MarshalECPrivateKey(key)
	m.must(err)
	keysOf := func(user string) string {
		k := standin.Key{ID: "ASIA" + strings.ToUpper(user), Secret: "standin-secret-" + user, Token: "standin-session-" + user}
		k.ARN = "arn:aws:iam::" + account + ":user/" + user
		m.AWS.AddKey(k)
		return fmt.Sprintf(`"accessKeyId":%q,"secretAccessKey":%q,"sessionToken":%q`, k.ID, k.Secret, k.Token)
	}
	m.AWS.Handle("POST /v1/token", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in struct{ RefreshToken string }
		if json.NewDecoder(r.Body).Decode(&in) != nil || in.RefreshToken != "standin-refresh-1" || !proves(r, &key.PublicKey) {
			http.Error(w, `{"error":"TOKEN_EXPIRED"}`, http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, `{"accessToken":{%s},"tokenType":"aws_sigv4","expiresIn":900,"refreshToken":"standin-refresh-2"}`, keysOf("refreshed"))
	}))
	return m.Write(m.t, fmt.Sprintf(".aws/login/cache/%x.json", sha256.Sum256([]byte(consoleSession))), fmt.Sprintf(
		`{"accessToken":{%s,"accountId":%q,"expiresAt":%q},"idToken":"who","clientId":"client","refreshToken":"standin-refresh-1","dpopKey":%q}`,
		keysOf("console"), account, expiresAt, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))
}

// proves checks a request's DPoP proof. The AWS CLI's must pass too.
func proves(r *http.Request, key *ecdsa.PublicKey) bool {
	parts := strings.Split(r.Header.Get("DPoP"), ".")
	if len(parts) != 3 {
		return false
	}
	decode := func(s string) []byte {
		b, _ := base64.RawURLEncoding.DecodeString(s)
		return b
	}
	var proof struct {
		Typ, Alg, Htm, Htu, Jti string
		Jwk                     struct{ X, Y string }
	}
	signature := decode(parts[2])
	if json.Unmarshal(decode(parts[0]), &proof) != nil || json.Unmarshal(decode(parts[1]), &proof) != nil || len(signature) != 64 {
		return false
	}
	named, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), append(append([]byte{4}, decode(proof.Jwk.X)...), decode(proof.Jwk.Y)...))
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	return err == nil && named.Equal(key) && proof.Typ == "dpop+jwt" && proof.Alg == "ES256" &&
		proof.Htm == r.Method && strings.HasSuffix(proof.Htu, r.URL.Path) && proof.Jti != "" &&
		ecdsa.Verify(key, digest[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:]))
}

func TestAConsoleLoginIsRefreshedBeforeItEnds(t *testing.T) {
	m := newMachine(t)
	m.Write(t, ".aws/config", "[profile p]\nlogin_session = "+consoleSession+"\n")
	file := m.consoleLogIn(time.Now().Add(8 * time.Second).Format(time.RFC3339))
	for _, cluster := range []string{"a", "b"} { // A second refresh would be refused.
		token := m.parse(m.run("kcm token eks --profile p --cluster-name "+cluster, 0))
		if !strings.HasSuffix(token.ARN, "user/refreshed") || time.Until(token.expires) < 10*time.Minute {
			t.Errorf("the token is that of %s, and ends at %s", token.ARN, token.expires)
		}
	}
	if saved := m.Read(t, file); !strings.Contains(saved, `"idToken":"who"`) || !strings.Contains(saved, "standin-refresh-2") {
		t.Errorf("the AWS CLI would find %s", saved)
	}
}

func TestAConsoleLoginIsRefreshedWhereItWasMade(t *testing.T) {
	m := newMachine(t)
	m.Write(t, ".aws/config", "[profile p]\nregion = us-east-1\nlogin_session = "+consoleSession+"\n")
	file := m.consoleLogIn(time.Now().Format(time.RFC3339))
	m.Write(t, file, strings.Replace(m.Read(t, file), `"idToken"`, `"signInRegion":"eu-north-1","idToken"`, 1))
	m.run("kcm token eks --profile p --cluster-name a --verbose", 0, "CreateOAuth2Token in eu-north-1")
}
