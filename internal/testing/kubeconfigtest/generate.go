package kubeconfigtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"pgregory.net/rapid"
	kubeyaml "sigs.k8s.io/yaml"
)

var awkward = []string{
	"dev", "prod", "default", "yes", "No", "on", "y", "null", "~", "123", "1e3", "1.30", "0x1F", "012345670123", "1_000", "2024-01-02", "12:30",
	"=", "<<", "-", "--x", "- a", "a: b", "a #b", "#a", "a,b", "[a]", "{a}", "*a", "&a", "!a", "%a", "@a", "|", ">", "?", "it's", `a"b`, `a\b`, " a ",
	"a\tb", "a\nb", "\x1b[31m", "é", "集群", "🚀", "\u2028", "\u0085", "namespace", "current-context", "arn:aws:eks:us-east-1:111122223333:cluster/a",
	"kubernetes-admin@kubernetes",
}

// Name draws a name, most often one that YAML could take for something else.
func Name() *rapid.Generator[string] { return rapid.SampledFrom(awkward) }

// User draws a credential of any common kind.
func User() *rapid.Generator[*api.AuthInfo] {
	return rapid.Custom(func(t *rapid.T) *api.AuthInfo {
		secret := Secret + rapid.StringMatching(`[a-c]{2}`).Draw(t, "secret")
		switch rapid.IntRange(0, 4).Draw(t, "kind") {
		case 0:
			return &api.AuthInfo{Token: secret}
		case 1:
			return &api.AuthInfo{Username: "admin", Password: secret}
		case 2:
			return &api.AuthInfo{AuthProvider: &api.AuthProviderConfig{Name: "oidc", Config: map[string]string{"client-id": "kube", "refresh-token": secret}}}
		}
		exec := &api.ExecConfig{APIVersion: "client.authentication.k8s.io/v1beta1", Command: "helper", InteractiveMode: api.IfAvailableExecInteractiveMode}
		exec.Args = append(rapid.SliceOfN(Name(), 0, 3).Draw(t, "args"), "--client-secret="+secret)
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"AWS_PROFILE", "AWS_REGION", "API_KEY"}), 0, 3, rapid.ID).Draw(t, "env") {
			value := secret
			if name != "API_KEY" {
				value = Name().Draw(t, "value")
			}
			exec.Env = append(exec.Env, api.ExecEnvVar{Name: name, Value: value})
		}
		return &api.AuthInfo{Exec: exec}
	})
}

// Config draws a config of up to four contexts, which may share clusters and users.
func Config() *rapid.Generator[*api.Config] {
	return rapid.Custom(func(t *rapid.T) *api.Config {
		config := api.NewConfig()
		names := rapid.SliceOfNDistinct(Name(), 0, 4, rapid.ID).Draw(t, "contexts")
		for _, name := range names {
			c := &api.Context{Cluster: rapid.SampledFrom(names).Draw(t, "cluster"), AuthInfo: rapid.SampledFrom(names).Draw(t, "user"),
				Namespace: rapid.SampledFrom([]string{"", "shop", "no", "123"}).Draw(t, "namespace")}
			if rapid.IntRange(0, 4).Draw(t, "extended") == 4 {
				c.Extensions = map[string]runtime.Object{"other": &runtime.Unknown{Raw: []byte(`{"key":"` + Secret + `x","list":[1,true]}`)}}
			}
			config.Contexts[name] = c
			config.Clusters[c.Cluster] = &api.Cluster{Server: fmt.Sprintf("https://c%d.invalid", rapid.IntRange(0, 3).Draw(t, "server")),
				CertificateAuthorityData: rapid.SampledFrom([][]byte{nil, []byte("one"), []byte("two")}).Draw(t, "ca")}
			config.AuthInfos[c.AuthInfo] = User().Draw(t, "credential")
		}
		config.CurrentContext = rapid.SampledFrom(append(names, "")).Draw(t, "current")
		return config
	})
}

// File draws a kubeconfig that kubectl reads, in any layout and encoding.
func File() *rapid.Generator[[]byte] {
	return rapid.Custom(func(t *rapid.T) []byte {
		plain := Write(t, Config().Draw(t, "config"))
		data := encode(t, layOut(t, plain))
		if config, err := clientcmd.Load(data); err != nil || Write(t, config) != plain {
			t.Skip("the YAML library wrote a layout that changes the meaning")
		}
		return data
	})
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func layOut(t *rapid.T, plain string) string {
	var out bytes.Buffer
	switch layout := rapid.SampledFrom([]string{"kubectl", "json", "compact", "hand", "hand", "hand", "hand"}).Draw(t, "layout"); layout {
	case "kubectl":
		return plain
	case "hand":
		var doc yaml.Node
		if yaml.Unmarshal([]byte(plain), &doc) != nil {
			t.Skip("the two YAML libraries disagree")
		}
		(&stylist{T: t, seen: map[string]*yaml.Node{}}).style(doc.Content[0], false)
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(rapid.IntRange(2, 4).Draw(t, "indent"))
		if rapid.Bool().Draw(t, "compact lists") {
			encoder.CompactSeqIndent()
		}
		must(t, encoder.Encode(&doc))
		return rapid.SampledFrom([]string{"", "---\n", "# head\n\n"}).Draw(t, "head") + out.String() + rapid.SampledFrom([]string{"", "...\n", "\n# foot\n"}).Draw(t, "foot")
	default:
		compact, err := kubeyaml.YAMLToJSON([]byte(plain))
		must(t, err)
		if layout == "compact" {
			return string(compact) + "\n"
		}
		must(t, json.Indent(&out, compact, "", rapid.SampledFrom([]string{"  ", "    ", "\t"}).Draw(t, "indent")))
		return out.String() + "\n"
	}
}

// A stylist rewrites a document as a person might have typed it.
type stylist struct {
	*rapid.T
	seen map[string]*yaml.Node // finished values, by their text
}

func (s *stylist) sometimes(what string) bool { return rapid.IntRange(0, 7).Draw(s.T, what) == 5 }

func (s *stylist) style(n *yaml.Node, inFlow bool) {
	text, err := yaml.Marshal(n)
	must(s, err)
	if earlier := s.seen[string(text)]; earlier != nil && s.sometimes("alias") {
		if earlier.Anchor == "" {
			earlier.Anchor = fmt.Sprintf("a%d-%d", earlier.Line, earlier.Column)
		}
		*n = yaml.Node{Kind: yaml.AliasNode, Alias: earlier, Value: earlier.Anchor}
		return
	}
	defer func() { s.seen[string(text)] = n }()
	if n.Kind == yaml.ScalarNode {
		if n.Tag == "!!str" && s.sometimes("quote") {
			n.Style = rapid.SampledFrom([]yaml.Style{yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle, yaml.FoldedStyle}).Draw(s.T, "style")
		}
		if !inFlow && s.sometimes("comment") {
			n.LineComment = "# why"
		}
		return
	}
	if s.sometimes("flow") {
		n.Style, inFlow = yaml.FlowStyle, true
	}
	stride := 1
	if n.Kind == yaml.MappingNode {
		stride = 2
	}
	items := slices.Collect(slices.Chunk(n.Content, stride))
	if stride == 2 && s.sometimes("reorder") {
		items = rapid.Permutation(items).Draw(s.T, "order")
		n.Content = slices.Concat(items...)
	}
	for _, item := range items {
		s.style(item[stride-1], inFlow)
		if !inFlow && s.sometimes("comment above") {
			item[0].HeadComment = "# note"
		}
	}
}

func encode(t *rapid.T, text string) []byte {
	if rapid.IntRange(0, 5).Draw(t, "last newline") == 3 {
		text = strings.TrimSuffix(text, "\n")
	}
	if rapid.IntRange(0, 4).Draw(t, "line ends") == 3 {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	switch rapid.IntRange(0, 9).Draw(t, "encoding") {
	case 5:
		return []byte("\ufeff" + text)
	case 6:
		data, err := unicode.UTF16(unicode.Endianness(rapid.Bool().Draw(t, "little")), unicode.UseBOM).NewEncoder().Bytes([]byte(text))
		must(t, err)
		return data
	}
	return []byte(text)
}
