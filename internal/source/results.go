package source

import (
	"path/filepath"
	"slices"
	"time"

	"kcm/internal/host/disk"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/merge"
)

var resultFormat = stored.Format[Result]{Version: 1}

// A Result is how a saved source's last sync went.
type Result struct {
	Time time.Time `json:"time"`
	// Status is "ok", "partial" or "failed".
	Status   string `json:"status"`
	Clusters int    `json:"clusters"`
	Error    string `json:"error,omitempty"`
	// IDs are the clusters that the source gave when it last gave any.
	IDs []string `json:"ids,omitempty"`
}

func resultPath(name string) string {
	return filepath.Join(xdg.State(), "sources", kubeconfig.Hash([]byte(name))+".json")
}

// LastResult returns nil for a source that has not run.
func LastResult(name string) *Result {
	r, err := resultFormat.Read(resultPath(name))
	if err != nil {
		return nil
	}
	return &r
}

// ForgetResult removes the result of a source that is gone.
func ForgetResult(name string) { _ = disk.Remove(resultPath(name)) }

// record saves the job's result. changes are those of the whole sync, and failure
// is why that could not be written, if so.
func (j *Job) record(changes []merge.Change, failure error) error {
	report := summarise(j)
	r := Result{Time: time.Now().UTC(), Status: "ok", Clusters: report.Clusters}
	for _, l := range j.Listings {
		for _, c := range l.Clusters {
			r.IDs = append(r.IDs, c.ID)
		}
	}
	refused := func(c merge.Change) bool { return c.Action == merge.Refused && slices.Contains(r.IDs, c.ID) }
	if i := slices.IndexFunc(changes, refused); i >= 0 {
		r.Status, r.Error = "partial", changes[i].Detail
	}
	if len(report.Failures) > 0 {
		r.Status, r.Error = "partial", report.Failures[0].Message
		if last := LastResult(j.Name); last != nil {
			r.IDs = slices.Compact(slices.Sorted(slices.Values(append(r.IDs, last.IDs...))))
		}
	}
	if failure != nil {
		r.Error = failure.Error()
	}
	if failure != nil || r.Error != "" && report.Answered == 0 {
		r.Status = "failed"
	}
	return resultFormat.Save(resultPath(j.Name), r)
}
