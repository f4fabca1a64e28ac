package eks_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"kcm/internal/testing/providertest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
	"kcm/merge"
	"kcm/providers"
	"kcm/providers/eks"
)

const (
	account = standin.DefaultAccount
	other   = "444455556666"
	home    = account + "/us-east-1"
)

func setUp(t *testing.T) *testenv.Env {
	t.Helper()
	env := testenv.New(t)
	env.Apply(t)
	return env
}

func profile(name string, k standin.Key) string {
	return fmt.Sprintf("[profile %s]\naws_access_key_id = %s\naws_secret_access_key = %s\n", name, k.ID, k.Secret)
}

// An outcome sorts the listings of a run.
type outcome struct {
	byScope        map[string]merge.Listing
	clusters       []merge.Cluster
	whole          int
	failed, denied []merge.Listing
	warnings       []string
}

func discover(t *testing.T, p eks.Provider) outcome {
	t.Helper()
	o := outcome{byScope: map[string]merge.Listing{}}
	for _, l := range providertest.Listings(t, &p) {
		o.byScope[l.Scope], o.clusters = l, append(o.clusters, l.Clusters...)
		switch {
		case l.Err != nil && l.Complete:
			t.Errorf("%s is complete although it failed: %v", l.Scope, l.Err)
		case l.Denied:
			o.denied = append(o.denied, l)
		case l.Err != nil:
			o.failed = append(o.failed, l)
		case l.Complete:
			o.whole++
		}
		if l.Warning != "" {
			o.warnings = append(o.warnings, l.Warning)
		}
	}
	return o
}

// has checks the clusters' names, and how many scopes failed.
func (o outcome) has(t *testing.T, failures int, names ...string) outcome {
	t.Helper()
	if len(o.failed) != failures {
		t.Fatalf("want %d failures, got %+v", failures, o.failed)
	}
	providertest.Names(t, merge.Listing{Clusters: o.clusters}, names...)
	return o
}

func (o outcome) known() []merge.Context {
	var known []merge.Context
	for _, c := range o.clusters {
		known = append(known, merge.Context{Name: c.Name, Provider: "eks", ID: c.ID, Identity: c.Identity, Facts: c.Facts})
	}
	return known
}

func args(c merge.Cluster) string { return strings.Join(c.User.Exec.Args, " ") }

func TestEveryEnabledRegionIsListedPageByPage(t *testing.T) {
	env := setUp(t)
	env.AWS.AddAccount(standin.Account{ID: account, Regions: append(standin.Regions("aws"), "af-south-1")})
	env.AWS.SetPageSize(2)
	for _, name := range []string{"a", "b", "c"} {
		env.AWS.AddCluster(standin.Cluster{Name: name})
	}
	added := env.AWS.AddCluster(standin.Cluster{Name: "cape", Region: "af-south-1", Tags: map[string]string{"env": "prod"}})

	o := discover(t, eks.Provider{}).has(t, 0, "a.us-east-1."+account, "b.us-east-1."+account, "c.us-east-1."+account, "cape.af-south-1."+account)
	if o.whole != 18 {
		t.Errorf("%d scopes were listed whole, want 18", o.whole)
	}
	c := o.byScope[account+"/af-south-1"].Clusters[0]
	if c.ID != added.ARN || c.Cluster.Server != added.Endpoint || string(c.Cluster.CertificateAuthorityData) != string(added.CA) || c.Tags["env"] != "prod" {
		t.Errorf("got %+v for %+v", c, added)
	}
}

func TestWithoutListRegionsOptInRegionsAreStillFound(t *testing.T) {
	env := setUp(t)
	env.AWS.AddAccount(standin.Account{ID: account, Regions: append(standin.Regions("aws"), "il-central-1", "me-south-1")})
	env.AWS.AddCluster(standin.Cluster{Name: "a", Region: "il-central-1"})
	env.AWS.Fail(standin.Fault{Action: "ListRegions"})
	env.AWS.Fail(standin.Fault{Region: "me-south-1", Status: http.StatusInternalServerError})
	o := discover(t, eks.Provider{}).has(t, 0, "a.il-central-1."+account)
	if o.whole != 18 || len(o.denied) != 0 || len(o.warnings) != 1 || o.byScope[account+"/me-south-1"].Complete {
		t.Errorf("whole: %d, denied: %+v, warnings: %q", o.whole, o.denied, o.warnings)
	}
}

func TestOtherPartitions(t *testing.T) {
	for partition, region := range map[string]string{"aws-cn": "cn-north-1", "aws-us-gov": "us-gov-east-1"} {
		t.Run(partition, func(t *testing.T) {
			env := setUp(t)
			env.AWS.AddAccount(standin.Account{ID: other, Partition: partition})
			env.AWS.AddCluster(standin.Cluster{Account: other, Region: region, Name: "a"})
			pending := env.AWS.AddCluster(standin.Cluster{Account: other, Region: region, Name: "b", Status: "CREATING"})
			env.AWS.Fail(standin.Fault{Action: "ListRegions"})
			env.Write(t, ".aws/config", profile("far", env.AWS.NewKey(other, "me")))

			// AWS_REGION still names a commercial region.
			discover(t, eks.Provider{Profiles: []string{"far"}, Regions: []string{region}}).has(t, 0, "a."+region+".far")
			providertest.Fails(t, &eks.Provider{Profiles: []string{"far"}}, "InvalidClientTokenId", "China or GovCloud")

			t.Setenv("AWS_REGION", region)
			o := discover(t, eks.Provider{Profiles: []string{"far"}}).has(t, 0, "a."+region+".far")
			if skip := o.byScope[other+"/"+region].Skipped[0]; o.whole != 2 || skip.ID != pending.ARN {
				t.Errorf("whole: %d, skipped: %+v", o.whole, skip)
			}
		})
	}
}

func TestAConfiguredRegionThatIsNotEnabledStopsNothing(t *testing.T) {
	env := setUp(t)
	t.Setenv("AWS_REGION", "af-south-1")
	env.AWS.AddCluster(standin.Cluster{Name: "a"})
	discover(t, eks.Provider{}).has(t, 0, "a.us-east-1."+account)
}

func TestOutpostsTokensAreBoundToTheID(t *testing.T) {
	env := setUp(t)
	env.AWS.AddCluster(standin.Cluster{Name: "a", OutpostID: "id-a"})
	env.AWS.AddCluster(standin.Cluster{Name: "b", OutpostID: "id-b", EtcdInstanceType: "m5.large"})
	c := discover(t, eks.Provider{}).clusters
	if !strings.Contains(args(c[0]), "--cluster-id id-a") || !strings.Contains(args(c[1]), "--cluster-name b") {
		t.Errorf("got %q and %q", args(c[0]), args(c[1]))
	}
}

func TestClustersThatCannotBeWrittenStillCountAsPresent(t *testing.T) {
	env := setUp(t)
	for name, status := range map[string]string{"new": "CREATING", "old": "DELETING", "busy": "UPDATING", "hidden": "", "raced": ""} {
		env.AWS.AddCluster(standin.Cluster{Name: name, Status: status})
	}
	env.AWS.Fail(standin.Fault{Cluster: "hidden"})
	env.AWS.Fail(standin.Fault{Cluster: "raced", Status: http.StatusNotFound, Code: "ResourceNotFoundException"})
	l := discover(t, eks.Provider{}).byScope[home]
	providertest.Whole(t, l, "busy.us-east-1."+account)
	if len(l.Skipped) != 4 || !strings.Contains(l.Skipped[1].Reason, "CREATING") || !strings.Contains(l.Skipped[2].Reason, "DELETING") || l.Skipped[3].Err != nil {
		t.Fatalf("skipped: %+v", l.Skipped)
	}
	providertest.Explains(t, l.Skipped[0].Err, "eks:DescribeCluster")
}

func TestDenials(t *testing.T) {
	env := setUp(t)
	env.AWS.AddCluster(standin.Cluster{Name: "a"})
	env.AWS.Deny("", "eu-west-1")
	if o := discover(t, eks.Provider{}).has(t, 0, "a.us-east-1."+account); len(o.denied) != 1 {
		t.Errorf("a region that nobody named: %+v", o.denied)
	}
	o := discover(t, eks.Provider{Regions: []string{"us-east-1", "eu-west-1", "af-south-1"}}).has(t, 2, "a.us-east-1."+account)
	providertest.Explains(t, o.failed[0].Err, "not enabled")
	providertest.Explains(t, o.failed[1].Err, "explicit deny", "eks:ListClusters")

	env.AWS.Deny("", "")
	providertest.Explains(t, discover(t, eks.Provider{}).has(t, 1).failed[0].Err, "every region refused (17 tried)", "eks:ListClusters")
}

func TestAFailureIsNeverAnEmptyList(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"an empty body": func(http.ResponseWriter, *http.Request) {},
		"a web page":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>sign in</html>") },
		"other JSON":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"ok":true}`) },
		"endless pages": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"clusters":[],"nextToken":"x"}`) },
		"a bad gateway": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"a bad second page": func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("nextToken") == "" {
				fmt.Fprint(w, `{"clusters":["a"],"nextToken":"x"}`)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			setUp(t)
			server := httptest.NewServer(answer)
			defer server.Close()
			t.Setenv("AWS_ENDPOINT_URL_EKS", server.URL)
			providertest.Explains(t, discover(t, eks.Provider{Regions: []string{"us-east-1"}}).has(t, 1).failed[0].Err)
		})
	}
}

func TestThrottlingIsWaitedOutLongerThanAFault(t *testing.T) {
	testenv.Long(t, "waits out throttling")
	env := setUp(t)
	env.AWS.AddCluster(standin.Cluster{Name: "a"})
	p := eks.Provider{Regions: []string{"us-east-1"}}
	env.AWS.Fail(standin.Fault{Action: "ListClusters", Status: http.StatusTooManyRequests, Code: "TooManyRequestsException", Times: 4})
	discover(t, p).has(t, 0, "a.us-east-1."+account)

	env.AWS.ResetCalls()
	env.AWS.Fail(standin.Fault{Action: "ListClusters", Status: http.StatusInternalServerError})
	providertest.Explains(t, discover(t, p).has(t, 1).failed[0].Err, "try again later")
	if n := env.AWS.Calls("ListClusters"); n != 3 {
		t.Errorf("a fault was tried %d times, want 3", n)
	}
}

func TestNames(t *testing.T) {
	env := setUp(t)
	a, b := env.AWS.AddCluster(standin.Cluster{Name: "a"}), env.AWS.AddCluster(standin.Cluster{Name: "b"})
	env.AWS.AddCluster(standin.Cluster{Name: "far", Region: "eu-west-1"})

	o := discover(t, eks.Provider{Names: []string{"a", "a"}}).has(t, 0, "a.us-east-1."+account)
	if o.whole != 0 || env.AWS.Calls("ListClusters")+env.AWS.Calls("ListRegions") != 0 {
		t.Error("a named cluster needs no list, and gives none")
	}
	known := o.known()
	providertest.Explains(t, discover(t, eks.Provider{Names: []string{"far"}}).has(t, 1).failed[0].Err, `no cluster named "far"`, "--region")

	pruning := eks.Provider{Names: []string{"a"}, ListAll: true}
	if l := discover(t, pruning).byScope[home]; !l.Complete || !slices.Equal(l.Present, []string{b.ARN}) {
		t.Errorf("got %+v", l)
	}
	env.AWS.Fail(standin.Fault{Action: "ListClusters", Times: 1})
	discover(t, pruning).has(t, 1, "a.us-east-1."+account)

	env.AWS.RemoveCluster(a)
	discover(t, pruning).has(t, 1)
	pruning.Known = known
	providertest.Whole(t, discover(t, pruning).has(t, 0).byScope[home])

	t.Setenv("AWS_REGION", "")
	env.AWS.Deny("", "sa-east-1")
	discover(t, eks.Provider{Names: []string{"far"}}).has(t, 0, "far.eu-west-1."+account)
}

func TestRoles(t *testing.T) {
	env := setUp(t)
	env.AWS.AddCluster(standin.Cluster{Name: "mine"})
	env.AWS.AddCluster(standin.Cluster{Name: "theirs", Account: other})
	own, foreign := "arn:aws:iam::"+account+":role/viewer", "arn:aws:iam::"+other+":role/admin"

	discover(t, eks.Provider{RoleARN: own}).has(t, 0, "mine.us-east-1."+account+".viewer")
	if n := env.AWS.Calls("AssumeRole"); n != 0 {
		t.Errorf("a role of the caller's own account was assumed %d times", n)
	}
	discover(t, eks.Provider{RoleARN: foreign}).has(t, 0, "theirs.us-east-1."+other+".admin")

	reader := "arn:aws:iam::" + other + ":role/reader"
	env.AWS.AddRole(standin.Role{ARN: foreign, Denied: true})
	c := discover(t, eks.Provider{RoleARN: foreign, AssumeRoleARN: reader}).has(t, 0, "theirs.us-east-1."+other+".admin").clusters[0]
	if strings.Contains(args(c), "reader") {
		t.Errorf("the discovering role is in the entry: %s", args(c))
	}
	providertest.Fails(t, &eks.Provider{RoleARN: foreign}, foreign, "sts:AssumeRole")
}

func TestOneBadProfileStopsNoOther(t *testing.T) {
	env := setUp(t)
	env.AWS.AddCluster(standin.Cluster{Name: "a", Account: other})
	env.Write(t, ".aws/config", profile("good", env.AWS.NewKey(other, "me"))+profile("bad", standin.Key{ID: "AKIABAD", Secret: providertest.Secret})+
		"[profile settings-only]\nregion = eu-west-1\n")
	o := discover(t, eks.Provider{AllProfiles: true}).has(t, 1, "a.us-east-1.good")
	providertest.Explains(t, o.byScope["profile bad"].Err, "check the keys")
	o = discover(t, eks.Provider{Profiles: []string{"good", "god"}}).has(t, 1, "a.us-east-1.good")
	providertest.Explains(t, o.failed[0].Err, `the nearest is "good"`)
}

func TestACancelledRunListsNothingWhole(t *testing.T) {
	env := setUp(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	env.AWS.Handle("GET /clusters/last", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	env.AWS.AddCluster(standin.Cluster{Name: "last"})
	listings, err := providers.Collect(ctx, &eks.Provider{Regions: []string{"us-east-1"}})
	if !errors.Is(err, context.Canceled) || slices.ContainsFunc(listings, func(l merge.Listing) bool { return l.Complete }) {
		t.Errorf("got %+v and %v", listings, err)
	}
}

func TestBadOptionsMakeNoCall(t *testing.T) {
	env := setUp(t)
	for phrase, p := range map[string]eks.Provider{
		"not its ARN":             {Names: []string{"arn:aws:eks:us-east-1:" + account + ":cluster/a"}},
		"not the name":            {Names: []string{"prod-*"}},
		"not a region":            {Regions: []string{"us-east-1a"}},
		"not the ARN of a role":   {RoleARN: "admin"},
		"needs --sso-session":     {Roles: []string{"Admin"}},
		"needs --auth kcm":        {SSOSession: "corp", Auth: "aws"},
		"is not a role's name":    {OrgRole: "arn:aws:iam::" + account + ":role/x"},
		"no profile in":           {AllProfiles: true},
		"there is no sso-session": {SSOSession: "corp"},
	} {
		providertest.Fails(t, &p, phrase)
	}
	if n := env.AWS.Calls(""); n != 0 {
		t.Errorf("%d calls were made", n)
	}
}
