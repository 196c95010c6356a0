package install

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/agent-tripwire/tripwire/hook/install/edit"
)

// JSONServers returns the list of servers under a key of a JSON file. Each has a command and args.
func JSONServers(key string) ServerList {
	return jsonServers{[]string{key}, edit.ParseJSON, edit.JSON}
}

// JSON5Servers is [JSONServers] for a path of keys in a JSON5 file.
func JSON5Servers(path ...string) ServerList { return jsonServers{path, edit.ParseJSON5, edit.JSON5} }

// TOMLServers is [JSONServers] for a TOML file.
func TOMLServers(key string) ServerList { return tomlServers(key) }

// YAMLServers is [JSONServers] for a YAML file.
func YAMLServers(key string) ServerList { return yamlServers(key) }

type jsonServers struct {
	path  []string
	parse func(text string) (edit.Node, error)
	edit  func(text string, edit func(root edit.Node) error) (string, error)
}

func (list jsonServers) Listed(text string) (words []string, keys int, err error) {
	root, err := list.parse(text)
	if entry := root.At(list.path...).Get(entryName); entry.Exists() {
		return wordsOf(entry), len(entry.Keys()), nil
	}
	return nil, 0, err
}

func (list jsonServers) Write(text string, words []string) (string, error) {
	return list.edit(text, func(root edit.Node) error {
		entry, err := root.EnsurePath(append(slices.Clip(list.path), entryName)...)
		if err == nil {
			setWords(entry, words)
		}
		return err
	})
}

func (list jsonServers) Erase(text string) (string, error) {
	return list.edit(text, func(root edit.Node) error {
		servers := root.At(list.path...)
		servers.Drop(servers.Index(entryName))
		root.PrunePath(list.path...)
		return nil
	})
}

type tomlServers string

func (key tomlServers) Listed(text string) (words []string, keys int, err error) {
	config, err := edit.ParseTOML[map[string]any](text)
	servers, _ := config[string(key)].(map[string]any)
	if err != nil || servers[entryName] == nil {
		return nil, 0, err
	}
	server, _ := servers[entryName].(map[string]any)
	args, _ := server["args"].([]any)
	for _, value := range append([]any{server["command"]}, args...) {
		word, _ := value.(string)
		words = append(words, word)
	}
	return words, edit.CountTOMLKeys(text, string(key), entryName), nil
}

func (key tomlServers) Write(text string, words []string) (string, error) {
	old, _, err := key.Listed(text)
	if err != nil {
		return "", err
	}
	// JSON's strings and arrays are valid TOML.
	command, args := "command = "+string(edit.Encode(words[0])), "args = "+string(edit.Encode(words[1:]))
	if old == nil {
		text = edit.AddTOMLTable(text, []string{string(key), entryName}, command, args)
	} else {
		text = edit.SetTOML(text, []string{string(key), entryName, "command"}, command)
		text = edit.SetTOML(text, []string{string(key), entryName, "args"}, args)
	}
	if now, _, err := key.Listed(text); err != nil || !slices.Equal(now, words) {
		return "", skipped{"its MCP servers are not written as [" + string(key) + ".NAME] tables"}
	}
	return text, nil
}

// Erase takes the table's other settings too, as a server with no command is an error.
func (key tomlServers) Erase(text string) (string, error) {
	return edit.CutTOMLTable(text, string(key), entryName), nil
}

type yamlServers string

func (key yamlServers) Listed(text string) (words []string, keys int, err error) {
	f, err := edit.ParseYAML(text)
	if err != nil {
		return nil, 0, err
	}
	name, server := edit.Lookup(f.Root, string(key), entryName)
	if name.Line == 0 {
		return nil, 0, nil
	}
	if _, servers := edit.Lookup(f.Root, string(key)); server.Style == yaml.FlowStyle || servers.Style == yaml.FlowStyle {
		return []string{}, 0, nil // We write none so.
	}
	_, command := edit.Lookup(server, "command")
	_, args := edit.Lookup(server, "args")
	for _, word := range append([]*yaml.Node{command}, args.Content...) {
		words = append(words, word.Value)
	}
	return words, len(server.Content) / 2, nil
}

func (key yamlServers) Write(text string, words []string) (string, error) {
	f, err := edit.ParseYAML(text)
	if err != nil {
		return "", err
	}
	command, args := edit.Encode(words[0]), edit.Encode(words[1:])
	name, server := edit.Lookup(f.Root, string(key), entryName)
	if name.Line == 0 {
		return f.Extend([]string{string(key), entryName}, "command: "+string(command), "args: "+string(args))
	}
	if f, err = edit.ParseYAML(f.Set(server, "command", command)); err != nil {
		return "", errYAMLLayout
	}
	_, server = edit.Lookup(f.Root, string(key), entryName)
	return f.Set(server, "args", args), nil
}

func (key yamlServers) Erase(text string) (string, error) {
	f, err := edit.ParseYAML(text)
	if err != nil {
		return "", err
	}
	name, _ := edit.Lookup(f.Root, string(key), entryName)
	return f.Cut(name.Line, string(key))
}
