package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/viper"
	"github.com/tailscale/hujson"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// Load reads and validates config.jsonc. A missing file gives the defaults.
func (h Home) Load() (*Settings, error) {
	version := store.StampOf(h.ConfigPath())
	s, err := h.load(h.ConfigPath())
	if errors.Is(err, fs.ErrNotExist) {
		h.forgetLastGood()
		return h.Defaults(), nil
	}
	if err != nil {
		return nil, err
	}
	h.keepLastGood(s.Recording, version)
	return s, nil
}

func (h Home) load(path string) (*Settings, error) {
	text, err := store.ReadText(path)
	if err != nil {
		return nil, err
	}
	s := h.Defaults()
	if err := s.decode(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func (s *Settings) decode(text []byte) error {
	codecs := viper.NewCodecRegistry()
	// Viper takes only the format names that it knows.
	if err := codecs.RegisterCodec("json", jsoncCodec{}); err != nil {
		return err
	}
	v := viper.NewWithOptions(viper.WithCodecRegistry(codecs))
	v.SetConfigType("json")
	if err := v.ReadConfig(bytes.NewReader(text)); err != nil {
		return cmp.Or(errors.Unwrap(err), err) // Viper's wrapper only adds "While parsing config".
	}
	err := v.Unmarshal(s, func(c *mapstructure.DecoderConfig) {
		c.TagName, c.Squash = "json", true
		c.DecodeHook = mapstructure.TextUnmarshallerHookFunc()
	})
	if err != nil {
		return err
	}
	return s.validate()
}

// jsoncCodec teaches viper JSONC. It also checks the shape, because viper would
// drop unknown empty keys and bend wrong types into right ones.
type jsoncCodec struct{}

func (jsoncCodec) Encode(tree map[string]any) ([]byte, error) { return json.Marshal(tree) }

func (jsoncCodec) Decode(text []byte, tree map[string]any) error {
	root, err := ParseJSONC(text)
	if err != nil {
		if onlyComments(text) {
			return nil
		}
		return syntaxError(text, err)
	}
	if err := (shapeChecker{text}).check(root, reflect.TypeFor[Settings](), ""); err != nil {
		return err
	}
	root.Standardize()
	return json.Unmarshal(root.Pack(), &tree)
}

func onlyComments(text []byte) bool {
	_, err := hujson.Parse(append(bytes.Clone(text), "\n{}"...))
	return err == nil
}

// syntaxError keeps the place and the cause, but not the text that hujson
// quotes, which may be a secret URL.
func syntaxError(text []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "hujson: ")
	if bytes.IndexByte(text, 0) >= 0 {
		message = "it holds zero bytes; save it as UTF-8, or as UTF-16 with a byte order mark"
	} else if place, _, ok := strings.Cut(message, "invalid literal"); ok {
		message = place + `invalid value; text goes in "double quotes", and a backslash in it is written \\`
	}
	return errors.New(message)
}
