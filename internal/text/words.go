// Package text prepares text for people to read: it escapes, wraps and joins it.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// JoinLines joins the lines of a text that was wrapped in its source file.
func JoinLines(s string) string { return strings.Join(strings.Fields(s), " ") }

// Truncate cuts s to at most limit bytes, between characters.
func Truncate(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len("…")], "") + "…"
}

// List joins items as a sentence does: a, b or c.
func List[T ~string](items []T, conjunction string) string {
	var b strings.Builder
	for i, item := range items {
		if i > 0 && i == len(items)-1 {
			b.WriteString(" " + conjunction + " ")
		} else if i > 0 {
			b.WriteString(", ")
		}
		b.WriteString(string(item))
	}
	return b.String()
}

// FirstFew lists at most limit items, and counts the rest.
func FirstFew(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Plural counts a regular noun.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// JoinNonEmpty joins the parts that are not empty.
func JoinNonEmpty(separator string, parts ...string) string {
	return strings.Join(lists.Filter(parts, func(part string) bool { return part != "" }), separator)
}

// Capitalize puts the first letter in upper case.
func Capitalize(s string) string {
	if s == "" {
		return s
	}
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + s[size:]
}
