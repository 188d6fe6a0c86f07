package report

import (
	"fmt"
	"slices"
	"strings"
)

// This file arranges findings for people, once for every format.

// entry is a finding, or several unknown findings that have one doubt.
type entry struct {
	*Finding
	// folded holds the other findings, none worse than the first.
	folded []*Finding
}

// digest is the findings by what a reader should do about them.
type digest struct {
	failed, unknown []entry
	// known holds those that a comparison found unchanged.
	known           []entry
	waived, carried []entry
}

func (r *Report) digest() digest {
	var d digest
	for i := range r.Findings {
		switch f := &r.Findings[i]; {
		case f.Change == Carried:
			d.carried = append(d.carried, entry{Finding: f})
		case f.Status == Waived:
			d.waived = append(d.waived, entry{Finding: f})
		case f.Change == Unchanged:
			d.known = append(d.known, entry{Finding: f})
		case f.Status == Unknown:
			d.unknown = append(d.unknown, entry{Finding: f})
		default:
			d.failed = append(d.failed, entry{Finding: f})
		}
	}
	d.unknown, d.known, d.carried = fold(d.unknown), fold(d.known), fold(d.carried)
	return d
}

func (r *Report) resolvedEntries() []entry {
	entries := make([]entry, len(r.Resolved))
	for i := range r.Resolved {
		entries[i].Finding = &r.Resolved[i]
	}
	return fold(entries)
}

// fold merges unknown findings with one doubt: one unread policy makes a dozen.
func fold(entries []entry) []entry {
	var merged []entry
	first := map[string]int{}
	for _, e := range entries {
		doubt := e.doubt()
		if i, seen := first[doubt]; seen && doubt != "" {
			merged[i].folded = append(merged[i].folded, e.Finding)
			continue
		}
		first[doubt] = len(merged)
		merged = append(merged, e)
	}
	return merged
}

// doubt identifies what makes a finding unknown. It is empty if it is not.
func (f *Finding) doubt() string {
	if f.Status != Unknown {
		return ""
	}
	if len(f.Evidence.Statements) == 0 {
		return fmt.Sprintf("%q %q", f.place(), f.Message)
	}
	var doubts []string
	for _, c := range f.Evidence.Statements {
		doubts = append(doubts, string(c.Kind)+" "+c.path(f.Role))
	}
	return fmt.Sprintf("%q %q", f.place(), set(doubts))
}

// label is the first word of a heading: the severity, unless it is in doubt.
func (e entry) label() string {
	if e.Status == Unknown {
		return "UNKNOWN"
	}
	return strings.ToUpper(string(e.Severity))
}

// novelty is the change, if it deserves attention.
func (e entry) novelty() string {
	if e.Change == New || e.Change == Wider {
		return string(e.Change)
	}
	return ""
}

func (e entry) rules() []string {
	rules := []string{e.Rule}
	for _, f := range e.folded {
		if !slices.Contains(rules, f.Rule) {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

func (e entry) name() string {
	if rules := e.rules(); len(rules) > 1 {
		return plural(len(rules), "rule")
	}
	return e.Rule
}

func (e entry) message() string {
	if len(e.folded) == 0 {
		return e.Message
	}
	undecided := fmt.Sprintf("One doubt leaves %d findings undecided: %s.", len(e.folded)+1, list(e.rules(), "and"))
	if len(e.Evidence.Statements) == 0 {
		return join(" ", e.Message, undecided)
	}
	return undecided
}

// brief is the one sentence of an entry that asks for nothing now.
func (e entry) brief() string {
	switch {
	case e.Change == Resolved:
		return "Was: " + e.message()
	case e.Status == Waived:
		return e.Waiver.sentence()
	}
	return e.message()
}

// remark is what a heading leaves out.
func (e entry) remark() string {
	var severity, history string
	if e.Status == Unknown && e.Change != Resolved {
		severity = string(e.Severity) + " if it fails"
	}
	if e.Status == Unknown && e.LastKnown == Fail {
		history = "failed when last judged"
	}
	return join(", ", severity, history)
}

func (x Exemption) sentence() string { return "Until " + x.Expires + ": " + prose(x.Reason) }

func (p place) String() string {
	where := join(", ", p.account, p.region)
	if p.cluster == "" || where == "" {
		return p.cluster + where
	}
	return p.cluster + " (" + where + ")"
}

// headings names the sections that a comparison adds.
type headings struct{ known, carried, resolved string }

func (r *Report) headings() headings {
	if r.Comparison.With == Live {
		return headings{"Already there", "There now, and not judged under the change", "Cured by the change"}
	}
	return headings{"Unchanged since the baseline", "Carried from the baseline: not judged again", "Resolved"}
}
