package settings

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// A Source is one sync: a provider, its options, and how to merge what it finds.
// The same struct holds the flags of a sync that is not saved.
type Source struct {
	// Provider is the name of a built-in provider or of a plugin.
	Provider string  `yaml:"provider"`
	Options  Options `yaml:",inline"`

	Include      []Glob          `yaml:"include,omitempty"`
	Exclude      []Glob          `yaml:"exclude,omitempty"`
	Tags         map[string]Glob `yaml:"tags,omitempty"`
	Namespace    string          `yaml:"namespace,omitempty"`
	NameTemplate string          `yaml:"nameTemplate,omitempty"`
	Alias        string          `yaml:"alias,omitempty"`
	UserAlias    string          `yaml:"userAlias,omitempty"`
	Via          string          `yaml:"via,omitempty"`
	Prune        bool            `yaml:"prune,omitempty"`
	Adopt        bool            `yaml:"adopt,omitempty"`
	Paused       bool            `yaml:"paused,omitempty"`
}

// Options are the keys of a source that belong to its provider.
type Options map[string]yaml.Node

// Set gives a key a value.
func (o Options) Set(key string, value any) error {
	var node yaml.Node
	err := node.Encode(value)
	o[key] = node
	return err
}

// Get decodes a key's value into what target points at.
func (o Options) Get(key string, target any) error {
	node := o[key]
	return node.Decode(target)
}

// IsSet reports whether a key has a value other than null, false, zero or "".
func (o Options) IsSet(key string) bool {
	value := reflect.New(KnownOptions()[key].Type)
	return o.Get(key, value.Interface()) != nil || !value.Elem().IsZero()
}

// An Option describes one key of [Options].
type Option struct {
	Type reflect.Type
	// Usages holds the help of the key's flag for each of Providers.
	Providers, Usages []string
}

// KnownOptions returns the options of every provider, by key. Package source,
// which has the table of providers, sets it.
var KnownOptions = func() map[string]Option { return nil }

type object = map[string]any

// schema returns the JSON schema of the settings, with the options of every provider.
func schema() ([]byte, error) {
	var root object
	if err := json.Unmarshal(baseSchema, &root); err != nil {
		return nil, err
	}
	at := func(steps ...string) object {
		keys := root
		for _, step := range steps {
			keys = keys["properties"].(object)[step].(object)
			for _, inner := range []string{"items", "additionalProperties"} {
				if each, ok := keys[inner].(object); ok {
					keys = each
				}
			}
		}
		return keys["properties"].(object)
	}
	for _, keys := range []object{at("protected"), at("protected", "rules"), at("contexts")} {
		maps.Copy(keys, matchSchema())
	}
	keys := at("sources")
	for key, option := range KnownOptions() {
		keys[key] = option.schema()
	}
	return json.MarshalIndent(root, "", "  ")
}

func (o Option) schema() object {
	var lines []string
	for i, provider := range o.Providers {
		lines = append(lines, fmt.Sprintf("%s: %s.", provider, strings.ReplaceAll(o.Usages[i], "`", "")))
	}
	described := object{"type": "string", "description": strings.Join(lines, "\n")}
	choices := regexp.MustCompile("^`([a-z-]+(?:\\|[a-z-]+)+)`").FindStringSubmatch(o.Usages[0])
	switch {
	case o.Type == reflect.TypeFor[time.Duration]():
		described["pattern"] = `^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	case o.Type.Kind() == reflect.Bool:
		described["type"] = "boolean"
	case o.Type.Kind() == reflect.Slice:
		described["type"], described["items"] = "array", object{"type": "string"}
	case choices != nil:
		described["enum"] = strings.Split(choices[1], "|")
	}
	return described
}
