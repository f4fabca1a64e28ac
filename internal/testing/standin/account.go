package standin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// DefaultAccount owns [DefaultKey], and clusters that name no account.
const DefaultAccount = "111122223333"

// DefaultRegion holds clusters that name no region.
const DefaultRegion = "us-east-1"

// DefaultKey is known to every new server.
var DefaultKey = Key{
	ID:     "AKIASTANDINDEFAULT00",
	Secret: "standin-default-secret",
	ARN:    "arn:aws:iam::" + DefaultAccount + ":user/default",
}

// Regions returns the regions that a new account of a partition has enabled.
func Regions(partition string) []string {
	switch partition {
	case "aws-cn":
		return []string{"cn-north-1", "cn-northwest-1"}
	case "aws-us-gov":
		return []string{"us-gov-east-1", "us-gov-west-1"}
	case "aws-eusc":
		return []string{"eusc-de-east-1"}
	}
	return []string{
		"ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-south-1", "ap-southeast-1", "ap-southeast-2",
		"ca-central-1", "eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3",
		"sa-east-1", "us-east-1", "us-east-2", "us-west-1", "us-west-2",
	}
}

// An Account is an AWS account. One is made with the defaults when a key, a
// role or a cluster first names it.
type Account struct {
	ID, Name string
	// Partition defaults to "aws".
	Partition string
	// Regions are the enabled ones. They default to [Regions].
	Regions []string
	// State is as in AWS Organizations. It defaults to "ACTIVE".
	State string
}

// AddAccount adds or replaces an account. Its keys and clusters stay.
func (s *Server) AddAccount(a Account) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addAccount(a)
}

func (s *Server) addAccount(a Account) {
	a.Partition, a.State = cmp.Or(a.Partition, "aws"), cmp.Or(a.State, "ACTIVE")
	if a.Regions == nil {
		a.Regions = Regions(a.Partition)
	}
	s.accounts[a.ID] = &a
}

func (s *Server) account(id, partition string) *Account {
	if s.accounts[id] == nil {
		s.addAccount(Account{ID: id, Partition: partition})
	}
	return s.accounts[id]
}

// reaches reports whether the account's keys work in the call's region. Only
// EKS heeds Regions: the other services live in regions that are always on.
func (a *Account) reaches(c *call) bool {
	return slices.Contains(a.Regions, c.region) ||
		!strings.Contains(c.action, "Cluster") && slices.Contains(Regions(a.Partition), c.region)
}

// A Key is an access key and the identity behind it.
type Key struct {
	ID, Secret string
	// Token and Expires are set for temporary credentials.
	Token   string
	Expires time.Time
	// ARN is what GetCallerIdentity answers.
	ARN string
	// AssumedBy is the ID of the key that signed for a role's session.
	AssumedBy string
}

// Account returns the account number in the key's ARN.
func (k Key) Account() string { return arnField(k.ARN, 4) }

func arnField(arn string, n int) string {
	if fields := strings.SplitN(arn, ":", 6); len(fields) == 6 {
		return fields[n]
	}
	return ""
}

// AddKey makes a key valid.
func (s *Server) AddKey(k Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.account(k.Account(), arnField(k.ARN, 1))
	s.keys[k.ID] = k
}

// NewKey returns a new long-lived key of an IAM user.
func (s *Server) NewKey(account, user string) Key {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.issue(fmt.Sprintf("arn:%s:iam::%s:user/%s", s.account(account, "").Partition, account, user), 0)
}

// issue makes a key. With a lifetime, it is a temporary one.
func (s *Server) issue(arn string, lifetime time.Duration) Key {
	s.serial++
	k := Key{ID: fmt.Sprintf("AKIASTANDIN%09d", s.serial), Secret: fmt.Sprintf("standin-secret-%d", s.serial), ARN: arn}
	if lifetime != 0 {
		k.ID = "ASIA" + k.ID[4:]
		k.Token = fmt.Sprintf("standin-session-%d", s.serial)
		k.Expires = time.Now().Add(lifetime).UTC().Truncate(time.Second)
	}
	s.account(k.Account(), arnField(arn, 1))
	s.keys[k.ID] = k
	return k
}

// Key looks up an access key that the server was given or has issued.
func (s *Server) Key(id string) (Key, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	k, ok := s.keys[id]
	return k, ok
}

func (s *Server) listRegions(c *call) {
	var in struct {
		MaxResults int
		NextToken  string
	}
	if !decode(c, &in) {
		return
	}
	type region struct{ RegionName, RegionOptStatus string }
	var out struct {
		Regions   []region
		NextToken string `json:",omitempty"`
	}
	account := s.accounts[c.key.Account()]
	var names []string
	names, out.NextToken = page(s, account.Regions, in.NextToken, cmp.Or(in.MaxResults, 20), 50)
	byDefault := Regions(account.Partition)
	for _, name := range names {
		status := "ENABLED"
		if slices.Contains(byDefault, name) {
			status = "ENABLED_BY_DEFAULT"
		}
		out.Regions = append(out.Regions, region{name, status})
	}
	reply(c, out)
}
