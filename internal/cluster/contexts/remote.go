package contexts

import (
	"cmp"
	"fmt"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/text/hint"
)

// ReadRemote is [Read] for what a server keeps, and returns [Input.Parts]. It refuses
// a kubeconfig that names files: they would be this machine's, and kubectl would
// send them to the cluster.
func ReadRemote(name string, data []byte) (map[string]*api.Config, error) {
	const remedy = "correct the kubeconfig that is stored there"
	in, err := Read(name, data)
	switch {
	case err != nil:
		return nil, hint.With(err, remedy)
	case len(in.Parts) == 0:
		return nil, hint.With(fmt.Errorf("%s holds no context", name), remedy)
	case in.glued:
		return nil, hint.With(fmt.Errorf(`%s holds several kubeconfigs with no line "---" between them`, name), remedy)
	}
	for context, config := range in.Parts {
		entry, _ := Entry(config, context) // the caller reports one that cannot be used
		if entry.Cluster.CertificateAuthority+entry.User.ClientCertificate+entry.User.ClientKey+entry.User.TokenFile != "" {
			err := fmt.Errorf("%s names a file that is not stored with it", name)
			return nil, hint.With(err, `store the output of "kubectl config view --flatten" instead`)
		}
	}
	return in.Parts, nil
}

// Exec returns the exec block that runs kcm, at the path command, for a credential.
func Exec(command string, args []string) *api.ExecConfig {
	// Every client that runs plugins knows v1beta1.
	return &api.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1beta1", InteractiveMode: api.IfAvailableExecInteractiveMode,
		Command: cmp.Or(command, "kcm"), Args: args,
	}
}
