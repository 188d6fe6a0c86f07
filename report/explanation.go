package report

import (
	"cmp"
	"io"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// Explanation is one request as IAM sees it, and how each policy answers.
type Explanation struct {
	// Subject is what was asked about, such as a node and its cluster.
	Subject string `json:"subject"`
	// Role is the ARN of the role that makes the request.
	Role string `json:"role"`
	// Action is empty if no request lies behind the subject.
	Action   string `json:"action"`
	Resource string `json:"resource"`
	// Context is ordered by key.
	Context []ContextKey     `json:"context"`
	Layers  []ExplainedLayer `json:"layers"`
	// Verdict is allowed, denied or unknown.
	Verdict iam.Verdict `json:"verdict"`
	Notes   []string    `json:"notes"`
}

// ContextKey is a condition key that a request carries.
type ContextKey struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// ExplainedLayer is a set of policies of which one must allow the request.
type ExplainedLayer struct {
	// Kind is identity, boundary, session, scp, trust or resource.
	Kind iam.LayerKind `json:"kind"`
	// Target is the root, unit or account that a level of SCPs is attached to.
	Target  string      `json:"target"`
	Verdict iam.Verdict `json:"verdict"`
	// Unread names the policies that could not be read.
	Unread []string `json:"unread"`
	// Statements are those that cover the action.
	Statements []ExplainedStatement `json:"statements"`
}

// ExplainedStatement is every test of one statement.
type ExplainedStatement struct {
	Policy string `json:"policy"`
	// Statement counts from 1.
	Statement int    `json:"statement"`
	Sid       string `json:"sid"`
	// Effect is Allow or Deny.
	Effect string `json:"effect"`
	// Outcome is holds, fails or undecided.
	Outcome iam.Outcome `json:"outcome"`
	Tests   []Test      `json:"tests"`
}

// WriteJSON writes the explanation as data.
func (e Explanation) WriteJSON(w io.Writer) error { return writeJSON(w, e) }

// Write writes the explanation for a terminal.
func (e Explanation) Write(w io.Writer, opts WriteOptions) error {
	s := newScreen(opts)
	s.text(0, bold, e.Subject)
	if e.Action != "" {
		s.decision(e)
	}
	for _, note := range e.Notes {
		s.item(2, span{dim, "• "}, span{plain, note})
	}
	_, err := io.WriteString(w, s.String())
	return err
}

func (s *screen) decision(e Explanation) {
	s.heading("Request")
	s.item(2, span{dim, "role      "}, span{plain, e.Role})
	s.item(2, span{dim, "action    "}, span{plain, e.Action})
	s.item(2, span{dim, "resource  "}, span{plain, e.Resource})
	if len(e.Context) > 0 {
		s.blank()
	}
	for _, c := range e.Context {
		s.flow(2, 6, span{dim, c.Key + " ="}, span{plain, values(c.Values, ", ")})
	}
	for _, layer := range e.Layers {
		s.layer(layer, e.Action)
	}

	s.blank()
	conclusion := map[iam.Verdict]string{iam.Allowed: "may call", iam.Denied: "may not call"}[e.Verdict]
	s.item(0, span{styles[string(e.Verdict)].bold(), strings.ToUpper(string(e.Verdict)) + "  "},
		span{plain, join(" ", shortName(e.Role), cmp.Or(conclusion, "may or may not be able to call"), e.Action) + "."})
}

func (s *screen) layer(layer ExplainedLayer, action string) {
	s.heading(join(": ", capitalize(layerName(layer.Kind, layer.Target)), string(layer.Verdict)))
	for _, policy := range layer.Unread {
		s.flow(2, 2, span{cyan, shortName(policy)}, span{styles["unknown"], "could not be read"})
	}
	if len(layer.Statements) == 0 && len(layer.Unread) == 0 {
		s.text(2, plain, "No statement covers "+action+".")
	}
	for i, st := range layer.Statements {
		if i > 0 || len(layer.Unread) > 0 {
			s.blank()
		}
		s.flow(2, 2, span{cyan, join(" › ", shortName(st.Policy), statementName(st.Statement, st.Sid))}, st.predicate())
		s.tests(4, st.Tests, true)
	}
}

func (st ExplainedStatement) predicate() span {
	deny := st.Effect == "Deny"
	switch {
	case st.Outcome == iam.Holds && deny:
		return span{red, "denies it"}
	case st.Outcome == iam.Holds:
		return span{green, "allows it"}
	case st.Outcome == iam.Fails && deny:
		return span{plain, "is a Deny that does not apply"}
	case st.Outcome == iam.Fails:
		return span{plain, "is an Allow that does not apply"}
	}
	return span{styles["undecided"], "might " + strings.ToLower(st.Effect) + " it"}
}
