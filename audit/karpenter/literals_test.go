package karpenter

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Go and Rego write strings alike, and a comment runs to the end of its line.
var (
	commentOrString = regexp.MustCompile("(?://|#).*|'(?:[^'\\\\]|\\\\.)'|\"(?:[^\"\\\\\n]|\\\\.)*\"|`[^`]*`")
	karpenterName   = regexp.MustCompile(`karpenter\\?\.(sh|k8s\\?\.aws)/`)
)

// mayNameKarpentersKeys lists the paths that the test below leaves out.
var mayNameKarpentersKeys = []string{"audit/karpenter", "internal/accounttest", "internal/awstest", "report/internal/reporttest"}

// A key that is spelt out elsewhere would be missed when Karpenter changes it.
func TestNoOtherPackageSpellsOutKarpentersKeys(t *testing.T) {
	project, checked := os.DirFS("../.."), 0
	err := fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
			if hidden || slices.Contains(mayNameKarpentersKeys, name) {
				return fs.SkipDir
			}
			return nil
		}
		if !slices.Contains([]string{".go", ".rego"}, path.Ext(name)) || strings.Contains(name, "_test.") {
			return nil
		}
		text, err := fs.ReadFile(project, name)
		checked++
		for _, token := range commentOrString.FindAllString(string(text), -1) {
			isString, isMessage := strings.ContainsAny(token[:1], "\"`"), strings.Contains(token, " ")
			if isString && !isMessage && karpenterName.MatchString(token) {
				t.Errorf("%s has %s; take it from package karpenter or input.karpenter", name, token)
			}
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d files: %v", checked, err)
	}
}
