package aks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"kcm/internal/cluster/rest"
	"kcm/internal/host/trace"
	"kcm/internal/text"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
	"kcm/providers/internal/program"
)

const (
	azTimeout        = 30 * time.Second
	azLogin          = `run "az login"`
	listThem         = `"az account list --refresh -o table" shows them`
	endpointVariable = "KCM_AKS_ENDPOINT"
)

// az runs the Azure CLI and decodes its answer.
func az[T any](ctx context.Context, args ...string) (T, error) {
	var answer T
	trace.Printf(ctx, "credentials: asking the Azure CLI (az %s), whose login kubelogin also uses", strings.Join(args[:2], " "))
	out, err := program.Command{Name: "az", Args: slices.Concat(args, []string{"--output", "json"}), Timeout: azTimeout}.Output(ctx)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return answer, hint.With(errors.New("the Azure CLI (az) is not on PATH"), "install it, then "+azLogin)
	case err != nil:
		return answer, hint.With(err, azLogin)
	case json.Unmarshal(decode.Text(out), &answer) != nil:
		command := "az " + strings.Join(args[:2], " ")
		return answer, hint.With(fmt.Errorf("%s did not print the JSON that it should", command), "run %q to see what it prints", command)
	}
	return answer, nil
}

// A subscription is an item of "az account list".
type subscription struct {
	ID, Name, TenantID, CloudName, State string
	IsDefault                            bool
	User                                 struct {
		Name         string
		CloudShellID bool
	}

	// named is false for a subscription that only AllSubscriptions brought in.
	named bool
	login func() (rest.Login, error)
	// loggedInTo is from [subscription.tenants].
	loggedInTo []string
}

// subscriptions returns those to list, of which there is at least one.
func (p Provider) subscriptions(ctx context.Context) ([]*subscription, error) {
	known, err := az[[]*subscription](ctx, "account", "list")
	if err != nil {
		return nil, err
	}
	for _, s := range known {
		if s != nil {
			s.loggedInTo = s.tenants(known)
		}
	}
	// "az login --allow-no-subscriptions" lists a tenant as if it were one.
	known = slices.DeleteFunc(known, func(s *subscription) bool { return s == nil || s.ID == "" || s.ID == s.TenantID })
	if len(known) == 0 {
		return nil, hint.With(errors.New("the Azure CLI is not logged in to any subscription"), azLogin)
	}
	for _, want := range p.Subscriptions {
		s, err := find(known, want)
		if err != nil {
			return nil, err
		}
		s.named = true
	}
	var chosen []*subscription
	for _, s := range known {
		s.named = s.named || s.IsDefault && len(p.Subscriptions) == 0 && !p.AllSubscriptions
		wanted := s.named || p.AllSubscriptions && s.State != "Disabled" && s.State != "Deleted"
		if wanted && !slices.ContainsFunc(chosen, func(c *subscription) bool { return strings.EqualFold(c.ID, s.ID) }) {
			chosen = append(chosen, s)
		}
	}
	if len(chosen) == 0 {
		return nil, hint.With(errors.New("the Azure CLI has no current subscription"),
			`give --subscription, or run "az account set --subscription NAME"`)
	}
	return chosen, nil
}

func find(known []*subscription, want string) (*subscription, error) {
	var (
		match *subscription
		names []string
	)
	for _, s := range known {
		switch {
		case strings.EqualFold(s.ID, want):
			return s, nil
		case !strings.EqualFold(s.Name, want):
			names = append(names, s.Name)
		case match != nil && match.ID != s.ID:
			return nil, hint.With(fmt.Errorf("several subscriptions are named %q", want), "give the ID; "+listThem)
		default:
			match = s
		}
	}
	if match != nil {
		return match, nil
	}
	err := fmt.Errorf("the Azure CLI knows no subscription %q", want)
	if near := text.Nearest(want, names); near != "" {
		return nil, hint.With(err, "the nearest is %q; "+listThem, near)
	}
	return nil, hint.With(err, listThem)
}

// shareLogins gives the subscriptions of one user in one tenant a single token.
// Each costs a run of az, and runs at once would compete for its token cache.
func shareLogins(ctx context.Context, subscriptions []*subscription) {
	var oneAtATime sync.Mutex
	logins := map[[2]string]func() (rest.Login, error){}
	for _, s := range subscriptions {
		key := [2]string{s.TenantID, s.User.Name}
		if logins[key] == nil {
			logins[key] = sync.OnceValues(func() (rest.Login, error) {
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
				answer, err := az[struct{ AccessToken string }](ctx, "account", "get-access-token", "--subscription", s.ID)
				if err == nil && answer.AccessToken == "" {
					err = errors.New("az printed no access token")
				}
				return rest.Login{Token: answer.AccessToken}, hint.With(err, `run "az login --tenant %s"`, text.Word(s.TenantID))
			})
		}
		s.login = logins[key]
	}
}

// resourceManager returns a client for the cloud that the Azure CLI is set to.
func resourceManager(ctx context.Context, cloud string) (*rest.Client, error) {
	if endpoint := os.Getenv(endpointVariable); endpoint != "" {
		return rest.New(endpoint, endpointVariable)
	}
	endpoint := "https://management.azure.com"
	if cmp.Or(cloud, "AzureCloud") != "AzureCloud" {
		answer, err := az[struct {
			Endpoints struct{ ResourceManager string }
		}](ctx, "cloud", "show")
		if err != nil {
			return nil, err
		}
		endpoint = answer.Endpoints.ResourceManager
	}
	return rest.New(endpoint, `the resourceManager of "az cloud show"`)
}
