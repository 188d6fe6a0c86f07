package render

import (
	"cmp"
	"io"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/describe"
)

// WriteExplanation writes the explanation for a terminal.
func WriteExplanation(w io.Writer, e *report.Explanation, opts Options) error {
	term := newTerminal(opts)
	term.paragraph(0, bold, e.Subject)
	if e.Action != "" {
		term.decision(e)
	}
	for _, note := range e.Notes {
		term.labeled(2, span{dim, "• "}, span{plain, note})
	}
	_, err := io.WriteString(w, term.String())
	return err
}

func (term *terminal) decision(e *report.Explanation) {
	term.heading("Request")
	term.labeled(2, span{dim, "role      "}, span{plain, e.Role})
	term.labeled(2, span{dim, "action    "}, span{plain, e.Action})
	term.labeled(2, span{dim, "resource  "}, span{plain, e.Resource})
	if len(e.Context) > 0 {
		term.blank()
	}
	for _, c := range e.Context {
		term.joinSpans(2, 6, span{dim, c.Key + " ="}, span{plain, describe.Values(c.Values, ", ")})
	}
	for _, layer := range e.Layers {
		term.layer(layer, e.Action)
	}

	term.blank()
	phrase := map[iam.Verdict]string{iam.Allowed: "can call", iam.Denied: "cannot call"}[e.Verdict]
	term.labeled(0, span{styles[string(e.Verdict)].bold(), strings.ToUpper(string(e.Verdict)) + "  "},
		span{plain, text.JoinNonEmpty(" ", describe.ShortName(e.Role), cmp.Or(phrase, "may be unable to call"), e.Action) + "."})
}

func (term *terminal) layer(layer report.ExplainedLayer, action string) {
	term.heading(text.JoinNonEmpty(": ", text.Capitalize(describe.Layer(layer.Kind, layer.Target)), string(layer.Verdict)))
	for _, policy := range layer.Unread {
		term.joinSpans(2, 2, span{cyan, describe.ShortName(policy)}, span{styles["unknown"], "could not be read"})
	}
	if len(layer.Statements) == 0 && len(layer.Unread) == 0 {
		term.paragraph(2, plain, "No statement covers "+action+".")
	}
	for i, st := range layer.Statements {
		if i > 0 || len(layer.Unread) > 0 {
			term.blank()
		}
		term.joinSpans(2, 2, span{cyan, text.JoinNonEmpty(" › ", describe.ShortName(st.Policy), describe.Statement(st.Statement, st.Sid))}, statementEffect(st))
		term.tests(4, st.Tests, true)
	}
}

func statementEffect(st report.ExplainedStatement) span {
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
