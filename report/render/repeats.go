package render

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/describe"
)

// mergeClusters folds each entry into the first that differs from it only in its
// cluster. One module installed 40 times has the same fault 40 times.
func mergeClusters(entries []entry) []entry {
	type inCluster struct {
		fault   string
		cluster report.ClusterKey
	}
	// A cluster may have one fault twice, on two roles. Those stay two entries.
	type occurrence struct {
		fault string
		nth   int
	}
	var merged []entry
	seen, first := map[inCluster]int{}, map[occurrence]int{}
	for _, e := range entries {
		here := inCluster{e.withoutCluster(), e.ClusterKey()}
		key := occurrence{here.fault, seen[here]}
		seen[here]++
		if i, ok := first[key]; ok {
			merged[i].otherClusters = append(merged[i].otherClusters, e.Finding)
			continue
		}
		first[key] = len(merged)
		merged = append(merged, e)
	}
	return merged
}

var (
	standaloneCount = regexp.MustCompile(`(^| )\d+( |$)`)
	// neighbour is another cluster in a message, as in "prod (us-east-1)". Each cluster has different ones.
	neighbour = regexp.MustCompile(`\S+ \([a-z]+(-[a-z]+)+-\d\)`)
)

// withoutCluster is what an entry says, without the names, counts and sample
// values that come from its cluster.
func (e entry) withoutCluster() string {
	message := strings.ReplaceAll(e.message(), " nodes", " node")
	message = neighbour.ReplaceAllString(standaloneCount.ReplaceAllString(message, " "), "")
	parts := []string{message, e.Fix.Summary, e.Fix.Snippet, strings.Join(e.Evidence.Actions, " ")}
	var names []string
	for _, c := range e.Evidence.Statements {
		names = append(names, c.Policy)
		parts = append(parts, fmt.Sprint(c.Kind, " ", c.Layer, " ", c.Statement, " ", c.Sid))
		for _, t := range c.Tests {
			parts = append(parts, describe.TestName(t), describe.Wanted(t), fmt.Sprint(len(t.Found) > 0))
		}
	}
	content := strings.Join(parts, "\n")
	for _, name := range append(names, describe.ShortName(e.Role), e.Cluster, e.Account, e.Region) {
		content = withoutWord(content, name)
	}
	return fmt.Sprintf("%q %q", []any{e.Rule, e.Severity, e.Status, e.Change, e.LastKnown, e.Waiver}, content)
}

// withoutWord blanks a name wherever it is not part of a longer word.
func withoutWord(content, name string) string {
	if name == "" {
		return content
	}
	isLetterOrDigit := func(i int) bool {
		return i >= 0 && i < len(content) && strings.IndexByte(lettersAndDigits, content[i]) >= 0
	}
	var out strings.Builder
	for i := 0; i < len(content); {
		if strings.HasPrefix(content[i:], name) && !isLetterOrDigit(i-1) && !isLetterOrDigit(i+len(name)) {
			out.WriteByte(0)
			i += len(name)
		} else {
			out.WriteByte(content[i])
			i++
		}
	}
	return out.String()
}

const lettersAndDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// otherClustersLabel follows the name of the cluster whose details are shown.
func (e entry) otherClustersLabel() string {
	if len(e.otherClusters) == 0 {
		return ""
	}
	return "and " + text.Plural(len(e.otherClusters), "other cluster")
}

// resourceCount is empty for a finding that names no live resource.
func resourceCount(f *report.Finding) string {
	if len(f.Resources) == 0 {
		return ""
	}
	return text.Plural(len(f.Resources), "resource")
}
