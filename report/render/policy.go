package render

import (
	"regexp"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

// missingPermissions is the statement that would close the gaps that are
// denials, as JSON, or is empty if there are none.
func missingPermissions(r *report.Report) string {
	var actions []string
	for _, g := range r.Gaps {
		// On every resource, sts:AssumeRole would open far more than the reader role.
		if g.Denied && g.Operation != assumeRole {
			actions = append(actions, g.Operation)
		}
	}
	if len(actions) == 0 {
		return ""
	}
	return policyJSON(report.Statement{Effect: "Allow", Action: lists.Set(actions), Resource: []string{"*"}})
}

// fixPolicy is the fix's statements as a policy document, or is empty.
func fixPolicy(x report.Fix) string {
	if len(x.Statements) == 0 {
		return ""
	}
	return policyJSON(policyDocument{"2012-10-17", x.Statements})
}

type policyDocument struct {
	Version   string             `json:"Version"`
	Statement []report.Statement `json:"Statement"`
}

var listOfOne = regexp.MustCompile(`\[\n *(".*")\n *\]`)

// policyJSON keeps a list of one on one line, which halves a statement's length.
func policyJSON[T report.Statement | policyDocument](v T) string {
	data, _ := text.MarshalJSON(v) // These types hold only strings, which always encode.
	return listOfOne.ReplaceAllString(string(data), "[$1]")
}
