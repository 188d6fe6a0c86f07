package accounttest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func readExample(t *testing.T, text string) (Example, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rule.diff")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadExample(path)
}

func TestExample(t *testing.T) {
	e, err := readExample(t, `# A comment.

 same:
   a: 1
 outer:
   b: 2
   inner:
     before: 0
-    c: 3
+    c: 4
   d: 5
-old:
+new:
   e: 6
   f: 7
`)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"same:\n  a: 1\nouter:\n  b: 2\n  inner:\n    before: 0\n    c: 3\n  d: 5\nold:\n  e: 6\n  f: 7\n",
		"same:\n  a: 1\nouter:\n  b: 2\n  inner:\n    before: 0\n    c: 4\n  d: 5\nnew:\n  e: 6\n  f: 7\n",
		" outer:\n   inner:\n     before: 0\n-    c: 3\n+    c: 4\n-old:\n+new:\n   e: 6\n",
	}
	if diff := cmp.Diff(want, []string{string(e.Broken()), string(e.Repaired()), e.Excerpt()}); diff != "" {
		t.Errorf("broken, repaired and excerpt (-want +got):\n%s", diff)
	}
}

func TestExampleRefusesAnUnmarkedLine(t *testing.T) {
	if _, err := readExample(t, " a: 1\nb: 2\n"); err == nil || !strings.Contains(err.Error(), "rule.diff:2") {
		t.Errorf("error is %v, want one at line 2", err)
	}
}
