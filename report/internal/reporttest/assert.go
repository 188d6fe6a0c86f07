package reporttest

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
)

var update = flag.Bool("update", false, "rewrite the golden files and the schema")

// Must fails the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Fataler is a *testing.T or rapid's *T.
type Fataler interface{ Fatal(args ...any) }

// Golden compares got with a file, or rewrites the file under -update.
func Golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		Must(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(filepath.Clean(path))
	Must(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs; if that is meant, run this package's tests with -update (-want +got):\n%s", path, diff)
	}
}

// WantError wants an error of one line that holds the given words.
func WantError(t *testing.T, err error, content string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), content) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %q, want one line with %q", err, content)
	}
}

// Main is a package's TestMain. It makes the tests repeatable.
func Main(m *testing.M) {
	// A default, so that -rapid.seed can still choose another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	twwidth.SetEastAsian(false) // Else the golden files would depend on the locale.
	m.Run()
}
