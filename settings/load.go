package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/viper"
	"github.com/tailscale/hujson"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// Load reads and validates config.jsonc. A missing file gives the defaults.
func (h Home) Load() (*Settings, error) { return h.settingsFrom(h.readConfig()) }

// readConfig does not take a link that leads nowhere for "no config": the owner
// has settings, on a volume that is not mounted or among dotfiles that moved.
func (h Home) readConfig() ([]byte, error) {
	text, err := store.ReadText(h.ConfigPath())
	if !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	for path := h.ConfigPath(); path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Stat(path); err == nil {
			break
		}
		if target, err := os.Readlink(path); err == nil {
			return nil, fmt.Errorf("%s is a link to %s, which is not there; restore that, or remove the link", path, target)
		}
	}
	return nil, err
}

// settingsFrom takes the results of readConfig.
func (h Home) settingsFrom(text []byte, readErr error) (*Settings, error) {
	s := h.Defaults()
	if errors.Is(readErr, fs.ErrNotExist) {
		h.forgetLastGood()
		return s, nil
	}
	if readErr != nil {
		return nil, readErr
	}
	if err := s.decode(text); err != nil {
		return nil, fmt.Errorf("%s: %w", h.ConfigPath(), err)
	}
	h.keepLastGood(s.Recording)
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
