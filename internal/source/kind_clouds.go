package source

import (
	"kcm/internal/settings"
	"kcm/providers"
	"kcm/providers/aks"
	"kcm/providers/gke"
)

func gkeKind() Kind {
	p := &gke.Provider{}
	return Kind{
		Name: "gke", Usage: "find Google Kubernetes Engine clusters",
		Description: "It uses your existing Google login, and by default the configured project.",
		Examples:    "kcm sync gke --project shop-dev --project shop-prod\nkcm sync gke --all-projects --prune",
		Options: []Option{
			option(&p.Projects, "projects", "project", "search this `PROJECT`"),
			option(&p.AllProjects, "allProjects", "all-projects", "search every project that you can see"),
			option(&p.DNSEndpoint, "dnsEndpoint", "dns-endpoint", "use each cluster's DNS endpoint"),
			option(&p.InternalIP, "internalIp", "internal-ip", "use each cluster's private address"),
		},
		build: func(_ settings.Source, in Environment) (providers.Provider, error) {
			p.Known = in.Known
			return p, nil
		},
	}
}

func aksKind() Kind {
	p := &aks.Provider{}
	return Kind{
		Name: "aks", Usage: "find Azure Kubernetes Service clusters",
		Description: `It uses your existing "az login", and by default the current subscription.`,
		Examples:    "kcm sync aks\nkcm sync aks --all-subscriptions --prune",
		Options: []Option{
			option(&p.Subscriptions, "subscriptions", "subscription", "search this `SUBSCRIPTION`"),
			option(&p.AllSubscriptions, "allSubscriptions", "all-subscriptions", "search every subscription that you can see"),
			option(&p.Login, "login", "login", "make kubelogin use this `MODE`; azurecli by default"),
		},
		build: func(_ settings.Source, in Environment) (providers.Provider, error) {
			p.Known = in.Known
			return p, nil
		},
	}
}
