package standin

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

type scope struct{ account, region string }

// A Cluster is an EKS cluster. Only Name is required.
type Cluster struct {
	Account, Region, Name string
	// Status defaults to "ACTIVE" and Version to "1.34".
	Status, Version string
	// Endpoint defaults to a host of its own under .invalid, and CA, which is
	// PEM, to [CA].
	Endpoint string
	CA       []byte
	Tags     map[string]string
	// OutpostID makes it a local cluster on an Outpost, with this ID.
	OutpostID string
	// EtcdInstanceType marks the kind of Outposts cluster that is addressed by name.
	EtcdInstanceType string

	// ARN is filled in by [Server.AddCluster].
	ARN string
}

// AddCluster adds or replaces a cluster and returns it with its defaults.
func (s *Server) AddCluster(c Cluster) Cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.addCluster(c)
}

func (s *Server) addCluster(c Cluster) Cluster {
	c.Account, c.Region = cmp.Or(c.Account, DefaultAccount), cmp.Or(c.Region, DefaultRegion)
	c.Status, c.Version = cmp.Or(c.Status, "ACTIVE"), cmp.Or(c.Version, "1.34")
	c.ARN = fmt.Sprintf("arn:%s:eks:%s:%s:cluster/%s", s.account(c.Account, "").Partition, c.Region, c.Account, c.Name)
	c.Endpoint = cmp.Or(c.Endpoint, defaultEndpoint(c))
	if c.CA == nil {
		c.CA = CA()
	}
	at := scope{c.Account, c.Region}
	if s.clusters[at] == nil {
		s.clusters[at] = map[string]Cluster{}
	}
	s.clusters[at][c.Name] = c
	return c
}

func defaultEndpoint(c Cluster) string {
	sum := sha256.Sum256([]byte(c.ARN))
	return fmt.Sprintf("https://%X.gr7.%s.eks.invalid", sum[:16], c.Region)
}

// RemoveCluster deletes the cluster with c's account, region and name.
func (s *Server) RemoveCluster(c Cluster) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clusters[scope{cmp.Or(c.Account, DefaultAccount), cmp.Or(c.Region, DefaultRegion)}], c.Name)
}

// RenameCluster replaces c, as [Server.AddCluster] returned it, by a cluster of
// another name, which is the only way that EKS has to rename one.
func (s *Server) RenameCluster(c Cluster, name string) Cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clusters[scope{c.Account, c.Region}], c.Name)
	if c.Endpoint == defaultEndpoint(c) {
		c.Endpoint = ""
	}
	c.Name = name
	return s.addCluster(c)
}

// CA returns a self-signed certificate, made once for each process, as PEM.
func CA() []byte { return slices.Clone(defaultCA()) }

var defaultCA = sync.OnceValue(func() []byte {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: "kubernetes"},
		NotBefore:    time.Now().Add(-time.Hour),
		NotAfter:     time.Now().AddDate(10, 0, 0),
		KeyUsage:     x509.KeyUsageCertSign,
		IsCA:         true, BasicConstraintsValid: true,
		// This brings it to the size of a real cluster's RSA certificate.
		DNSNames: slices.Repeat([]string{"kubernetes.default.svc.cluster.local"}, 12),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		panic(err) // The template is fixed.
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
})

func (s *Server) listClusters(c *call) {
	var out struct {
		Clusters  []string `json:"clusters"`
		NextToken string   `json:"nextToken,omitempty"`
	}
	query := c.URL.Query()
	asked, _ := strconv.Atoi(query.Get("maxResults"))
	names := slices.Sorted(maps.Keys(s.clusters[scope{c.key.Account(), c.region}]))
	out.Clusters, out.NextToken = page(s, names, query.Get("nextToken"), asked, 100)
	reply(c, out)
}

func (s *Server) describeCluster(c *call) {
	name := c.PathValue("cluster")
	cluster, ok := s.clusters[scope{c.key.Account(), c.region}][name]
	if !ok {
		c.fail(http.StatusNotFound, "ResourceNotFoundException", "No cluster found for name: "+name+".")
		return
	}
	type outpost struct {
		OutpostArns      []string `json:"outpostArns"`
		EtcdInstanceType string   `json:"etcdInstanceType,omitempty"`
	}
	type description struct {
		Name     string `json:"name"`
		ARN      string `json:"arn"`
		ID       string `json:"id,omitempty"`
		Status   string `json:"status"`
		Version  string `json:"version"`
		Endpoint string `json:"endpoint,omitempty"`
		CA       struct {
			Data []byte `json:"data,omitempty"`
		} `json:"certificateAuthority"`
		Tags    map[string]string `json:"tags,omitempty"`
		Outpost *outpost          `json:"outpostConfig,omitempty"`
	}
	d := description{Name: name, ARN: cluster.ARN, ID: cluster.OutpostID, Status: cluster.Status, Version: cluster.Version, Tags: cluster.Tags}
	if cluster.Status != "CREATING" && cluster.Status != "PENDING" {
		d.Endpoint, d.CA.Data = cluster.Endpoint, cluster.CA
	}
	if cluster.OutpostID != "" {
		arn, _, _ := strings.Cut(strings.Replace(cluster.ARN, ":eks:", ":outposts:", 1), "cluster/")
		d.Outpost = &outpost{[]string{arn + "outpost/op-0123456789abcdef0"}, cluster.EtcdInstanceType}
	}
	reply(c, map[string]description{"cluster": d})
}
