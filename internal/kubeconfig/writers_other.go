//go:build !linux && !windows

package kubeconfig

func watch(string) (*Watch, error) { return &Watch{}, nil }
