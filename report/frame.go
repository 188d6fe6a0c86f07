package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// This file words what surrounds the findings, once for every format.

const assumeRole = "sts:AssumeRole"

// remark is a text that holds in several places.
type remark struct{ Text, Where string }

// remarks merges equal texts, in order of first appearance.
func remarks[T any](items []T, split func(T) (string, place)) []remark {
	var texts []string
	places := map[string][]string{}
	for _, item := range items {
		text, where := split(item)
		if places[text] == nil {
			texts = append(texts, text)
		}
		places[text] = append(places[text], where.String())
	}
	merged := make([]remark, len(texts))
	for i, text := range texts {
		merged[i] = remark{text, few(slices.DeleteFunc(set(places[text]), func(p string) bool { return p == "" }), shownPlaces)}
	}
	return merged
}

// gapRemarks shows only the first few errors of an operation: one missing
// permission gives a different text for every role, region and account.
func (r *Report) gapRemarks() []remark {
	shown := map[string][]string{}
	merged := remarks(r.Gaps, func(g Gap) (string, place) {
		text := prose(g.Error)
		switch {
		case slices.Contains(shown[g.Operation], text):
		case len(shown[g.Operation]) < shownErrors:
			shown[g.Operation] = append(shown[g.Operation], text)
		default:
			text = "more errors, listed in the JSON report"
		}
		return join(": ", g.Operation, text), r.locate(place{g.Account, g.Region, g.Cluster})
	})
	if slices.ContainsFunc(r.Gaps, func(g Gap) bool { return g.Denied && g.Operation == assumeRole }) {
		merged = append(merged, remark{Text: "To enter an account, its reader role must exist and trust the scanner, " +
			"with the external ID if it demands one, and the scanner needs what `karpaudit permissions --org` prints."})
	}
	return merged
}

// locate names an account, region or cluster, leaving out what the whole scan shares.
func (r *Report) locate(p place) place {
	if len(r.Scope.Accounts) == 1 && r.Scope.Accounts[0].ID == p.account {
		p.account = ""
	}
	return place{region: join("/", p.account, p.region), cluster: p.cluster}
}

func (r *Report) noteRemarks() []remark {
	names := map[string]int{}
	for _, c := range r.Clusters {
		names[c.Name]++
	}
	return remarks(r.NotChecked, func(n Note) (string, place) {
		if names[n.Cluster] == 1 {
			return prose(n.Message), place{cluster: n.Cluster}
		}
		if n.Cluster == "" {
			return prose(n.Message), r.locate(n.place())
		}
		return prose(n.Message), n.place()
	})
}

func (r *Report) warningRemarks() []remark {
	return remarks(r.Warnings, func(text string) (string, place) { return text, place{} })
}

// missingPermissions is the statement that would close the gaps that are
// denials, as JSON, or is empty if there are none.
func (r *Report) missingPermissions() string {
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
	return policyJSON(Statement{Effect: "Allow", Action: set(actions), Resource: []string{"*"}})
}

// policy is the fix's statements as a policy document, or is empty.
func (x Fix) policy() string {
	if len(x.Statements) == 0 {
		return ""
	}
	return policyJSON(policyDocument{"2012-10-17", x.Statements})
}

type policyDocument struct {
	Version   string      `json:"Version"`
	Statement []Statement `json:"Statement"`
}

var loneItem = regexp.MustCompile(`\[\n *(".*")\n *\]`)

// policyJSON keeps a list of one on one line, which halves a statement's length.
func policyJSON[T Statement | policyDocument](v T) string {
	data, _ := marshal(v) // These types hold only strings, which always encode.
	return loneItem.ReplaceAllString(string(data), "[$1]")
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// scopeLine says what was scanned, and when.
func (r *Report) scopeLine() string {
	var regions []string
	for _, a := range r.Scope.Accounts {
		regions = append(regions, a.Regions...)
	}
	accounts := plural(len(r.Scope.Accounts), "account")
	if len(r.Scope.Accounts) == 1 {
		accounts = join(" ", cmp.Or(r.Scope.Accounts[0].Name, "account"), r.Scope.Accounts[0].ID)
	}
	where := plural(len(set(regions)), "region")
	if len(set(regions)) == 1 {
		where = regions[0]
	}
	return join(" · ", accounts, where, clock(r.ScannedAt))
}

// basis says what was judged if it was not simply the live account.
func (r *Report) basis() string {
	var proposed, compared, filter string
	if r.Scope.Proposed {
		proposed = "This judges a proposed change, not the live policies."
	}
	if r.Comparison.With == Baseline {
		compared = "Compared with the baseline of " + clock(r.Comparison.ScannedAt) + "."
	}
	if len(r.Scope.Clusters) > 0 {
		filter = "Limited to " + few(r.Scope.Clusters, 5) + "."
	}
	return join(" ", proposed, compared, filter)
}

// verdict is the report in a sentence, and the status that it amounts to.
func (r *Report) verdict() (string, Status) {
	var incomplete string
	if len(r.Gaps) > 0 {
		incomplete = "The scan is incomplete."
	}
	failing, noun := r.Summary.Failed, "failure"
	if r.Comparison.With != "" {
		failing, noun = r.Summary.New, "new or wider failure"
	}
	switch {
	case failing > 0:
		return join(" ", plural(failing, noun)+".", incomplete), Fail
	case !r.FoundKarpenter():
		return join(" ", "No Karpenter was found.", cmp.Or(incomplete, "Check the account, regions and cluster names.")), Unknown
	case r.ExitCode(Low) == ExitIncomplete:
		return "No " + noun + " was found, but not everything could be checked.", Unknown
	}
	return "No " + noun + "s.", Pass
}

// totals is the closing count.
func (r *Report) totals() string {
	s := r.Summary
	counts := []string{
		plural(s.Clusters, "cluster"), plural(s.Instances, "node"), plural(s.Passed, "check") + " passed",
		fmt.Sprintf("%d failed", s.Failed), fmt.Sprintf("%d unknown", s.Unknown), fmt.Sprintf("%d waived", s.Waived),
	}
	if s.Carried > 0 {
		counts = append(counts, fmt.Sprintf("%d carried", s.Carried))
	}
	if s.Resolved > 0 {
		counts = append(counts, fmt.Sprintf("%d resolved", s.Resolved))
	}
	if len(r.Gaps) > 0 {
		counts = append(counts, plural(len(r.Gaps), "gap"))
	}
	return strings.Join(counts, ", ")
}
