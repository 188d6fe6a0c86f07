package audit

import (
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/report"
)

// remainingDenials returns the findings that still stop a finding's calls, or may,
// once its fix is in place.
func remainingDenials(finding *rego.Finding, after *rego.Outcome) []rego.Finding {
	return lists.Filter(after.Findings, func(other rego.Finding) bool {
		sameResources := len(finding.Resources) == 0 || len(other.Resources) == 0 || overlap(finding.Resources, other.Resources) > 0
		return other.Rule == finding.Rule && !other.Curable && len(other.Evidence.Statements) > 0 &&
			sameResources && overlap(finding.Evidence.Actions, other.Evidence.Actions) > 0
	})
}

// overlap counts the items of a that are in b.
func overlap(a, b []string) int {
	b = lists.Set(b)
	return len(lists.Filter(a, func(item string) bool {
		_, found := slices.BinarySearch(b, item)
		return found
	}))
}

// verdictOnFix says what the check of a fix showed. It is an error if the fix would
// change nothing, since another layer is certain to deny all that it allows.
func verdictOnFix(finding *rego.Finding, remaining []rego.Finding) (string, error) {
	if len(remaining) == 0 {
		return "Checked: this clears the finding and grants nothing on other resources.", nil
	}
	certain := lists.Filter(remaining, func(f rego.Finding) bool { return f.Status == report.Fail })
	if len(certain) == 0 {
		return fmt.Sprintf("That may not be enough: the %s may still deny the call.", layersOf(remaining)), nil
	}
	deniesAll := func(f rego.Finding) bool {
		return overlap(finding.Resources, f.Resources) == len(finding.Resources) &&
			overlap(finding.Evidence.Actions, f.Evidence.Actions) == len(finding.Evidence.Actions)
	}
	if slices.ContainsFunc(certain, deniesAll) {
		return "", fmt.Errorf("the %s would still deny the call, so first change that", layersOf(certain))
	}
	return fmt.Sprintf("That is not enough: the %s would still deny some of these calls.", layersOf(certain)), nil
}

func layersOf(findings []rego.Finding) string {
	return text.List(lists.Set(lists.Map(findings, func(f rego.Finding) string { return f.Evidence.Statements[0].Layer.Traits().Label })), "and")
}
