package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/describe"
)

// This file arranges findings for people, once for every format.

// entry is a finding, or several unknown findings that have one cause.
type entry struct {
	*report.Finding
	// sameCause holds the other findings, none worse than the first.
	sameCause []*report.Finding
	// otherClusters holds the findings that differ from this one only in their cluster.
	otherClusters []*report.Finding
}

// sections is the findings by what a reader should do about them.
type sections struct {
	failed, unknown []entry
	// unchanged holds those that a comparison found unchanged.
	unchanged       []entry
	waived, carried []entry
}

func sectionsOf(r *report.Report) sections {
	var all sections
	for i := range r.Findings {
		switch f := &r.Findings[i]; {
		case f.Change == report.Carried:
			all.carried = append(all.carried, entry{Finding: f})
		case f.Status == report.Waived:
			all.waived = append(all.waived, entry{Finding: f})
		case f.Change == report.Unchanged:
			all.unchanged = append(all.unchanged, entry{Finding: f})
		case f.Status == report.Unknown:
			all.unknown = append(all.unknown, entry{Finding: f})
		default:
			all.failed = append(all.failed, entry{Finding: f})
		}
	}
	all.unknown, all.unchanged, all.carried = groupUnknowns(all.unknown), groupUnknowns(all.unchanged), groupUnknowns(all.carried)
	return all
}

func resolvedEntries(r *report.Report) []entry {
	entries := make([]entry, len(r.Resolved))
	for i := range r.Resolved {
		entries[i].Finding = &r.Resolved[i]
	}
	return groupUnknowns(entries)
}

// groupUnknowns merges unknown findings with one cause: one unread policy can make a dozen.
func groupUnknowns(entries []entry) []entry {
	var merged []entry
	first := map[string]int{}
	for _, e := range entries {
		cause := unknownCause(e.Finding)
		if i, seen := first[cause]; seen && cause != "" {
			merged[i].sameCause = append(merged[i].sameCause, e.Finding)
			continue
		}
		first[cause] = len(merged)
		merged = append(merged, e)
	}
	return merged
}

// unknownCause identifies what makes a finding unknown. It is empty if it is not.
func unknownCause(f *report.Finding) string {
	if f.Status != report.Unknown {
		return ""
	}
	if len(f.Evidence.Statements) == 0 {
		return fmt.Sprintf("%q %q", f.ClusterKey(), f.Message)
	}
	var causes []string
	for _, c := range f.Evidence.Statements {
		causes = append(causes, string(c.Kind)+" "+describe.Path(c, f.Role))
	}
	return fmt.Sprintf("%q %q", f.ClusterKey(), lists.Set(causes))
}

// label is the first word of a heading: the severity, UNKNOWN or RESOLVED.
func (e entry) label() string {
	if e.Change == report.Resolved {
		return "RESOLVED"
	}
	if e.Status == report.Unknown {
		return "UNKNOWN"
	}
	return strings.ToUpper(string(e.Severity))
}

// changeLabel is the change, if it deserves attention.
func (e entry) changeLabel() string {
	if e.Change == report.New || e.Change == report.Wider {
		return string(e.Change)
	}
	return ""
}

func (e entry) rules() []string {
	rules := []string{e.Rule}
	for _, f := range e.sameCause {
		if !slices.Contains(rules, f.Rule) {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

func (e entry) name() string {
	if rules := e.rules(); len(rules) > 1 {
		return text.Plural(len(rules), "rule")
	}
	return e.Rule
}

func (e entry) message() string {
	if len(e.sameCause) == 0 {
		return e.Message
	}
	unchecked := fmt.Sprintf("%d checks could not be made for the same reason: %s.", len(e.sameCause)+1, text.List(e.rules(), "and"))
	if len(e.Evidence.Statements) == 0 {
		return text.JoinNonEmpty(" ", e.Message, unchecked)
	}
	return unchecked
}

// shortMessage is the one sentence shown for an entry that needs no action now.
func (e entry) shortMessage() string {
	switch {
	case e.Change == report.Resolved:
		return "Was: " + e.message()
	case e.Status == report.Waived:
		return describe.Waiver(e.Waiver)
	}
	return e.message()
}

// footnote is what a heading leaves out.
func (e entry) footnote() string {
	if e.Change == report.Resolved {
		return "was " + string(e.Severity)
	}
	var severity, history string
	if e.Status == report.Unknown {
		severity = string(e.Severity) + " if it fails"
	}
	if e.Status == report.Unknown && e.LastKnown == report.Fail {
		history = "failed when last checked"
	}
	return text.JoinNonEmpty(", ", severity, history)
}

// sectionTitles names the sections that a comparison adds.
type sectionTitles struct{ unchanged, carried, resolved string }

func titlesOf(r *report.Report) sectionTitles {
	if r.Comparison.With == report.Live {
		return sectionTitles{"Already there", "There now, and could not be checked with the change", "Fixed by the change"}
	}
	return sectionTitles{"Unchanged since the baseline", "Carried from the baseline: could not be checked again", "Resolved"}
}
