package awsauth

import (
	"errors"
	"strings"
)

var errOpenQuote = errors.New("a quote is not closed")

// splitWords splits at blanks and removes quotes and backslashes, as a POSIX shell
// does. Nothing is expanded, and "#", ";" and "|" are ordinary characters.
func splitWords(line string) ([]string, error) {
	var (
		words   []string
		word    strings.Builder
		inWord  bool
		quote   rune
		escaped bool
	)
	for _, c := range line {
		switch {
		case escaped:
			// Between double quotes, a backslash escapes only a quote or itself.
			if quote == '"' && c != '"' && c != '\\' {
				word.WriteByte('\\')
			}
			word.WriteRune(c)
			escaped = false
		case c == '\\' && quote != '\'':
			escaped, inWord = true, true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(c)
		case c == '"' || c == '\'':
			quote, inWord = c, true
		case !strings.ContainsRune(" \t\r\n", c):
			word.WriteRune(c)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	switch {
	case quote != 0:
		return nil, errOpenQuote
	case escaped:
		return nil, errors.New("it ends in a backslash")
	case inWord:
		words = append(words, word.String())
	}
	return words, nil
}

// splitWindowsWords splits as Windows programs do: only double quotes group, and
// backslashes escape only in front of one.
func splitWindowsWords(line string) ([]string, error) {
	var (
		words          []string
		word           string
		inWord, quoted bool
		backslashes    int
	)
	for _, c := range line {
		switch {
		case c == '"':
			word = word[:len(word)-(backslashes+1)/2]
			if backslashes%2 == 1 {
				word += `"`
			} else {
				quoted = !quoted
			}
			inWord = true
		case quoted || c != ' ' && c != '\t':
			word, inWord = word+string(c), true
		case inWord:
			words, word, inWord = append(words, word), "", false
		}
		if backslashes++; c != '\\' {
			backslashes = 0
		}
	}
	if quoted {
		return nil, errOpenQuote
	}
	if inWord {
		words = append(words, word)
	}
	return words, nil
}
