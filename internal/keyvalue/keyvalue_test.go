package keyvalue

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestByCluster(t *testing.T) {
	got, err := ByCluster("versions", []string{"1.7", "prod=1.8", "prod=1.8"})
	if diff := cmp.Diff(map[string]string{"": "1.7", "prod": "1.8"}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	for _, bad := range []string{"prod=", "=1.7", "prod=1.7 prod=1.8"} {
		if _, err := ByCluster("versions", strings.Fields(bad)); err == nil || !strings.HasPrefix(err.Error(), "versions: ") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

func TestContext(t *testing.T) {
	got, err := Context("context", []string{"aws:SourceVpc=a", "aws:SourceVpc=b=c", "aws:SourceIp="})
	if diff := cmp.Diff(map[string][]string{"aws:SourceVpc": {"a", "b=c"}, "aws:SourceIp": nil}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	for _, bad := range []string{"aws:SourceVpc", "SourceVpc=a"} {
		if _, err := Context("context", []string{bad}); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}
