package refusal

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/tidwall/jsonc"

	"github.com/agent-tripwire/tripwire/settings"
)

//go:embed general.jsonc guards/*.jsonc
var ruleFiles embed.FS

var (
	guardRules   = sync.OnceValue(func() []*rule { return mustLoad("guards/*.jsonc") })
	generalRules = sync.OnceValue(func() []*rule { return mustLoad("general.jsonc") })
)

// mustLoad panics on a bad file, which the tests would have met first.
func mustLoad(glob string) []*rule {
	var rules []*rule
	files, _ := fs.Glob(ruleFiles, glob)
	for _, file := range files {
		var specs []settings.Rule
		text, _ := ruleFiles.ReadFile(file)
		if err := json.Unmarshal(jsonc.ToJSONInPlace(text), &specs); err != nil {
			panic(fmt.Sprintf("%s: %v", file, err))
		}
		for _, spec := range specs {
			spec.Name = strings.TrimSuffix(path.Base(file), ".jsonc") + "/" + spec.Name
			rules = append(rules, newRule(spec))
		}
	}
	return rules
}
