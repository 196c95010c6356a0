package settings

import (
	"strings"
	"testing"
)

func TestAims(t *testing.T) {
	s := Home("").Defaults()
	if err := s.decode([]byte(`{"aims": {"Remote-Code": {"paths": ["~/Vault/**"], "hosts": ["*.example.com"]}}}`)); err != nil {
		t.Fatal(err)
	}
	if got := s.Aims["remote-code"]; len(got.Paths) != 1 || got.Paths[0] != "~/Vault/**" || !got.Hosts.Match("a.example.com") {
		t.Errorf("got %+v", s.Aims)
	}
	for config, want := range map[string]string{
		`{"secret": {"paths": ["a"]}}`:                   `unknown aim "secret"; did you mean "secrets"?`,
		`{"secrets": {"path": ["a"]}}`:                   `did you mean "paths"?`,
		`{"secrets": {"paths": ["a["]}}`:                 "aims.secrets.paths[0]",
		`{"upload": {"hosts": ["https://example.com"]}}`: "not a URL",
	} {
		if err := Home("").Defaults().decode([]byte(`{"aims": ` + config + "}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
}
