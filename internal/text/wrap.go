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
func Wrap(s string, width int) []string {
	var lines []string
	for {
		fits := prefixThatFits(s, width)
		if fits == len(s) {
			return append(lines, s)
		}
		cut := strings.LastIndexByte(s[:fits+1], ' ')
		if cut <= 0 {
			if cut = strings.LastIndexAny(s[:fits], "/:-_.,") + 1; cut <= fits/2 {
				cut = fits
			}
		}
		lines = append(lines, strings.TrimRight(s[:cut], " "))
		if s = strings.TrimLeft(s[cut:], " "); s == "" {
			return lines
		}
	}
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
