package rego

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/rego/input"
	"github.com/karpaudit/karpaudit/report"
)

// check is one element of a rule's checks.
type check struct {
	Status    report.Status   `json:"status"`
	Cause     string          `json:"cause"`
	Severity  report.Severity `json:"severity"`
	Role      string          `json:"role"`
	Message   string          `json:"message"`
	Resources []string        `json:"resources"`
	Evidence  report.Evidence `json:"evidence"`
	Remedy    string          `json:"remedy"`
	Snippet   string          `json:"snippet"`
	Attempts  []Attempt       `json:"attempts"`
	Curable   bool            `json:"curable"`
	// SplitFrom is the cause that the first release gave the check.
	SplitFrom string `json:"split_from"`
	// AliasRule is the rule that reports the same cause when nodes come or go.
	AliasRule string `json:"alias_rule"`
}

// skipped is the status of a check that says what a rule left out on purpose.
const skipped report.Status = "skip"

// Attempt is a request that a rule had evaluated. lib/attempts builds them.
type Attempt struct {
	Request iam.Request `json:"request"`
	// ID and Count are those of the live resource that it names, if any.
	ID    string `json:"id"`
	Count int    `json:"count"`
	// Grant is the resource that a fix may name, if not the request's own.
	Grant string `json:"grant"`
	// Owned says that a fix must be limited by Karpenter's ownership tags.
	Owned bool `json:"owned"`
	// Layers are those of its resource, such as a key's policy and grants.
	Layers []access.Layer `json:"layers"`
	// Admission is set if the request was put to a trust or queue policy.
	Admission *access.Admission `json:"admission"`

	// The rest is for the rule's own use in grouping and wording.
	Cause   string          `json:"cause"`
	Label   string          `json:"label"`
	Pool    string          `json:"pool"`
	Pools   []string        `json:"pools"`
	Classes []string        `json:"classes"`
	Call    *karpenter.Call `json:"call"`
}

// Finding is a report's finding, with the requests behind it.
type Finding struct {
	report.Finding
	Attempts []Attempt
	// Curable says that an Allow added to the role would clear the finding.
	Curable bool
	// Reach says that the finding is about excess access.
	Reach bool
	// DefaultRemedy is the rule's, for when no other is found.
	DefaultRemedy string
}

func (c check) validate() error {
	if !slices.Contains([]report.Status{report.Pass, report.Fail, report.Unknown, skipped}, c.Status) {
		return fmt.Errorf("a check's status is %q, not pass, fail, unknown or skip", c.Status)
	}
	if c.Status != report.Pass && c.Message == "" {
		return errors.New("a check that does not pass has no message")
	}
	if c.Severity == "" {
		return nil
	}
	_, err := report.ParseSeverity(string(c.Severity))
	return err
}

// record adds one rule's checks to the outcome.
func (o *Outcome) record(rule *Rule, checks []check, view *input.View) {
	// Where checks share a cause, the worst is the one to report.
	rank := []report.Status{report.Fail, report.Unknown, report.Pass, skipped}
	slices.SortStableFunc(checks, func(a, b check) int {
		return cmp.Or(slices.Index(rank, a.Status)-slices.Index(rank, b.Status),
			cmp.Or(b.Severity, rule.Severity).Rank()-cmp.Or(a.Severity, rule.Severity).Rank())
	})
	if len(checks) > 0 && checks[0].Status != skipped {
		o.Cluster.Checks[rule.ID] = checks[0].Status
	}

	index := map[string]int{}
	for _, c := range checks {
		switch c.Status {
		case report.Pass:
		case skipped:
			o.note(c.Message)
		default:
			finding := o.finding(rule, c, view)
			if at, seen := index[finding.ID]; !seen {
				index[finding.ID] = len(o.Findings)
				o.Findings = append(o.Findings, finding)
			} else if same := &o.Findings[at]; same.Status == finding.Status {
				same.Resources = append(same.Resources, finding.Resources...)
			}
		}
	}
}

func (o *Outcome) finding(rule *Rule, c check, view *input.View) Finding {
	cluster := o.Cluster
	var resources []string
	for _, id := range c.Resources {
		resources = append(resources, view.Members(id)...)
	}
	id := func(rule, cause string) string {
		return report.FindingID(rule, cluster.Account, cluster.Region, cluster.Name, c.Role, cause)
	}
	var splitFrom string
	if c.SplitFrom != "" {
		splitFrom = id(rule.ID, c.SplitFrom)
	}
	var alias report.Alias
	if c.AliasRule != "" {
		alias = report.Alias{Rule: c.AliasRule, ID: id(c.AliasRule, c.Cause)}
	}
	return Finding{
		Finding: report.Finding{
			ID:        id(rule.ID, c.Cause),
			SplitFrom: splitFrom,
			Alias:     alias,
			Rule:      rule.ID,
			Severity:  cmp.Or(c.Severity, rule.Severity),
			Status:    c.Status,
			Account:   cluster.Account,
			Region:    cluster.Region,
			Cluster:   cluster.Name,
			Version:   cluster.Version,
			Role:      c.Role,
			Message:   c.Message,
			Resources: resources,
			Evidence:  c.Evidence,
			Fix:       report.Fix{Summary: c.Remedy, Snippet: c.Snippet},
		},
		Attempts:      c.Attempts,
		Curable:       c.Curable && c.Status == report.Fail,
		Reach:         rule.Reach,
		DefaultRemedy: cmp.Or(rule.Remedy, "The rule gives no remedy."),
	}
}
