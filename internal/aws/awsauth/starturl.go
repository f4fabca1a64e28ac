package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sso"

	"kcm/internal/aws/eksentry"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

// portalDomains hold the addresses that AWS gives to Identity Center portals. Any
// other start URL is a company's own, which redirects to one of those.
var portalDomains = []string{
	"awsapps.com", "awsapps.cn", "app.aws", "amazonaws.com", "amazonaws.com.cn", "amazonaws.eu",
	"amazonwebservices.com.cn", "amazonwebservices.eu",
}

const (
	regionPattern = `([a-z]{2,4}(?:-[a-z]+){1,2}-\d+)`
	maxRedirects  = 3
	maxPortalPage = 1 << 20
)

func isPortal(u *url.URL) bool {
	host := strings.ToLower(u.Hostname())
	return slices.ContainsFunc(portalDomains, func(domain string) bool { return strings.HasSuffix(host, "."+domain) })
}

// plainStartURL drops what a browser's address bar adds to a start URL.
func plainStartURL(address string) (*url.URL, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return nil, hint.With(fmt.Errorf("%q is not a start URL", secret.URL(address)), "it looks like https://NAME.awsapps.com/start")
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: strings.TrimRight(u.Path, "/")}, nil
}

// SessionAt returns the login of a start URL. If no [sso-session] has that address
// yet, isNew is set, and [Session.Configure] adds one. An empty name is made from
// the address, and an empty region is learnt from the portal.
func (l *Loader) SessionAt(ctx context.Context, startURL, name, region string) (s *Session, isNew bool, err error) {
	address, err := plainStartURL(startURL)
	if err != nil {
		return nil, false, err
	}
	if eksentry.CheckRegion(region) != nil {
		return nil, false, hint.With(fmt.Errorf("--sso-region %q is not a region", region), "a region looks like eu-west-1")
	}
	catalogue, err := ReadCatalogue()
	if err != nil {
		return nil, false, err
	}
	taken := catalogue.SessionNames()
	for _, existing := range taken {
		s, err := l.Session(ctx, existing)
		if err != nil || name != "" && name != existing {
			continue
		}
		if theirs, err := plainStartURL(s.StartURL); err == nil && *theirs == *address {
			return s, false, nil
		}
	}
	name = cmp.Or(name, sessionName(address))
	if slices.Contains(taken, name) {
		return nil, false, hint.With(fmt.Errorf("the sso-session %q exists, and is not for this address", name),
			"give the new one a name with --sso-session")
	}
	if err := checkSectionName("sso-session", name); err != nil {
		return nil, false, err
	}
	s, err = l.sessionAt(ctx, name, address.String(), region)
	if err != nil || region != "" {
		return s, true, err
	}
	if region, err = s.findRegion(ctx, address); err != nil {
		return nil, false, hint.With(fmt.Errorf("cannot tell the region of %s: %w", text.Safe(s.StartURL), err),
			`check the address, or add --sso-region; the portal shows it under "Access keys"`)
	}
	s, err = l.sessionAt(ctx, name, address.String(), region)
	return s, true, err
}

// sessionName gives "corp" for both corp.awsapps.com and sso.corp.com.
func sessionName(address *url.URL) string {
	labels := strings.Split(address.Hostname(), ".")
	if !isPortal(address) && len(labels) > 2 {
		return labels[1]
	}
	return labels[0]
}

// Configure adds the session to the AWS config file, and returns that file.
func (s *Session) Configure() (configFile string, err error) {
	configFile, _ = Files()
	return configFile, AppendSection(configFile, "sso-session", s.Name,
		Setting{"sso_start_url", s.StartURL}, Setting{"sso_region", s.config.Region}, Setting{"sso_registration_scopes", accountScope})
}

// issuer returns the start URL that Identity Center knows. That is where a
// company's own address redirects, or else the address as it is. If the redirect names
// another region, the session moves there.
func (s *Session) issuer(ctx context.Context) (string, error) {
	address, err := plainStartURL(s.StartURL)
	if err != nil || isPortal(address) {
		return s.StartURL, nil
	}
	next, _, _ := s.visit(ctx, address) // Identity Center judges an address that cannot be reached.
	if next == nil || !isPortal(next) {
		return s.StartURL, ctx.Err()
	}
	if region := regionInHost(next); region != "" && region != s.config.Region {
		s.config.Region, s.moved = region, true
		s.portal = sso.NewFromConfig(s.config)
	}
	return next.String(), nil
}

// regionInHost returns the region that a portal's address names, or "".
func regionInHost(address *url.URL) string {
	match := regexp.MustCompile(`\.` + regionPattern + `\.`).FindStringSubmatch(address.Hostname())
	if match == nil || !isPortal(address) {
		return ""
	}
	return match[1]
}

// findRegion reads the region from a portal's host name, or else from its page. No
// API tells it, and the wrong region accepts a login that then fails in the browser.
func (s *Session) findRegion(ctx context.Context, address *url.URL) (string, error) {
	inPage := regexp.MustCompile(`(?://portal\.sso\.|//log\.sso-portal\.|name="region"\s+content=")` + regionPattern)
	for range maxRedirects {
		if region := regionInHost(address); region != "" {
			return region, nil
		}
		next, page, err := s.visit(ctx, address)
		if err != nil {
			return "", err
		}
		if match := inPage.FindStringSubmatch(page); match != nil {
			return match[1], nil
		}
		if next == nil || !isPortal(next) {
			break
		}
		if next.Host == address.Host {
			next.Path += "/" // A portal redirects /start to /start/.
		}
		address = next
	}
	return "", errors.New("its page does not name one")
}

// visit fetches a page, with the headers that link to other hosts. next is the
// HTTPS address that it redirects to, if any.
func (s *Session) visit(ctx context.Context, address *url.URL) (next *url.URL, page string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, "", err
	}
	response, err := s.config.HTTPClient.Do(request)
	if err != nil {
		return nil, "", Explain(err)
	}
	defer response.Body.Close()
	if location, err := response.Location(); err == nil {
		next, _ = plainStartURL(location.String()) // It is nil for a redirect that is not to be followed.
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxPortalPage)) // A part may name the region too.
	parts := slices.Concat(response.Header.Values("Link"), response.Header.Values("Content-Security-Policy"), []string{string(body)})
	return next, strings.Join(parts, "\n"), nil
}
