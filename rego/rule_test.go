package rego

import (
	"slices"
	"testing"
)

func TestControlsInMetadata(t *testing.T) {
	got, err := parseControls([]any{"AC-6", " SOC2  CC6.1", "AC-6"})
	if want := []string{"AC-6", "SOC2 CC6.1"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
	for _, bad := range []any{"AC-6", []any{1.10}, []any{" "}, map[string]any{"nist": "AC-6"}} {
		if _, err := parseControls(bad); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}
