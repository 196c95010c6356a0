package aim

import (
	"slices"
	"strings"
)

// fill puts files where a command has {}, or else at its end.
func fill(words []value, files []string, m marks) []value {
	var filled, values []value
	for _, file := range files {
		values = append(values, value{file, m})
	}
	placed := false
	for _, word := range words {
		if word.text == "{}" && !placed {
			filled, placed = append(filled, values...), true
			continue
		}
		filled = append(filled, word)
	}
	if placed {
		return filled
	}
	return append(filled, values...)
}

// find follows the find program, whose words are a language of their own.
func (t *trace) find(words []value) value {
	roots, names := []string{}, []string{}
	for len(words) > 0 && !strings.HasPrefix(words[0].text, "-") && words[0].text != "(" && words[0].text != "!" {
		t.touch(words[0].text, list)
		roots, words = append(roots, words[0].text), words[1:]
	}
	if len(roots) == 0 {
		roots = []string{"."}
	}
	found := func() (files []string) {
		for _, root := range roots[:min(len(roots), maxBraces)] {
			for _, name := range names[:min(len(names), maxBraces)] {
				files = append(files, root+"/"+name)
			}
		}
		if len(names) == 0 {
			return roots
		}
		return files
	}
	negated := false
	for i := 0; i < len(words); i++ {
		switch word, rest := words[i].text, words[i+1:]; {
		case (word == "-name" || word == "-iname") && len(rest) > 0 && !negated:
			names = append(names, rest[0].text)
		case word == "-delete":
			t.nested(len(roots)*len(names), func() { t.run(fill([]value{{text: "rm"}, {text: "-r"}}, found(), 0), value{}) })
		case word == "-exec" || word == "-execdir" || word == "-ok":
			end := slices.IndexFunc(rest, func(v value) bool { return v.text == ";" || v.text == "+" })
			if end < 0 {
				end = len(rest)
			}
			t.nested(len(roots)*len(names), func() { t.run(fill(rest[:end], found(), 0), value{}) })
			i += end
		}
		negated = words[i].text == "!" || words[i].text == "-not"
	}
	return value{strings.Join(found(), "\n"), local}
}

// dd follows the dd program, which names its files as if=FILE and of=FILE.
func (t *trace) dd(words []value, in value) value {
	for _, word := range words {
		if file, ok := strings.CutPrefix(word.text, "if="); ok {
			in = t.follow(read, value{text: file})
		} else if file, ok := strings.CutPrefix(word.text, "of="); ok {
			t.save(file, in)
		}
	}
	return in
}
