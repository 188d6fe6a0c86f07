package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/describe"
)

// scopeLine says what was scanned, and when.
func scopeLine(r *report.Report) string {
	var regions []string
	for _, a := range r.Scope.Accounts {
		regions = append(regions, a.Regions...)
	}
	accounts := text.Plural(len(r.Scope.Accounts), "account")
	if len(r.Scope.Accounts) == 1 {
		accounts = text.JoinNonEmpty(" ", cmp.Or(r.Scope.Accounts[0].Name, "account"), r.Scope.Accounts[0].ID)
	}
	where := text.Plural(len(lists.Set(regions)), "region")
	if len(lists.Set(regions)) == 1 {
		where = regions[0]
	}
	return text.JoinNonEmpty(" · ", accounts, where, describe.Time(r.ScannedAt))
}

// qualifiers says what was judged if it was not simply the live account.
func qualifiers(r *report.Report) string {
	var proposed, compared, filter string
	if r.Scope.Proposed {
		proposed = "This judges a proposed change, not the live policies."
	}
	if r.Comparison.With == report.Baseline {
		compared = "Compared with the baseline of " + describe.Time(r.Comparison.ScannedAt) + "."
	}
	if len(r.Scope.Clusters) > 0 {
		filter = "Limited to " + text.FirstFew(r.Scope.Clusters, 5) + "."
	}
	return text.JoinNonEmpty(" ", proposed, compared, filter)
}

// Conclusion is the report in a sentence, and the status that its exit code stands for.
func Conclusion(r *report.Report, failOn report.Severity) (string, report.Status) {
	var incomplete string
	if len(r.Gaps) > 0 {
		incomplete = "The scan is incomplete."
	}
	failing, noun := r.Summary.Failed, "failure"
	if r.Comparison.With != "" {
		failing, noun = r.Summary.New, "new or wider failure"
	}
	found := "No " + noun + "s"
	if failing > 0 {
		found = text.Plural(failing, noun) + " below the threshold of " + string(failOn)
	}
	switch code := r.ExitCode(failOn); {
	case code == report.ExitFailed:
		return text.JoinNonEmpty(" ", text.Plural(failing, noun)+".", incomplete), report.Fail
	case !r.FoundKarpenter():
		return text.JoinNonEmpty(" ", "No Karpenter was found.", cmp.Or(incomplete, "Check the account, regions and cluster names.")), report.Unknown
	case code == report.ExitIncomplete && failing == 0:
		return "No " + noun + " was found, but not everything could be checked.", report.Unknown
	case code == report.ExitIncomplete:
		return found + ", and not everything could be checked.", report.Unknown
	case failing > 0:
		return "Passed, with " + found + ".", report.Pass
	case r.ExitCode(report.Low) == report.ExitIncomplete:
		return found + ". Some checks below the threshold of " + string(failOn) + " could not be made.", report.Pass
	}
	return found + ".", report.Pass
}

// totals is the closing count.
func totals(r *report.Report) string {
	s := r.Summary
	nodes := text.Plural(s.Instances, "node")
	if slices.ContainsFunc(r.Clusters, func(c report.Cluster) bool { return c.InstancesUnread }) {
		nodes = fmt.Sprintf("%d+ nodes", s.Instances)
	}
	counts := []string{
		text.Plural(s.Clusters, "cluster"), nodes, text.Plural(s.Passed, "check") + " passed",
		fmt.Sprintf("%d failed", s.Failed), fmt.Sprintf("%d unknown", s.Unknown), fmt.Sprintf("%d waived", s.Waived),
	}
	if s.Carried > 0 {
		counts = append(counts, fmt.Sprintf("%d not checked again", s.Carried))
	}
	if s.Resolved > 0 {
		counts = append(counts, fmt.Sprintf("%d resolved", s.Resolved))
	}
	if len(r.Gaps) > 0 {
		counts = append(counts, text.Plural(len(r.Gaps), "gap"))
	}
	return strings.Join(counts, ", ")
}
