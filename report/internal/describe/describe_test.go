package describe

import (
	"testing"
)

func TestInvisibleDifferencesShow(t *testing.T) {
	if got, want := Values([]string{"owned ", "", "own\u200bed", "owned"}, ", "), `"owned ", "", "own\u200bed", owned`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
