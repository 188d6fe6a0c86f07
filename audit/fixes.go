package audit

import (
	"io"
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/report"
)

// FixFormat is a way to write fixes: json, terraform or cloudformation.
type FixFormat = fix.Format

// FixFormats lists them, the default first.
func FixFormats() []FixFormat { return fix.Formats }

// ParseFixFormat returns the format with the given name.
func ParseFixFormat(name string) (FixFormat, error) { return fix.ParseFormat(name) }

// Fixes are statements for each role.
type Fixes []fix.RolePolicy

// FixesOf merges the proven statements of a report's findings.
func FixesOf(r *report.Report) Fixes {
	byRole := map[string][]fix.Statement{}
	for _, finding := range r.Findings {
		for _, s := range finding.Fix.Statements {
			byRole[finding.Role] = append(byRole[finding.Role], fix.Statement{Effect: s.Effect, Action: s.Action, Resource: s.Resource, Condition: s.Condition})
		}
	}
	var fixes Fixes
	for _, role := range slices.Sorted(maps.Keys(byRole)) {
		fixes = append(fixes, fix.RolePolicy{Role: role, Statements: fix.Merge(byRole[role])})
	}
	return fixes
}

// Write writes the fixes as policies that fit IAM's size limits.
func (f Fixes) Write(w io.Writer, format FixFormat) error { return fix.Write(w, format, f) }
