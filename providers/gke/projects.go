package gke

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"kcm/internal/cluster/rest"
	"kcm/internal/text/hint"
)

const digits = "0123456789"

type project struct {
	id string
	// named is false for a project that only AllProjects brought in.
	named bool
	// err says why a project's number could not be turned into its ID.
	err error
}

func checkProject(id string) error {
	// An old project's ID may begin with a domain, as in "example.com:name".
	if strings.Trim(id, "-.:") != id || id == "" || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz-.:"+digits) != "" {
		return hint.With(fmt.Errorf("%q is not a project's ID or number", id), `"gcloud projects list" shows them`)
	}
	return nil
}

func (p Provider) projects(ctx context.Context, login *login) ([]project, error) {
	named := p.Projects
	if len(named) == 0 && !p.AllProjects {
		if login.project == "" {
			return nil, hint.With(errors.New("no Google Cloud project is configured"),
				`give --project or --all-projects, or run "gcloud config set project ID"`)
		}
		if err := checkProject(login.project); err != nil {
			return nil, err
		}
		named = []string{login.project}
	}
	manager, err := login.client("cloudresourcemanager")
	if err != nil {
		return nil, err
	}
	defer manager.Close()

	var projects []project
	seen := map[string]bool{}
	add := func(p project) {
		if !seen[p.id] {
			projects, seen[p.id] = append(projects, p), true
		}
	}
	for _, id := range named {
		add(resolve(ctx, manager, login, id))
	}
	if p.AllProjects {
		ids, err := visibleProjects(ctx, manager, login)
		if err != nil {
			return nil, fmt.Errorf("cannot list projects: %w", err)
		}
		for _, id := range ids {
			add(project{id: id})
		}
	}
	if len(projects) == 0 {
		return nil, hint.With(errors.New("this login can see no Google Cloud project"),
			`check the account with "gcloud auth list", or give --project`)
	}
	return projects, nil
}

// A projectRecord is Resource Manager's Project.
type projectRecord struct{ ProjectID, LifecycleState string }

// resolve turns a number into the ID, so that a cluster has one name.
func resolve(ctx context.Context, manager *rest.Client, login *login, id string) project {
	if strings.Trim(id, digits) != "" {
		return project{id: id, named: true}
	}
	record, err := rest.Call[projectRecord](ctx, manager, login.Login, http.MethodGet, manager.URL("/v1/projects/"+id, nil))
	if err == nil {
		err = checkProject(record.ProjectID)
	}
	if err != nil {
		return project{id, true, hint.With(fmt.Errorf("cannot look up this project number: %w", err), "give the project's ID instead")}
	}
	return project{id: record.ProjectID, named: true}
}

func visibleProjects(ctx context.Context, manager *rest.Client, login *login) ([]string, error) {
	var ids []string
	query := url.Values{"filter": {"lifecycleState:ACTIVE"}}
	for range rest.MaxPages {
		page, err := rest.Call[struct {
			Projects      []projectRecord
			NextPageToken string
		}](ctx, manager, login.Login, http.MethodGet, manager.URL("/v1/projects", query))
		if rest.Refusal(err).Status == http.StatusForbidden {
			return nil, hint.With(err, "name the projects with --project, or enable the Cloud Resource Manager API for this login")
		} else if err != nil {
			return nil, login.explain(err, "")
		}
		for _, p := range page.Projects {
			if p.LifecycleState == "ACTIVE" && checkProject(p.ProjectID) == nil {
				ids = append(ids, p.ProjectID)
			}
		}
		if page.NextPageToken == "" {
			slices.Sort(ids)
			return ids, nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
	return nil, hint.With(errors.New("the pages never end"), "name the projects with --project")
}
