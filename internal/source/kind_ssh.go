package source

import (
	"kcm/internal/cluster/tunnel/openssh"
	"kcm/internal/settings"
	"kcm/providers"
	"kcm/providers/ssh"
)

func sshKind() Kind {
	p := &ssh.Provider{}
	return Kind{
		Name: "ssh", Usage: "fetch the kubeconfig of k3s, RKE2 and kubeadm hosts", ArgsUsage: "HOST[:PATH]...",
		Description: `It uses your ssh and its configuration, tries the usual paths, and uses "sudo -n" if it
			must. A server on the host's loopback address gets a tunnel through that host; with
			"--via none" it is reached directly, by the host's name.`,
		Examples: "kcm sync ssh pi@lab edge-1 edge-2 --save lab\nkcm sync ssh build:.kube/config\nkcm sync ssh ssh://lab:2222 --via none",
		Options:  []Option{option(&p.Targets, "hosts", "", "the hosts, each as HOST[:PATH]")},
		build: func(s settings.Source, in Environment) (providers.Provider, error) {
			p.Via, p.Known = s.Via, in.Known
			if in.AskSSH != nil {
				p.Ask = func(question string, visible, notice bool) (string, error) {
					return in.AskSSH(openssh.Question{Text: question, Visible: visible, Notice: notice})
				}
			}
			return p, nil
		},
	}
}
