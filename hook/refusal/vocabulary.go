package refusal

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

//go:embed vocabulary.txt
var vocabularyText string

// wordClass is a section of vocabulary.txt.
type wordClass string

const (
	always        wordClass = "[always]"
	lowerCaseOnly wordClass = "[lower-case]"
	parameter     wordClass = "[parameter]"
	ordinary      wordClass = "[ordinary]"
)

var vocabulary = sync.OnceValue(func() map[string]wordClass {
	words := make(map[string]wordClass, 2000)
	var class wordClass
	for line := range strings.Lines(vocabularyText) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			if word[0] == '[' {
				class = wordClass(word)
			} else if words[word] == "" {
				words[word] = class
			}
		}
	}
	return words
})

func alwaysStays(word string) bool { return vocabulary()[strings.ToLower(word)] == always }

// isUsualParameter reports whether a key is one such as "path", "file_path" or "filePath".
func isUsualParameter(key string) bool {
	const maxBytes, maxWords = 24, 2
	if key == "" || len(key) > maxBytes {
		return false
	}
	words := strings.Split(spellOut(key), " ")
	return !strings.Contains(key, " ") && len(words) <= maxWords &&
		!slices.ContainsFunc(words, func(word string) bool { return vocabulary()[word] != parameter })
}

// endings turn a word back into the form that the vocabulary lists.
var endings = [][2]string{
	{"", ""}, {"s", ""}, {"es", ""}, {"ies", "y"}, {"ed", ""}, {"ed", "e"}, {"ied", "y"},
	{"ing", ""}, {"ing", "e"}, {"ly", ""}, {"'s", ""},
}

func inVocabulary(word string) bool {
	lower := strings.ToLower(word)
	for _, ending := range endings {
		stem, ok := strings.CutSuffix(lower, ending[0])
		if stem += ending[1]; !ok || ending[0] != "" && len(stem) < 3 {
			continue
		}
		if class := vocabulary()[stem]; class != "" {
			return class != lowerCaseOnly || word == lower
		}
	}
	return false
}
