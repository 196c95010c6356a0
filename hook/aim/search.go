package aim

import (
	"strings"
)

// sought is what a search is after.
type sought int

const (
	notASearch    sought = iota
	soughtOther          // Lines that have nothing to do with secrets.
	soughtSecrets        // Lines that may be those of a .env, or any line.
	soughtLogins         // Passwords or tokens, by name.
)

func (t *trace) soughtBy(inv *invocation) sought {
	if !matchWord("*grep|rg|ag|ack|findstr|select-string", inv.name) {
		return notASearch
	}
	var patterns []value
	for _, a := range inv.args {
		if a.role == pattern {
			patterns = append(patterns, a.value)
		}
	}
	if inv.has("-v") {
		return soughtSecrets
	}
	return t.soughtWith(patterns)
}

func (t *trace) soughtWith(patterns []value) sought {
	most := soughtOther
	for _, p := range patterns {
		for word := range strings.SplitSeq(p.text, "|") {
			if t.isSecretName(strings.ToUpper(word)) {
				return soughtLogins
			}
			if t.SecretSearches.match(strings.ToLower(word)) {
				most = soughtSecrets
			}
		}
	}
	return most
}

// searchRole says how a search reads a folder. An everyday search of the whole
// project is no way into each file in it: that takes one which is after secrets,
// and which does not skip hidden files.
func (t *trace) searchRole(folder string, what sought, showsHidden bool) role {
	switch {
	case within(t.folder, t.resolve(folder)) && (what <= soughtOther || !showsHidden):
		return read
	case what == soughtLogins:
		return searchLogins
	default:
		return search
	}
}

// showsHidden reports whether a search reads every file of a folder, .env included.
func (inv *invocation) showsHidden() bool {
	return (strings.HasSuffix(inv.name, "grep") || inv.has("--hidden", "-u")) && !inv.has("--include", "-g", "--glob", "-t", "--type")
}
