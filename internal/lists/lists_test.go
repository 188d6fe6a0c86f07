package lists

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOperations(t *testing.T) {
	items := []string{"bb", "", "a", "cc", "a"}
	ofLength := func(n int) func(string) bool { return func(s string) bool { return len(s) == n } }
	first, found := Find(items, ofLength(2))
	_, foundLong := Find(items, ofLength(3))
	for name, c := range map[string]struct{ got, want any }{
		"Filter":                    {Filter(items, ofLength(2)), []string{"bb", "cc"}},
		"Prefer":                    {Prefer(items, ofLength(1)), []string{"a", "a"}},
		"Prefer with no match":      {Prefer(items, ofLength(3)), items},
		"Map":                       {Map(items, strings.ToUpper), []string{"BB", "", "A", "CC", "A"}},
		"Find":                      {[]any{first, found, foundLong}, []any{"bb", true, false}},
		"GroupBy":                   {GroupBy(items, func(s string) int { return len(s) }), map[int][]string{0: {""}, 1: {"a", "a"}, 2: {"bb", "cc"}}},
		"Set":                       {Set(items), []string{"", "a", "bb", "cc"}},
		"Names":                     {Names(items), []string{"a", "bb", "cc"}},
		"Keys":                      {Keys(map[string]int{"b": 1, "c": 2, "a": 3}), []string{"a", "b", "c"}},
		"the argument is as it was": {items, []string{"bb", "", "a", "cc", "a"}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
