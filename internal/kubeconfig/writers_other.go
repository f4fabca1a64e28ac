//go:build (!linux || portable) && !windows

package kubeconfig

func watch(string) (*Watch, error) { return &Watch{}, nil }
