package text

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWrapLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := Escape(strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{" ", "é", "生产", "🚀", "\x1b", "role/", strings.Repeat("x", 90)})).Draw(t, "pieces"), ""))
		lines := Wrap(content, rapid.IntRange(1, 80).Draw(t, "width"))
		if strings.ReplaceAll(strings.Join(lines, ""), " ", "") != strings.ReplaceAll(content, " ", "") {
			t.Fatalf("%q became %q", content, lines)
		}
	})
}

func TestWording(t *testing.T) {
	letters := []string{"a", "b", "c"}
	for _, c := range []struct{ got, want string }{
		{List(letters, "or"), "a, b or c"},
		{FirstFew(letters, 3), "a, b, c"},
		{FirstFew(letters, 1), "a and 2 more"},
		{Truncate("生产环境", 8), "生…"},
		{OneLine(" a\n\tb\x1b[2J\u202e "), `a b\x1b[2J\u202e`},
		{DidYouMean("stringequal", []string{"StringLike", "StringEquals"}), `did you mean "StringEquals"?`},
		{DidYouMean("owner", []string{"id", "expires"}), ""},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
