package kubeconfig

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// A loaded is what clientcmd made of one content. Nothing in it may be changed.
type loaded struct {
	sum    xxh3.Uint128
	config *api.Config
	chunks []loadedChunk // nil for a file that was loaded whole
}

type loadedChunk struct {
	chunk
	sum    xxh3.Uint128 // of the document that clientcmd was given
	config *api.Config
}

// recent holds the last few loads. A change reads a file, checks its new version and
// indexes that, and need not give clientcmd the same bytes twice.
var recent struct {
	sync.Mutex
	loads []*loaded
}

func recentLoads() []*loaded {
	recent.Lock()
	defer recent.Unlock()
	return slices.Clone(recent.loads)
}

func remember(l *loaded) {
	const most = 4
	recent.Lock()
	defer recent.Unlock()
	recent.loads = append([]*loaded{l}, recent.loads[:min(len(recent.loads), most-1)]...)
}

// remembered returns the recent load of data, or nil.
func remembered(data []byte) *loaded {
	sum := xxh3.Hash128(data)
	for _, l := range recentLoads() {
		if l.sum == sum {
			return l
		}
	}
	return nil
}

var errNotInChunks = errors.New("the file cannot be read in chunks")

// loadInChunks returns nil unless each chunk is sound by itself. Only a load of the
// whole file can tell what is wrong then, if anything.
func loadInChunks(data []byte) *loaded {
	chunks := cut(data)
	if chunks == nil {
		return nil
	}
	// These two keys decide how clientcmd reads all the others.
	var head, allKeys []byte
	for _, c := range chunks {
		if c.entries == 0 {
			allKeys = append(allKeys, data[c.start:c.end]...)
		}
		if c.key == "apiVersion" || c.key == "kind" {
			head = append(append(head, data[c.start:c.end]...), '\n')
		}
	}
	known := map[xxh3.Uint128]*api.Config{}
	for _, l := range recentLoads() {
		for _, c := range l.chunks {
			known[c.sum] = c.config
		}
	}

	l := &loaded{sum: xxh3.Hash128(data), chunks: make([]loadedChunk, len(chunks))}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range chunks {
		workers.Go(func() (err error) {
			l.chunks[i], err = loadChunk(c, head, data[c.start:c.end], known)
			return err
		})
	}
	if workers.Wait() != nil {
		return nil
	}
	var err error
	if l.config, err = clientcmd.Load(allKeys); err != nil {
		return nil
	}
	want := entryCount(l.config)
	for _, c := range l.chunks {
		if want += c.entries; c.entries > 0 {
			maps.Copy(l.config.Clusters, c.config.Clusters)
			maps.Copy(l.config.Contexts, c.config.Contexts)
			maps.Copy(l.config.AuthInfos, c.config.AuthInfos)
		}
	}
	// Fewer entries mean that a name is used twice.
	if entryCount(l.config) != want {
		return nil
	}
	return l
}

func loadChunk(c chunk, head, text []byte, known map[xxh3.Uint128]*api.Config) (loadedChunk, error) {
	document := [][]byte{text}
	if c.entries > 0 {
		document = [][]byte{head, []byte(c.key + ":\n"), text}
	}
	sum := xxh3.New()
	for _, piece := range document {
		_, _ = sum.Write(piece) // a hash cannot fail
	}
	l := loadedChunk{chunk: c, sum: sum.Sum128()}
	if l.config = known[l.sum]; l.config != nil {
		return l, nil
	}
	var err error
	if l.config, err = clientcmd.Load(slices.Concat(document...)); err != nil {
		return l, err
	}
	if c.entries > 0 && entryCount(l.config) != c.entries {
		return l, errNotInChunks
	}
	return l, nil
}

func entryCount(c *api.Config) int { return len(c.Clusters) + len(c.Contexts) + len(c.AuthInfos) }

// Clone is DeepCopy that shares certificates, keys and the values of extensions, which
// are most of a config's size. They may be replaced, but not written into.
func Clone(config *api.Config) *api.Config {
	rest := *config
	rest.Clusters, rest.Contexts, rest.AuthInfos = nil, nil, nil
	out := rest.DeepCopy()
	out.Clusters = cloneEntries(config.Clusters, func(c api.Cluster) *api.Cluster {
		c.Extensions = maps.Clone(c.Extensions)
		return &c
	})
	out.Contexts = cloneEntries(config.Contexts, func(c api.Context) *api.Context {
		c.Extensions = maps.Clone(c.Extensions)
		return &c
	})
	out.AuthInfos = cloneEntries(config.AuthInfos, func(u api.AuthInfo) *api.AuthInfo {
		certificate, key, extensions := u.ClientCertificateData, u.ClientKeyData, u.Extensions
		u.ClientCertificateData, u.ClientKeyData, u.Extensions = nil, nil, nil
		out := u.DeepCopy()
		out.ClientCertificateData, out.ClientKeyData, out.Extensions = certificate, key, maps.Clone(extensions)
		return out
	})
	return out
}

func cloneEntries[T any](entries map[string]*T, clone func(T) *T) map[string]*T {
	out := make(map[string]*T, len(entries))
	for name, entry := range entries {
		out[name] = clone(*entry)
	}
	return out
}
