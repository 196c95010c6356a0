package notify

import (
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/digest"
)

// resourceOf describes the sender. The owner's OpenTelemetry variables have the last word.
func resourceOf(machine string, job digest.Job) entity {
	values := map[string]string{"service.name": "tripwire", "host.name": machine}
	maps.Copy(values, job.Attributes)
	maps.Copy(values, parseAttributes(os.Getenv("OTEL_RESOURCE_ATTRIBUTES")))
	var resource entity
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != "" {
			resource.Attributes = append(resource.Attributes, textAttribute(key, values[key]))
		}
	}
	return resource
}

// parseAttributes reads KEY=VALUE pairs between commas, with percent escapes. It passes over what is no pair.
func parseAttributes(list string) map[string]string {
	decoded := func(text string) string {
		text = strings.TrimSpace(text)
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
		return text
	}
	values := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		if key, value, ok := strings.Cut(pair, "="); ok && decoded(key) != "" {
			values[decoded(key)] = decoded(value)
		}
	}
	return values
}
