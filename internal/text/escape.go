package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsHidden reports whether r would act on a display rather than show on it:
// controls, bidirectional overrides, zero-width characters and odd spaces.
func IsHidden(r rune) bool { return !unicode.IsPrint(r) }

// Escape spells hidden characters as Go escapes. Dropping them would hide
// the very difference that makes a tag fail a condition.
func Escape(s string) string {
	if !strings.ContainsFunc(s, IsHidden) && utf8.ValidString(s) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if IsHidden(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// EscapeLines is Escape for code, whose line breaks must stay.
func EscapeLines(code string) string {
	lines := strings.Split(strings.TrimRight(code, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Escape(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// OneLine makes a message one line that is safe to print.
func OneLine(s string) string { return Escape(JoinLines(s)) }
