// Package ssm forwards a port through an instance, with AWS Systems Manager and
// AWS's session-manager-plugin. It makes its three calls itself, because the SDK's
// SSM client would slow every start of kcm.
package ssm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/aws/eksentry"
	"kcm/internal/host/process"
	"kcm/internal/host/searchpath"
	"kcm/internal/text/hint"
)

const (
	plugin   = "session-manager-plugin"
	document = "AWS-StartPortForwardingSessionToRemoteHost"
	// responseVariable keeps the session's token off the plugin's command line.
	responseVariable = "AWS_SSM_START_SESSION_RESPONSE"
)

// A Target is an instance, by its ID or by a tag.
type Target struct {
	ID               string
	TagKey, TagValue string
	// Profile and Region replace those of the context, if they are set.
	Profile, Region string
}

// Parse reads INSTANCE or tag:KEY=VALUE, with an optional ?profile=NAME&region=REGION.
func Parse(s string) (Target, error) {
	name, query, _ := strings.Cut(s, "?")
	options, err := url.ParseQuery(query)
	if err != nil {
		return Target{}, err
	}
	for key := range options {
		if key != "profile" && key != "region" {
			return Target{}, fmt.Errorf("there is no option %q", key)
		}
	}
	t := Target{Profile: options.Get("profile"), Region: options.Get("region")}
	if eksentry.CheckRegion(t.Region) != nil {
		return t, fmt.Errorf("%q is not a region", t.Region)
	}
	if tag, ok := strings.CutPrefix(name, "tag:"); ok {
		if t.TagKey, t.TagValue, _ = strings.Cut(tag, "="); t.TagKey == "" || t.TagValue == "" {
			return t, fmt.Errorf("%q is not KEY=VALUE", tag)
		}
		return t, nil
	}
	kind, number, _ := strings.Cut(name, "-")
	if kind != "i" && kind != "mi" || number == "" || strings.Trim(number, "0123456789abcdef") != "" {
		return t, fmt.Errorf("%q is not an instance's ID", name)
	}
	t.ID = name
	return t, nil
}

// instance returns the target's ID. Of several with the tag, any that is online will do.
func (c *Client) instance(ctx context.Context, t Target) (string, error) {
	if t.ID != "" {
		return t.ID, nil
	}
	type filter struct {
		Key    string
		Values []string
	}
	// A tag filter cannot be combined with one for the ping status.
	request := struct {
		Filters    []filter
		MaxResults int
		NextToken  string `json:",omitempty"`
	}{Filters: []filter{{"tag:" + t.TagKey, []string{t.TagValue}}}, MaxResults: 50}
	for {
		var page struct {
			InstanceInformationList []struct {
				ID         string `json:"InstanceId"`
				PingStatus string
			}
			NextToken string
		}
		if err := c.call(ctx, "DescribeInstanceInformation", request, &page); err != nil {
			return "", err
		}
		for _, instance := range page.InstanceInformationList {
			if instance.PingStatus == "Online" {
				return instance.ID, nil
			}
		}
		if request.NextToken = page.NextToken; page.NextToken == "" {
			err := fmt.Errorf("no instance with the tag %s=%s is online in %s", t.TagKey, t.TagValue, c.region)
			return "", hint.With(err, "check the tag, and that the instance runs the SSM agent")
		}
	}
}

type startRequest struct {
	Target, DocumentName, Reason string
	Parameters                   map[string][]string
}

type session struct {
	ID         string `json:"SessionId"`
	TokenValue string
	StreamURL  string `json:"StreamUrl"`
}

// Forward starts a session, and returns the plugin that will forward localPort to
// the address to. The plugin ends with life. Call end once it has.
func (c *Client) Forward(ctx, life context.Context, t Target, to string, localPort int) (cmd *exec.Cmd, end func(), err error) {
	version, err := exec.CommandContext(ctx, plugin, "--version").Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, nil, hint.With(errors.New(plugin+" is not on PATH"), "install the Session Manager plugin for the AWS CLI; "+searchpath.Remedy)
	} else if err != nil {
		return nil, nil, hint.With(fmt.Errorf("%s does not run: %w", plugin, err), "install it again")
	}
	host, port, err := net.SplitHostPort(to)
	if err != nil {
		return nil, nil, err
	}
	request := startRequest{DocumentName: document, Reason: "kcm tunnel", Parameters: map[string][]string{
		"host": {host}, "portNumber": {port}, "localPortNumber": {strconv.Itoa(localPort)},
	}}
	if request.Target, err = c.instance(ctx, t); err != nil {
		return nil, nil, err
	}
	// The plugin signs calls of its own, to resume a session and to use KMS.
	env, err := c.environment(ctx)
	if err != nil {
		return nil, nil, err
	}
	var s session
	if err := c.call(ctx, "StartSession", request, &s); err != nil {
		return nil, nil, err
	}
	response, _ := json.Marshal(s)         // strings always encode
	parameters, _ := json.Marshal(request) // likewise
	first := string(response)
	if readsVariable(string(version)) {
		first, env = responseVariable, append(env, responseVariable+"="+first)
	}
	cmd = exec.CommandContext(life, plugin, first, c.region, "StartSession", "", string(parameters), c.endpoint)
	cmd.Env, cmd.WaitDelay = env, time.Second
	process.Isolate(cmd)
	return cmd, func() {
		removeSocket(s.ID)
		c.terminate(s.ID)
	}, nil
}

// removeSocket removes what a killed plugin leaves, which it names after a hash of the
// session's ID. A folder of its own would make the path too long for a socket on macOS.
func removeSocket(id string) {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(id)) // a hash cannot fail
	_ = os.Remove(filepath.Join(os.TempDir(), fmt.Sprintf("%d_session_manager_plugin_mux.sock", hash.Sum32())))
}

// terminate is a courtesy: AWS ends an idle session by itself.
func (c *Client) terminate(id string) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	_ = c.call(ctx, "TerminateSession", map[string]string{"SessionId": id}, &struct{}{})
}

// readsVariable reports whether a plugin of this version knows responseVariable.
func readsVariable(version string) bool {
	var numbers []int
	for part := range strings.SplitSeq(strings.TrimSpace(version), ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			return false
		}
		numbers = append(numbers, n)
	}
	return slices.Compare(numbers, []int{1, 2, 497, 0}) > 0
}

// environment returns this process's variables, with the client's keys as the only identity.
func (c *Client) environment(ctx context.Context) ([]string, error) {
	keys, err := c.id.Credentials(ctx)
	if err != nil {
		return nil, err
	}
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "AWS_PROFILE=") || strings.HasPrefix(pair, "AWS_DEFAULT_PROFILE=")
	})
	return append(env, "AWS_ACCESS_KEY_ID="+keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+keys.SecretAccessKey,
		"AWS_SESSION_TOKEN="+keys.SessionToken), nil
}
