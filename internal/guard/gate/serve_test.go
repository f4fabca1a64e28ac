package gate

import (
	"context"
	"net/http"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/testing/testenv"
)

func TestTheGateStaysWhileItIsUsedAndLeavesWhenIdle(t *testing.T) {
	testenv.Slow(t, "waits for the gate to be idle")
	testenv.New(t).Apply(t)
	id, err := LoadIdentity(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	d, err := listen(t.Context(), id.Port)
	if err != nil {
		t.Fatal(err)
	}
	const idle = 2 * time.Second
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	left := make(chan struct{})
	go func() {
		defer close(left)
		d.run(ctx, idle)
	}()

	client, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: authorityPath()}})
	if err != nil {
		t.Fatal(err)
	}
	stranger := caller{client: client, base: "https://" + address(id.Port)}
	for start := time.Now(); time.Since(start) < idle+time.Second; time.Sleep(100 * time.Millisecond) {
		if got := stranger.do(t, request{method: http.MethodGet, path: "/version"}); got.code != http.StatusUnauthorized {
			t.Fatal(got)
		}
	}
	<-left
	if ctx.Err() != nil || ready.Gate(id.Port) {
		t.Error("an idle gate stayed")
	}
}
