package report

import (
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/karpenter"
)

// Version is the Karpenter version that a cluster was judged at.
type Version struct {
	// Judged is MAJOR.MINOR or MAJOR.MINOR.PATCH.
	Judged string `json:"judged"`
	// Source is flag, proposed, kubernetes, cloudtrail, tags or assumed. The last two
	// are lower bounds. For EKS Auto Mode it is auto-mode, and Judged is empty.
	Source karpenter.Source `json:"source"`
}

// IsLowerBound reports whether the running version may be a later one.
func (v Version) IsLowerBound() bool {
	return v.Source == karpenter.FromTags || v.Source == karpenter.Assumed
}

// mayUnderstate reports whether v is lower than an earlier scan's version only
// because less is known now, and not because Karpenter was rolled back.
func (v Version) mayUnderstate(earlier Version) bool {
	inferred := v.IsLowerBound() || (v.Source != karpenter.FromFlag && earlier.Source == karpenter.FromFlag)
	return inferred && slices.Compare(v.majorMinor(), earlier.majorMinor()) < 0
}

// majorMinor is the major and minor version, or zeros.
func (v Version) majorMinor() []int {
	var major, minor int
	_, _ = fmt.Sscanf(v.Judged, "%d.%d", &major, &minor)
	return []int{major, minor}
}
