package settings

import "time"

// A Source is one sync: a provider, its options, and how to merge what it finds.
// The same struct holds the flags of a sync that is not saved. A "for" tag names
// the providers that a key belongs to.
type Source struct {
	// Provider is eks, gke, aks, terraform, file, or a plugin's name.
	Provider string `yaml:"provider"`

	Names         []string `yaml:"names,omitempty" for:"eks"`
	Regions       []string `yaml:"regions,omitempty" for:"eks"`
	Profiles      []string `yaml:"profiles,omitempty" for:"eks terraform"`
	AllProfiles   bool     `yaml:"allProfiles,omitempty" for:"eks"`
	RoleARN       string   `yaml:"roleArn,omitempty" for:"eks terraform"`
	AssumeRoleARN string   `yaml:"assumeRoleArn,omitempty" for:"eks"`
	ProxyURL      string   `yaml:"proxyUrl,omitempty" for:"eks"`
	Auth          string   `yaml:"auth,omitempty" for:"eks terraform"`
	SSOSession    string   `yaml:"ssoSession,omitempty" for:"eks"`
	Accounts      []string `yaml:"accounts,omitempty" for:"eks"`
	Roles         []string `yaml:"roles,omitempty" for:"eks"`
	OrgRole       string   `yaml:"orgRole,omitempty" for:"eks"`

	Projects    []string `yaml:"projects,omitempty" for:"gke"`
	AllProjects bool     `yaml:"allProjects,omitempty" for:"gke"`
	DNSEndpoint bool     `yaml:"dnsEndpoint,omitempty" for:"gke"`
	InternalIP  bool     `yaml:"internalIp,omitempty" for:"gke"`

	Subscriptions    []string `yaml:"subscriptions,omitempty" for:"aks"`
	AllSubscriptions bool     `yaml:"allSubscriptions,omitempty" for:"aks"`
	Login            string   `yaml:"login,omitempty" for:"aks"`

	Dir   string `yaml:"dir,omitempty" for:"terraform"`
	State string `yaml:"state,omitempty" for:"terraform"`

	Files []string `yaml:"files,omitempty" for:"file"`

	Args    []string      `yaml:"args,omitempty" for:"plugin"`
	Timeout time.Duration `yaml:"timeout,omitempty" for:"plugin"`

	Include      []Glob          `yaml:"include,omitempty"`
	Exclude      []Glob          `yaml:"exclude,omitempty"`
	Tags         map[string]Glob `yaml:"tags,omitempty"`
	Namespace    string          `yaml:"namespace,omitempty"`
	NameTemplate string          `yaml:"nameTemplate,omitempty"`
	Alias        string          `yaml:"alias,omitempty"`
	UserAlias    string          `yaml:"userAlias,omitempty"`
	Prune        bool            `yaml:"prune,omitempty"`
	Adopt        bool            `yaml:"adopt,omitempty"`
	Paused       bool            `yaml:"paused,omitempty"`
}
