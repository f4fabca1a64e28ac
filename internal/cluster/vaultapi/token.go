package vaultapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

const (
	howToLogIn = `run "vault login" or "bao login", or set VAULT_TOKEN`
	// helperTimeout allows for a keychain that asks first.
	helperTimeout = time.Minute
)

// errNoToken need not be the end, since an agent can add a token of its own.
var errNoToken = errors.New("there is no token")

// token finds the user's token. One in a variable goes only to the server that the
// variable beside it names.
func (s Server) token(ctx context.Context) (string, error) {
	for _, pair := range [][2]string{
		{os.Getenv("BAO_TOKEN"), variable("ADDR")},
		{os.Getenv("VAULT_TOKEN"), cmp.Or(os.Getenv("VAULT_ADDR"), variable("ADDR"))},
	} {
		if token, address := pair[0], pair[1]; token != "" && (address == "" || kubeconfig.SameServer(address, s.Address)) {
			return strings.TrimSpace(token), nil
		}
	}
	for _, program := range []string{"vault", "bao"} {
		if hasTokenHelper(program) {
			return s.tokenFromHelper(ctx, program)
		}
	}
	file := filepath.Join(xdg.Home(), ".vault-token")
	if s.isAmbient() {
		file = cmp.Or(os.Getenv("BAO_TOKEN_PATH"), file)
	}
	data, err := kubeconfig.ReadReferenced(file)
	if token := string(bytes.TrimSpace(decode.Text(data))); err == nil && token != "" {
		return token, nil
	}
	return "", hint.With(fmt.Errorf("%w for %s", errNoToken, s.Address), "%s, with VAULT_ADDR naming that server", howToLogIn)
}

// hasTokenHelper reports whether a program is set to keep its token elsewhere than
// in ~/.vault-token.
func hasTokenHelper(program string) bool {
	path := cmp.Or(os.Getenv(strings.ToUpper(program)+"_CONFIG_PATH"), filepath.Join(xdg.Home(), "."+program))
	data, err := kubeconfig.ReadReferenced(path)
	return err == nil && regexp.MustCompile(`(?m)^[\s{]*"?token_helper"?\s*[=:]\s*"[^"]`).Match(data)
}

func (s Server) tokenFromHelper(ctx context.Context, program string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "print", "token")
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "VAULT_TOKEN=") || strings.HasPrefix(v, "BAO_TOKEN=")
	})
	cmd.Env = append(cmd.Env, "VAULT_ADDR="+s.Address, "BAO_ADDR="+s.Address)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", hint.With(fmt.Errorf(`"%s print token" failed: %w`, program, err), howToLogIn)
	}
	if token := string(bytes.TrimSpace(out)); token != "" {
		return token, nil
	}
	return "", hint.With(fmt.Errorf("%w for %s in the token helper", errNoToken, s.Address), howToLogIn)
}
