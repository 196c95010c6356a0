package edit

import (
	"slices"
	"strings"
	"testing"
)

const json5Sample = `// it's "JSON5"
{
  bare: 'a "quoted" // text', $id: +.5e3, /* don't */ 'hex': 0xFF,
  "list": ['one', "t\x77o", 'it\'s', 'long \
line', -Infinity,],
  null: {},
}
`

func TestJSON5IsRead(t *testing.T) {
	root, err := ParseJSON5(json5Sample)
	if err != nil {
		t.Fatal(err)
	}
	got := append(root.Keys(), root.Get("bare").Text(), root.Get("hex").Literal())
	for _, item := range root.Get("list").Items() {
		got = append(got, item.Text())
	}
	want := []string{"bare", "$id", "hex", "list", "null", `a "quoted" // text`, "0xFF", "one", "two", "it's", "long line", ""}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSON5EditIsUndoneExactly(t *testing.T) {
	for _, text := range []string{json5Sample, strings.ReplaceAll(json5Sample, "\n", "\r\n"), "{a:1}"} {
		added, errAdd := JSON5(text, func(root Node) error {
			_, err := root.EnsurePath("x", "y")
			return err
		})
		undone, errUndo := JSON5(added, func(root Node) error {
			root.PrunePath("x", "y")
			return nil
		})
		if errAdd != nil || errUndo != nil || !strings.Contains(added, `"y"`) || undone != text {
			t.Errorf("%q became %q and then %q: %v, %v", text, added, undone, errAdd, errUndo)
		}
	}
}

func TestBadJSON5IsNamedAndNotQuoted(t *testing.T) {
	for _, text := range []string{"{a: secret}", "{a: 'secret}", "{a: 'secret' b: 1}", "['secret']", "{a: secret/1}", "{a: 1} secret"} {
		if _, err := ParseJSON5(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
