package tui

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"kcm/merge"
)

// today is the date of every golden screen.
var today = time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC)

func eks(cluster, region, account, role, namespace, version string, tags ...string) merge.Context {
	name := cluster + "." + region + "." + account
	sum := sha256.Sum256([]byte(name))
	number := fmt.Sprintf("%012d", uint64(account[0])*4_242_424_243)
	c := merge.Context{
		Name: name, Cluster: name, User: name, Namespace: namespace, Auth: "exec kcm", Provider: "eks",
		Server:   fmt.Sprintf("https://%X.gr7.%s.eks.invalid", sum[:16], region),
		CAExpiry: today.AddDate(8, 0, 0),
		Facts: map[string]string{
			"cluster": cluster, "region": region, "account": number, "accountName": account,
			"role": "arn:aws:iam::" + number + ":role/" + role, "version": version,
		},
		Tags: map[string]string{},
	}
	for _, tag := range tags {
		key, value, _ := strings.Cut(tag, "=")
		c.Tags[key] = value
	}
	return c
}

func unsynced(name string) merge.Context {
	return merge.Context{Name: name, Cluster: name, User: "admin", Server: "https://127.0.0.1:6443", Auth: "certificate", File: "/home/me/.kube/config"}
}

// fleet returns a picker over a small company's clusters.
func fleet() Picker {
	kind := unsynced("kind-local")
	kind.CertExpiry = today.AddDate(0, 0, 12)
	contexts := []merge.Context{
		eks("payments", "eu-west-1", "live", "ReadOnly", "payments", "1.33", "env=prod", "team=payments"),
		eks("payments", "us-east-1", "live", "ReadOnly", "payments", "1.33", "env=prod", "team=payments"),
		eks("payments", "eu-west-1", "staging", "Admin", "payments", "1.34", "env=staging", "team=payments"),
		eks("search", "eu-west-1", "live", "ReadOnly", "", "1.32", "env=prod", "team=search"),
		eks("search", "eu-west-1", "staging", "Admin", "indexer", "1.34", "env=staging", "team=search"),
		eks("nonprod-tools", "us-east-2", "dev", "Admin", "", "1.34", "env=dev"),
		eks("preview", "us-east-2", "dev", "Admin", "prod", "1.34", "env=dev"),
		eks("ml-training", "us-west-2", "research", "Scientist", "jobs", "1.33", "gpu=yes"),
		eks("warehouse", "eu-central-1", "analytics", "Analyst", "airflow", "1.32", "team=data"),
		eks("runners", "us-east-1", "build", "Admin", "ci", "1.34", "team=platform"),
		eks("edge", "ap-southeast-2", "live", "ReadOnly", "ingress", "1.33", "env=prod", "team=platform"),
		kind,
	}
	contexts[2].Current = true
	return Picker{
		Contexts:  contexts,
		Recent:    []string{"kind-local", "gone", "payments.eu-west-1.live"},
		Protected: func(c merge.Context) bool { return c.Tags["env"] == "prod" },
		Namespaces: func(merge.Context) ([]string, func(context.Context) ([]string, error)) {
			return []string{"kube-system", "default", "payments", "monitoring"}, nil
		},
	}
}

// largeFleet returns a picker over n synced contexts.
func largeFleet(n int) Picker {
	services := strings.Fields("payments search checkout identity catalogue ledger warehouse gateway")
	regions := strings.Fields("us-east-1 us-west-2 eu-west-1 eu-central-1 ap-southeast-2")
	stages := strings.Fields("prod staging dev")
	p := fleet()
	p.Contexts = make([]merge.Context, n)
	for i := range n {
		service, stage := services[i%len(services)], stages[i%len(stages)]
		p.Contexts[i] = eks(fmt.Sprintf("%s-%d", service, i), regions[i%len(regions)], fmt.Sprintf("%s-%02d", stage, i%40),
			"Admin", service, "1.34", "env="+stage, "team="+service, "managed-by=terraform")
	}
	p.Contexts[n/2].Current = true
	return p
}
