package audit

import (
	"runtime/debug"
	"testing"
)

func TestVersionOfABuild(t *testing.T) {
	t.Parallel()
	const untagged = "v0.0.0-20270102123200-6a2ccee00000"
	for _, test := range []struct{ stamped, module, want string }{
		{"v1.2.0", untagged, "v1.2.0"},
		{"", "v1.2.0", "v1.2.0"},
		{"", untagged, untagged},
		{"", "(devel)", "dev"},
	} {
		if got := versionOf(test.stamped, &debug.BuildInfo{Main: debug.Module{Version: test.module}}); got != test.want {
			t.Errorf("stamped %q, module %q: got %q, want %q", test.stamped, test.module, got, test.want)
		}
	}
}
