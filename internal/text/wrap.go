package text

import (
	"strings"
	"unicode/utf8"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
)

// Width is the width of printable text on a terminal.
func Width(s string) int {
	if strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return twwidth.Width(s)
	}
	return len(s)
}

// Wrap breaks printable text into lines of at most width columns: at spaces,
// and within a word, such as an ARN, only if no line could hold it.
// Wrapping libraries either let such a word overflow or also break at hyphens.
func Wrap(s string, width int) []string { return WrapKeepingWords(s, width, width) }

// WrapKeepingWords is Wrap, but gives a word of up to longest columns a line of
// its own even if that is wider than width.
func WrapKeepingWords(s string, width, longest int) []string {
	var lines []string
	for {
		fits := prefixThatFits(s, width)
		if fits == len(s) {
			return append(lines, s)
		}
		cut := strings.LastIndexByte(s[:fits+1], ' ')
		if cut <= 0 {
			cut = cutInWord(s, fits, longest)
		}
		lines = append(lines, strings.TrimRight(s[:cut], " "))
		if s = strings.TrimLeft(s[cut:], " "); s == "" {
			return lines
		}
	}
}

// cutInWord says where to end a line whose first word is longer than the fits
// bytes that it holds. It prefers the end of an ARN's field or path segment.
func cutInWord(s string, fits, longest int) int {
	word, _, _ := strings.Cut(s, " ")
	if word != "" && Width(word) <= longest {
		return len(word)
	}
	for _, separators := range []string{"/:", "-_.,"} {
		if cut := strings.LastIndexAny(s[:fits], separators) + 1; cut > 0 {
			return cut
		}
	}
	return fits
}

// prefixThatFits is the length in bytes of the longest start of s that fits in width
// columns. It takes at least one character.
func prefixThatFits(s string, width int) int {
	for i, r := range s {
		if r < utf8.RuneSelf {
			width--
		} else {
			width -= Width(string(r))
		}
		if width < 0 && i > 0 {
			return i
		}
	}
	return len(s)
}
