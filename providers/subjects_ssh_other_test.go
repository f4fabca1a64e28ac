//go:build !linux

package providers_test

import (
	"testing"

	"kcm/internal/testing/testenv"
)

func init() {
	subjects["ssh"] = func(t *testing.T, _ *testenv.Env) subject {
		t.Skip("the test's SSH server needs Linux's namespaces")
		return subject{}
	}
}
