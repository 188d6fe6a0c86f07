package text

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// DidYouMean suggests the nearest of names, or is empty if none is near.
func DidYouMean(typed string, names []string) string {
	suggestion, least := "", max(4, len(typed)/2)
	for _, name := range names {
		if d := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name)); d < min(least, len(name)) {
			suggestion, least = fmt.Sprintf("did you mean %q?", name), d
		}
	}
	return suggestion
}

// IsTypo reports whether typed is too near to name to be another word.
func IsTypo(typed, name string) bool {
	return levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name)) <= len(name)/3
}
