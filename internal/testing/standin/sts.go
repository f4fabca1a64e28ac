package standin

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"
)

// A Role sets the terms of assuming one role. A role that was never added can
// be assumed by anyone.
type Role struct {
	ARN string
	// MFASerial and MFACode, ExternalID and WebToken are demanded if set.
	MFASerial, MFACode string
	ExternalID         string
	WebToken           string
	// Lifetime overrides the duration that the caller asks for.
	Lifetime time.Duration
	// Denied refuses everyone.
	Denied bool
}

// AddRole adds or replaces a role.
func (s *Server) AddRole(r Role) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roles[r.ARN] = r
}

// serveRoot serves the protocols that post every action to "/".
func (s *Server) serveRoot(w http.ResponseWriter, r *http.Request) {
	_, target, _ := strings.Cut(r.Header.Get("X-Amz-Target"), "AWSOrganizationsV20161128.")
	switch action := cmp.Or(target, r.PostFormValue("Action")); action {
	case "ListAccounts":
		s.signed(action, s.listOrganization)(w, r)
	case "GetCallerIdentity":
		s.signed(action, callerIdentity)(w, r)
	case "AssumeRole":
		s.signed(action, s.assumeRole)(w, r)
	case "AssumeRoleWithWebIdentity":
		s.unsigned(action, s.assumeRole)(w, r)
	default:
		http.NotFound(w, r)
	}
}

func callerIdentity(c *call) {
	replyXML(c, fmt.Sprintf("<Arn>%s</Arn><UserId>%s</UserId><Account>%s</Account>", escape(c.key.ARN), c.key.ID, c.key.Account()))
}

func (s *Server) assumeRole(c *call) {
	form := c.PostForm
	arn := form.Get("RoleArn")
	role := s.roles[arn]
	lacks := func(field, want string) bool { return want != "" && form.Get(field) != want }
	seconds, _ := strconv.Atoi(form.Get("DurationSeconds"))
	switch {
	case arnField(arn, 2) != "iam" || len(form.Get("RoleSessionName")) < 2:
		c.fail(http.StatusBadRequest, "ValidationError", "The role ARN or the session name is invalid")
	case seconds > 3600 && arnField(c.key.ARN, 2) == "sts":
		c.fail(http.StatusBadRequest, "ValidationError", "The requested DurationSeconds exceeds the 1 hour session limit for roles assumed by role chaining.")
	case lacks("WebIdentityToken", role.WebToken):
		c.fail(http.StatusBadRequest, "InvalidIdentityToken", "The web identity token is not valid")
	case form.Has("TokenCode") && lacks("TokenCode", role.MFACode):
		c.fail(http.StatusForbidden, "AccessDenied", "MultiFactorAuthentication failed with invalid MFA one time pass code.")
	case role.Denied || lacks("SerialNumber", role.MFASerial) || lacks("ExternalId", role.ExternalID):
		c.fail(http.StatusForbidden, "AccessDenied", fmt.Sprintf("User: %s is not authorized to perform: sts:AssumeRole on resource: %s", c.key.ARN, arn))
	default:
		session := fmt.Sprintf("arn:%s:sts::%s:assumed-role/%s/%s", arnField(arn, 1), arnField(arn, 4), path.Base(arn), form.Get("RoleSessionName"))
		k := s.issue(session, cmp.Or(role.Lifetime, time.Duration(seconds)*time.Second, time.Hour))
		k.AssumedBy = c.key.ID
		s.keys[k.ID] = k
		replyXML(c, fmt.Sprintf("<Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>"+
			"<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials>"+
			"<AssumedRoleUser><Arn>%s</Arn><AssumedRoleId>%s</AssumedRoleId></AssumedRoleUser>",
			k.ID, k.Secret, k.Token, k.Expires.Format(time.RFC3339), escape(session), k.ID))
	}
}

func replyXML(c *call, result string) {
	c.w.Header().Set("Content-Type", "text/xml")
	_, _ = fmt.Fprintf(c.w, `<%[1]sResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>`,
		c.action, result)
}
