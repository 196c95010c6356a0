package early

import (
	"os"
	"time"
)

// The files in tripwire's folder that can turn a drill on.
const (
	TimerFile    = "drill.json"
	configFile   = "config.jsonc"
	lastGoodFile = "last-good-settings.json"
)

// NoDrillFile holds the [Fingerprint] of settings that were loaded in full, and have no drill.
const NoDrillFile = "no-drill"

// drillIsOff reports whether it is certain that no drill is on.
func drillIsOff(home string) bool {
	if timer, err := read(home, TimerFile); !os.IsNotExist(err) && !hasRunOut(timer) {
		return false
	}
	settings, err := Fingerprint(home)
	if err != nil || settings == "" {
		return err == nil
	}
	known, _ := read(home, NoDrillFile)
	return settings == string(known)
}

func hasRunOut(timer []byte) bool {
	fields := scanner{key: "until"}
	fields.feed(timer)
	until, err := time.ParseInLocation(time.RFC3339, fields.value, time.UTC)
	return err == nil && time.Now().After(until)
}

// Fingerprint identifies the content of the config, and of the copy that stands in
// for a broken one. It is empty if there is neither. Dates would not do: in some
// file systems every version of a file has the same.
func Fingerprint(home string) (string, error) {
	var sums []byte
	for _, name := range []string{configFile, lastGoodFile} {
		text, err := read(home, name)
		if os.IsNotExist(err) {
			continue
		}
		if err != nil {
			return "", err
		}
		sums = appendSum(append(sums, name...), text)
	}
	return string(sums), nil
}

// appendSum appends the 64-bit FNV-1a hash, whose package is initialised too late.
func appendSum(to, text []byte) []byte {
	sum := uint64(14695981039346656037)
	for _, b := range text {
		sum = (sum ^ uint64(b)) * 1099511628211
	}
	for range 16 {
		to, sum = append(to, "0123456789abcdef"[sum&15]), sum>>4
	}
	return to
}

// read returns a small regular file. Opening a pipe would wait for a writer.
func read(home, name string) ([]byte, error) {
	const maxBytes = 1 << 20
	path := home + "/" + name
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxBytes {
		return nil, os.ErrInvalid
	}
	return os.ReadFile(path)
}
