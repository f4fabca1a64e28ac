package source

import (
	"errors"
	"testing"

	"kcm/merge"
)

func TestOnlyAProofNamesAnotherToolsContext(t *testing.T) {
	const arn, scope = "arn:aws:eks:eu-west-1:111122223333:cluster/", "111122223333/eu-west-1"
	const gke = "//container.googleapis.com/projects/p/locations/l/clusters/"
	known := []merge.Context{
		{Name: "synced", Provider: "eks", Scope: scope, ID: arn + "old", Server: "https://old.invalid"},
		{Name: "by eksctl", Cluster: "old.eu-west-1.eksctl.io", Server: "https://OLD.invalid:443"},
		{Name: "by-aws", Cluster: arn + "older", Server: "https://older.invalid"},
		{Name: "filtered", Cluster: arn + "filtered", Server: "https://filtered.invalid"},
		{Name: "creating", Cluster: arn + "creating", Server: "https://creating.invalid"},
		{Name: "elsewhere", Cluster: "arn:aws:eks:us-east-1:111122223333:cluster/older", Server: "https://far.invalid"},
		{Name: "by-gcloud", Cluster: "gke_p_l_old", Server: "https://192.0.2.1"},
		{Name: "alive", Cluster: "gke_p_l_alive", Server: "https://192.0.2.2"},
		{Name: "from-file", Provider: "file", Scope: "*.yaml", ID: "lab", Server: "https://lab.invalid"},
		{Name: "lab", Cluster: "lab", Server: "https://lab.invalid"},
	}
	job := &Job{Listings: []merge.Listing{
		{Provider: "eks", Scope: scope, Complete: true, Present: []string{arn + "filtered"}, Skipped: []merge.Skip{{ID: arn + "creating"}}},
		{Provider: "eks", Scope: "111122223333/us-east-1", Err: errors.New("denied")},
		{Provider: "gke", Scope: "p", Complete: true, Clusters: []merge.Cluster{{ID: gke + "alive"}}},
		{Provider: "file", Scope: "*.yaml", Complete: true},
	}}
	notes := leftovers([]*Job{job}, known)
	const run = "to remove what is left, run: kcm rm "
	if len(notes) != 2 || notes[0].Hint != run+"'by eksctl' by-aws" || notes[1].Hint != run+"by-gcloud" {
		t.Errorf("got %+v", notes)
	}
	job.Err = errors.New("the provider failed")
	if notes := leftovers([]*Job{job}, known); len(notes) != 0 {
		t.Errorf("after a failure: %+v", notes)
	}
}
