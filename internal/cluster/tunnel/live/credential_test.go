//go:build unix

package live

import (
	"errors"
	"testing"
	"time"

	"kcm/internal/host/credplugin"
)

func TestAPluginBehindATunnelHasLimits(t *testing.T) {
	if _, err := Fetch(t.Context(), []string{"sh", "-c", "yes | head -n 1000000"}); !errors.Is(err, credplugin.ErrStopped) {
		t.Errorf("got %v", err)
	}
}

func TestAReplyExpiresBeforeItsTunnel(t *testing.T) {
	tunnel := Record{Idle: time.Hour}
	got, version, _ := credplugin.Parse(Reply(`{"apiVersion":"` + credplugin.V1 + `","status":{"token":"t"}}`).For(tunnel))
	if got.Token != "t" || version != credplugin.V1 || got.Expires.IsZero() || time.Until(got.Expires) > tunnel.Idle/2 {
		t.Errorf("got %+v in %s", got, version)
	}
	const yaml = "status: {token: t}\n"
	if got := string(Reply(yaml).For(tunnel)); got != yaml {
		t.Errorf("a reply that only the client can read became %q", got)
	}
}
