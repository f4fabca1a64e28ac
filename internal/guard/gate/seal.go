package gate

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
)

// A label begins a sealed value, and names its kind and the version of its format.
// A kcm that does not know the label refuses the value, so change the number when a
// new field restricts access.
type label[T any] string

const (
	routeLabel label[route] = "kcm-route-2."
	tokenLabel label[token] = "kcm-local-2."
)

var errForeign = errors.New("it was not sealed by this kcm with this key")

// derive returns a digest of data that only a holder of the key can make.
func (id *Identity) derive(purpose string, data []byte) []byte {
	mac := hmac.New(sha256.New, id.Key)
	mac.Write([]byte(purpose + "\n"))
	mac.Write(data)
	return mac.Sum(nil)
}

func (id *Identity) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(id.derive("cipher", nil)) // a digest has a valid size
	aead, _ := cipher.NewGCM(block)                     // as has an AES block
	return aead
}

// seal encrypts a value. The nonce is derived from it, so that the same route gives
// the same text and a pin is not rewritten for nothing.
func seal[T any](id *Identity, kind label[T], value T) string {
	plain, _ := json.Marshal(value) // routes and tokens are plain data
	aead := id.cipher()
	nonce := id.derive(string(kind), plain)[:aead.NonceSize()]
	sealed := append(nonce, aead.Seal(nil, nonce, plain, []byte(kind))...)
	return string(kind) + base64.RawURLEncoding.EncodeToString(sealed)
}

// unseal is the reverse of seal.
func unseal[T any](id *Identity, kind label[T], text string) (T, error) {
	var value T
	aead := id.cipher()
	encoded, labelled := strings.CutPrefix(text, string(kind))
	sealed, err := base64.RawURLEncoding.DecodeString(encoded)
	if !labelled || err != nil || len(sealed) < aead.NonceSize() {
		return value, errForeign
	}
	plain, err := aead.Open(nil, sealed[:aead.NonceSize()], sealed[aead.NonceSize():], []byte(kind))
	if err != nil {
		return value, errForeign
	}
	err = json.Unmarshal(plain, &value)
	return value, err
}
