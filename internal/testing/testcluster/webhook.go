package testcluster

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// ReaderRole is a role of Identity Center that may do only what RBAC grants to the group of that name.
const ReaderRole = "Reader"

// A webhook answers the API server's TokenReviews. An identity that it accepts
// has its ARN as its user name, and is an administrator unless it is the [ReaderRole].
type webhook struct {
	mu       sync.Mutex
	verifier verifier
	refusals []string
}

type tokenReview struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Token string `json:"token"`
	} `json:"spec,omitzero"`
	Status struct {
		Authenticated bool `json:"authenticated"`
		User          struct {
			Username string   `json:"username"`
			Groups   []string `json:"groups"`
		} `json:"user,omitzero"`
	} `json:"status"`
}

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked tokenReview
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	answer := tokenReview{APIVersion: asked.APIVersion, Kind: asked.Kind}
	if arn, ok := h.review(asked.Spec.Token); ok {
		answer.Status.Authenticated = true
		answer.Status.User.Username = arn
		answer.Status.User.Groups = []string{"system:masters"}
		if strings.Contains(arn, "/AWSReservedSSO_"+ReaderRole+"_") {
			answer.Status.User.Groups = []string{ReaderRole}
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // The API server reports a broken answer.
}

func (h *webhook) review(token string) (arn string, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	arn, err := h.verifier.verify(token, time.Now())
	if err != nil {
		h.refusals = append(h.refusals, err.Error())
	}
	return arn, err == nil
}

func (h *webhook) setExtraSTS(url string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.verifier.extraSTS = url
}

func (h *webhook) reasons() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.refusals)
}
