package iam

import (
	"strings"
	"unicode/utf8"
)

// Inside the package a pattern's wildcards are two bytes that UTF-8 never uses,
// so that a literal * from ${*} or from a variable's value needs no escaping.
const (
	wildcardMany = "\xff"
	wildcardOne  = "\xfe"
)

var (
	markWildcards = strings.NewReplacer("*", wildcardMany, "?", wildcardOne)
	showWildcards = strings.NewReplacer(wildcardMany, "*", wildcardOne, "?")
)

// Match reports whether s matches pattern as under StringLike: * is any run of
// characters, ? is one, and case matters.
func Match(pattern, s string) bool {
	return glob(markWildcards.Replace(pattern), s)
}

// glob matches a pattern whose wildcards are marked. It only ever returns to the
// latest *, so its time is at most the product of the two lengths.
func glob(pattern, s string) bool {
	p, i := 0, 0
	afterWildcard, matchedUpTo := -1, 0
	for i < len(s) {
		switch {
		case p < len(pattern) && pattern[p] == wildcardMany[0]:
			p++
			if p == len(pattern) {
				return true
			}
			afterWildcard, matchedUpTo = p, i
		case p < len(pattern) && pattern[p] == wildcardOne[0]:
			p, i = p+1, nextCharacter(s, i)
		case p < len(pattern) && pattern[p] == s[i]:
			p, i = p+1, i+1
		case afterWildcard >= 0:
			matchedUpTo = nextCharacter(s, matchedUpTo)
			p, i = afterWildcard, matchedUpTo
		default:
			return false
		}
	}
	return onlyWildcards(pattern[p:])
}

func nextCharacter(s string, i int) int {
	_, size := utf8.DecodeRuneInString(s[i:])
	return i + size
}

func onlyWildcards(pattern string) bool {
	return strings.Count(pattern, wildcardMany) == len(pattern)
}

// mayStartWith reports whether pattern might match something that begins with
// prefix. It looks no further than the first wildcard.
func mayStartWith(pattern, prefix string) bool {
	for i := range len(prefix) {
		switch {
		case i == len(pattern):
			return false
		case pattern[i] == wildcardMany[0], pattern[i] == wildcardOne[0]:
			return true
		case pattern[i] != prefix[i]:
			return false
		}
	}
	return true
}
