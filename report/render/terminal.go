package render

import (
	"cmp"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/describe"
)

// style is the parameters of an ANSI colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// styles colours severities, statuses, outcomes and verdicts alike.
var styles = map[string]style{
	"critical": "1;31", "high": red, "medium": yellow, "low": cyan,
	"fail": red, "fails": red, "denied": red,
	"unknown": "35", "undecided": "35", "incomplete": "35", "not checked": "35",
	"pass": green, "ok": green, "holds": green, "allowed": green, "resolved": green,
	"waived": dim, "carried": dim,
}

func (s style) bold() style {
	return style(text.JoinNonEmpty(";", string(bold), strings.TrimPrefix(string(s), "1;")))
}

// span is text in one style.
type span struct {
	style style
	text  string
}

// terminal lays out text for a terminal. All text passes through text.Escape on its
// way in, and is coloured only after it has been measured.
type terminal struct {
	strings.Builder
	width int
	color bool
}

func newTerminal(opts Options) *terminal {
	// Narrower cannot hold the layout, and wider is hard to read.
	return &terminal{width: min(max(cmp.Or(opts.Width, 80), 60), 120), color: opts.Color}
}

func (term *terminal) colorize(st style, content string) string {
	if !term.color || st == plain || content == "" {
		return content
	}
	return "\x1b[" + string(st) + "m" + content + "\x1b[0m"
}

func (term *terminal) blank() { term.WriteByte('\n') }

func (term *terminal) line(indent int, painted string) {
	if painted != "" {
		term.WriteString(strings.Repeat(" ", indent))
		term.WriteString(painted)
	}
	term.blank()
}

// paragraph writes wrapped text.
func (term *terminal) paragraph(indent int, st style, content string) {
	term.labeled(indent, span{}, span{st, content})
}

// labeled writes a label, and beside it a paragraph.
func (term *terminal) labeled(indent int, label, body span) {
	if strings.TrimSpace(body.text) == "" {
		return
	}
	lead := text.Escape(label.text)
	hangingIndent := indent + text.Width(lead)
	for i, line := range term.wrap(text.Escape(body.text), hangingIndent) {
		lineIndent := term.indentToFit(hangingIndent, line)
		if i == 0 && lineIndent == hangingIndent {
			term.line(indent, term.colorize(label.style, lead)+term.colorize(body.style, line))
			continue
		}
		if i == 0 && lead != "" {
			term.line(indent, term.colorize(label.style, strings.TrimRight(lead, " ")))
		}
		term.line(lineIndent, term.colorize(body.style, line))
	}
}

// wrap keeps an ARN whole, so that it can be copied, unless it is wider than the terminal.
func (term *terminal) wrap(content string, indent int) []string {
	return text.WrapKeepingWords(content, term.width-indent, term.width)
}

// indentToFit gives up as much of an indent as a long word needs.
func (term *terminal) indentToFit(indent int, line string) int {
	return min(indent, term.width-text.Width(line))
}

// joinSpans writes spans a space apart. One that does not fit starts a new line.
func (term *terminal) joinSpans(indent, hangingIndent int, spans ...span) {
	var line string
	used := indent
	for _, sp := range spans {
		content := text.Escape(sp.text)
		if strings.TrimSpace(content) == "" {
			continue
		}
		if line != "" && used+1+text.Width(content) <= term.width {
			line += " " + term.colorize(sp.style, content)
			used += 1 + text.Width(content)
			continue
		}
		for _, part := range term.wrap(strings.TrimLeft(content, " "), hangingIndent) {
			if line != "" {
				term.line(indent, line)
				indent = hangingIndent
			}
			indent = term.indentToFit(indent, part)
			line, used = term.colorize(sp.style, part), indent+text.Width(part)
		}
	}
	term.line(indent, line)
}

// code writes lines that are meant to be copied, and so are never wrapped.
func (term *terminal) code(indent int, code string) {
	for line := range strings.Lines(text.EscapeLines(code)) {
		term.line(indent, strings.TrimSuffix(line, "\n"))
	}
}

// heading starts a section with a line across the screen.
func (term *terminal) heading(title string) {
	term.blank()
	term.joinSpans(0, 0, span{bold, title}, span{dim, strings.Repeat("─", max(0, term.width-text.Width(text.Escape(title))-1)/text.Width("─"))})
}

// tests sets what each test wants above what it found: beside its name where
// all of them fit, and else below it. With marks, each says how it came out.
func (term *terminal) tests(indent int, tests []report.Test, marks bool) {
	const label = len("wants  ")
	var nameWidth, valueWidth int
	names := make([]string, len(tests))
	for i, t := range tests {
		names[i] = text.Escape(describe.TestName(t))
		if marks {
			names[i] = text.JoinNonEmpty(" ", map[iam.Outcome]string{iam.Holds: "✓", iam.Fails: "✗", iam.Undecided: "?"}[t.Outcome], names[i])
		}
		nameWidth = max(nameWidth, text.Width(names[i])+3)
		valueWidth = max(valueWidth, text.Width(text.Escape(describe.Wanted(t))), text.Width(text.Escape(describe.Found(t))))
	}
	beside := indent+nameWidth+label+valueWidth <= term.width
	for i, t := range tests {
		valueIndent := indent + 4
		if beside {
			valueIndent = indent + nameWidth
			term.line(indent, names[i]+strings.Repeat(" ", nameWidth-text.Width(names[i]))+term.colorize(dim, "wants  ")+text.Escape(describe.Wanted(t)))
		} else {
			term.joinSpans(indent, indent+2, span{plain, names[i]})
			term.labeled(valueIndent, span{dim, "wants  "}, span{plain, describe.Wanted(t)})
		}
		found := styles[string(t.Outcome)]
		if !marks && t.Outcome == iam.Holds {
			found = plain // A Deny or a broad grant that holds must not show in green.
		}
		term.labeled(valueIndent, span{dim, "found  "}, span{found, describe.Found(t)})
	}
}
