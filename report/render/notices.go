package render

import (
	"slices"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

// This file prepares the lists of gaps, notes and warnings for every format.

const assumeRole = "sts:AssumeRole"

// notice is a gap, note or warning, with every place that has it.
type notice struct {
	Text   string
	Places []string
}

func (n notice) where() string { return text.FirstFew(n.Places, shownPlaces) }

// mergeNotices merges equal texts, in order of first appearance.
func mergeNotices[T any](items []T, split func(T) (string, report.ClusterKey)) []notice {
	var texts []string
	places := map[string][]string{}
	for _, item := range items {
		content, where := split(item)
		if places[content] == nil {
			texts = append(texts, content)
		}
		places[content] = append(places[content], where.String())
	}
	merged := make([]notice, len(texts))
	for i, content := range texts {
		merged[i] = notice{content, lists.Names(places[content])}
	}
	return merged
}

// gapNotices shows only the first few errors of an operation: one missing
// permission gives a different text for every role, region and account.
func gapNotices(r *report.Report) []notice { return noticesOfGaps(r, withFewErrors(r.Gaps)) }

func withFewErrors(gaps []report.Gap) []report.Gap {
	shown := map[string][]string{}
	return lists.Map(gaps, func(g report.Gap) report.Gap {
		switch {
		case slices.Contains(shown[g.Operation], g.Error):
		case len(shown[g.Operation]) < shownErrors:
			shown[g.Operation] = append(shown[g.Operation], g.Error)
		default:
			g.Error = "more errors, all listed among the gaps of the JSON or HTML report"
		}
		return g
	})
}

func noticesOfGaps(r *report.Report, gaps []report.Gap) []notice {
	merged := mergeNotices(gaps, func(g report.Gap) (string, report.ClusterKey) {
		where := report.ClusterKey{Account: g.Account, Region: g.Region, Cluster: g.Cluster}
		return text.JoinNonEmpty(": ", g.Operation, text.JoinLines(g.Error)), shortenKey(r, where)
	})
	if slices.ContainsFunc(gaps, func(g report.Gap) bool { return g.Denied && g.Operation == assumeRole }) {
		merged = append(merged, notice{Text: "To enter an account, its reader role must exist and trust the scanner, " +
			"with the external ID if it demands one, and the scanner needs what `karpaudit permissions --org` prints."})
	}
	return merged
}

// shortenKey names an account, region or cluster, leaving out what the whole scan shares.
func shortenKey(r *report.Report, key report.ClusterKey) report.ClusterKey {
	if len(r.Scope.Accounts) == 1 && r.Scope.Accounts[0].ID == key.Account {
		key.Account = ""
	}
	return report.ClusterKey{Region: text.JoinNonEmpty("/", key.Account, key.Region), Cluster: key.Cluster}
}

func noteNotices(r *report.Report) []notice {
	names := map[string]int{}
	for _, c := range r.Clusters {
		names[c.Name]++
	}
	return mergeNotices(r.NotChecked, func(n report.Note) (string, report.ClusterKey) {
		if names[n.Cluster] == 1 {
			return text.JoinLines(n.Message), report.ClusterKey{Cluster: n.Cluster}
		}
		if n.Cluster == "" {
			return text.JoinLines(n.Message), shortenKey(r, n.ClusterKey())
		}
		return text.JoinLines(n.Message), n.ClusterKey()
	})
}

func warningNotices(r *report.Report) []notice {
	return mergeNotices(r.Warnings, func(content string) (string, report.ClusterKey) { return content, report.ClusterKey{} })
}
