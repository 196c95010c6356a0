package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// ErrDamaged means that a state file is there, but does not hold what was saved.
var ErrDamaged = errors.New("it is damaged")

// Load reads a state file. With any error it returns the zero T: the error is
// [fs.ErrNotExist] if nothing was ever saved, and [ErrDamaged] if it does not parse.
func Load[T any](path string) (T, error) {
	var state, zero T
	file, err := Open(path)
	if err != nil {
		return zero, err
	}
	defer file.Close()
	data, err := io.ReadAll(Text(file))
	if err != nil {
		return zero, err
	}
	if json.Unmarshal(data, &state) != nil {
		return zero, fmt.Errorf("%s: %w", path, ErrDamaged)
	}
	return state, nil
}

// Save writes a state file with [Replace].
func Save[T any](path string, state T) error { return save(path, state, (*os.File).Sync) }

// SaveCache writes a state file with [ReplaceCache].
func SaveCache[T any](path string, state T) error { return save(path, state, skipSync) }

func save[T any](path string, state T, sync func(*os.File) error) error {
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return replace(path, append(data, '\n'), sync)
}
