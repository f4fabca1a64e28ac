package kubeconfig

import (
	"bytes"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Write returns what clientcmd.Write does. It encodes a few entries at a time, which
// needs a small part of the memory.
func Write(config *api.Config) ([]byte, error) {
	const perBatch = 128
	if entryCount(config) <= perBatch {
		return clientcmd.Write(*config)
	}
	batches := map[string][]api.Config{}
	for _, entries := range inBatches(config.Clusters, perBatch) {
		batches["clusters"] = append(batches["clusters"], api.Config{Clusters: entries})
	}
	for _, entries := range inBatches(config.Contexts, perBatch) {
		batches["contexts"] = append(batches["contexts"], api.Config{Contexts: entries})
	}
	for _, entries := range inBatches(config.AuthInfos, perBatch) {
		batches["users"] = append(batches["users"], api.Config{AuthInfos: entries})
	}
	frame := *config
	frame.Clusters, frame.Contexts, frame.AuthInfos = nil, nil, nil
	text, err := clientcmd.Write(frame)
	if err != nil {
		return nil, err
	}
	var pieces [][]byte
	for line := range bytes.Lines(text) {
		key, _, _ := bytes.Cut(line, []byte(":"))
		if batches[string(key)] == nil {
			pieces = append(pieces, line)
			continue
		}
		entries, err := writeEntries(string(key), batches[string(key)])
		if err != nil {
			return nil, err
		}
		pieces = append(append(pieces, key, []byte(":\n")), entries...)
	}
	return slices.Concat(pieces...), nil
}

func inBatches[T any](entries map[string]T, size int) []map[string]T {
	var batches []map[string]T
	for names := range slices.Chunk(slices.Sorted(maps.Keys(entries)), size) {
		batch := map[string]T{}
		for _, name := range names {
			batch[name] = entries[name]
		}
		batches = append(batches, batch)
	}
	return batches
}

// writeEntries returns, for each batch, the lines between a list's key and the next key.
func writeEntries(key string, batches []api.Config) ([][]byte, error) {
	texts := make([][]byte, len(batches))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, batch := range batches {
		workers.Go(func() error {
			text, err := clientcmd.Write(batch)
			_, text, _ = bytes.Cut(text, []byte("\n"+key+":\n"))
			end := 0
			for line := range bytes.Lines(text) {
				if 'a' <= line[0] && line[0] <= 'z' {
					break
				}
				end += len(line)
			}
			texts[i] = text[:end]
			return err
		})
	}
	return texts, workers.Wait()
}
