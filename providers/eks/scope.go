package eks

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/eksentry"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A scope is one region of one account, as one identity sees it.
type scope struct {
	run    *run
	client *eks.Client
	access eksentry.Access
	// place is an ARN without a name.
	place eksentry.ARN
	in    region
}

func (r *run) scope(t target, in region) scope {
	partition := awsauth.PartitionOf(t.id.Config.Region).ID
	return scope{r, t.client, t.access, eksentry.ARN{Partition: partition, Region: in.name, Account: t.account}, in}
}

// call makes a call to the scope's region, when there is room for it.
func (s scope) call(ctx context.Context, call func(context.Context) error) error {
	return s.run.watch.call(ctx, s.in, func() error {
		if err := s.run.calls.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.run.calls.Release(1)
		return s.run.watch.timed(ctx, s.in, call)
	})
}

func (s scope) inRegion(o *eks.Options) { o.Region = s.place.Region }

func (s scope) arn(name string) string {
	s.place.Name = name
	return s.place.String()
}

func (s scope) list(ctx context.Context) merge.Listing {
	l := merge.Listing{Scope: s.place.Scope()}
	wanted := distinct(s.run.Names)
	// Named clusters are described without a list, which takes one permission less.
	if len(wanted) == 0 || s.run.ListAll {
		all, err := s.names(ctx)
		if l.Err, l.Complete = awsauth.Explain(err), err == nil; l.Complete {
			wanted = nil
			for _, name := range all {
				if len(s.run.Names) == 0 || slices.Contains(s.run.Names, name) {
					wanted = append(wanted, name)
				} else {
					l.Present = append(l.Present, s.arn(name))
				}
			}
		}
	}

	answers := make([]answer, len(wanted))
	each(wanted, parallelDescribes, func(i int, name string) { answers[i] = s.describe(ctx, name) })
	var seen []string
	for i, a := range answers {
		skip := merge.Skip{ID: s.arn(wanted[i]), Name: wanted[i], Reason: a.notReady, Err: a.err}
		absent := awsauth.Code(a.err) == "ResourceNotFoundException"
		switch {
		case absent && !l.Complete:
			continue
		case absent:
			skip.Reason, skip.Err = "it was deleted a moment ago", nil
		case a.err != nil && !l.Complete && !anyDescribed(answers):
			// Nothing shows that the cluster exists, or that the region is open.
			l.Err = cmp.Or(l.Err, a.err)
			continue
		case awsauth.Denied(a.err):
			skip.Err = hint.With(a.err, "allow eks:DescribeCluster on it, or leave it out with --exclude %s", text.Safe(text.Word(skip.Name)))
		}
		if seen = append(seen, skip.Name); a.cluster.ID != "" {
			l.Clusters = append(l.Clusters, a.cluster)
		} else {
			l.Skipped = append(l.Skipped, skip)
		}
	}
	if ctx.Err() != nil {
		l.Err, l.Complete = ctx.Err(), false
	}
	s.run.note(l, seen)
	return l
}

func (r *run) note(l merge.Listing, seen []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range seen {
		r.seen[name] = true
	}
	if l.Err == nil {
		r.searched = append(r.searched, l.Scope)
	}
}

func (s scope) names(ctx context.Context) ([]string, error) {
	var names []string
	err := awsauth.Pages(func(page *string) (*string, error) {
		var out *eks.ListClustersOutput
		err := s.call(ctx, func(ctx context.Context) (err error) {
			out, err = s.client.ListClusters(ctx, &eks.ListClustersInput{MaxResults: aws.Int32(100), NextToken: page}, s.inRegion)
			return err
		})
		if err != nil {
			return nil, err
		}
		// The SDK takes an empty body for an empty list, and that would prune.
		if out.Clusters == nil && out.NextToken == nil {
			return nil, awsauth.ErrNotAWS
		}
		names = append(names, out.Clusters...)
		return out.NextToken, nil
	})
	return distinct(names), err
}

// An answer has one field set.
type answer struct {
	cluster  merge.Cluster
	notReady string
	err      error
}

func anyDescribed(answers []answer) bool {
	return slices.ContainsFunc(answers, func(a answer) bool { return a.err == nil })
}

func (s scope) describe(ctx context.Context, name string) answer {
	var out *eks.DescribeClusterOutput
	err := s.call(ctx, func(ctx context.Context) (err error) {
		out, err = s.client.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name}, s.inRegion)
		return err
	})
	if err != nil {
		return answer{err: awsauth.Explain(err)}
	}
	c := out.Cluster
	switch {
	case c == nil:
		return answer{err: awsauth.ErrNotAWS}
	case c.Status != types.ClusterStatusActive && c.Status != types.ClusterStatusUpdating:
		return answer{notReady: "its status is " + text.Safe(string(c.Status))}
	case c.ConnectorConfig != nil:
		return answer{notReady: "it is registered through EKS Connector, which gives no endpoint"}
	}
	described := eksentry.Cluster{
		ARN: cmp.Or(aws.ToString(c.Arn), s.arn(name)), Name: name, Endpoint: aws.ToString(c.Endpoint), Version: aws.ToString(c.Version), Tags: c.Tags,
	}
	if c.CertificateAuthority != nil {
		described.CA = aws.ToString(c.CertificateAuthority.Data)
	}
	if c.OutpostConfig != nil && c.OutpostConfig.EtcdInstanceType == nil {
		described.OutpostID = aws.ToString(c.Id)
	}
	cluster, err := eksentry.Build(described, s.access)
	return answer{cluster: cluster, err: hint.With(err, "%s", hint.Of(awsauth.ErrNotAWS))}
}
