package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// The side that tells the owner must never be able to see an argument.
func TestImportsRunOneWay(t *testing.T) {
	const module = "github.com/agent-tripwire/tripwire/"
	layers := []string{"cmd", "drill", "digest", "hook", "settings"}
	layerOf := func(path string) int {
		top, _, _ := strings.Cut(path, "/")
		return slices.Index(layers, top)
	}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil || len(listing) == 0 {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		if layerOf(importer) < 0 {
			t.Errorf("%s is outside the five folders", importer)
		}
		for _, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, module)
			seesCalls := layers[max(0, layerOf(imported))] == "hook" && imported != "hook/events"
			if imported == "hook/show" && importer != "cmd/tripwire" {
				t.Errorf("%s must not import the package that prints calls", importer)
			}
			if ours && (layerOf(imported) < layerOf(importer) || strings.HasPrefix(importer, "digest") && seesCalls) {
				t.Errorf("%s must not import %s", importer, imported)
			}
		}
	}
}
