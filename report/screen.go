package report

import (
	"cmp"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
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
	return style(join(";", string(bold), strings.TrimPrefix(string(s), "1;")))
}

// span is text in one style.
type span struct {
	style style
	text  string
}

// screen lays out text for a terminal. All text passes through printable on its
// way in, and is coloured only after it has been measured.
type screen struct {
	strings.Builder
	width int
	color bool
}

func newScreen(opts WriteOptions) *screen {
	// Narrower cannot hold the layout, and wider is hard to read.
	return &screen{width: min(max(cmp.Or(opts.Width, 80), 60), 120), color: opts.Color}
}

func (s *screen) paint(st style, text string) string {
	if !s.color || st == plain || text == "" {
		return text
	}
	return "\x1b[" + string(st) + "m" + text + "\x1b[0m"
}

func (s *screen) blank() { s.WriteByte('\n') }

func (s *screen) line(indent int, painted string) {
	if painted != "" {
		s.WriteString(strings.Repeat(" ", indent))
		s.WriteString(painted)
	}
	s.blank()
}

// text writes a paragraph.
func (s *screen) text(indent int, st style, text string) { s.item(indent, span{}, span{st, text}) }

// item writes a paragraph that hangs from a label.
func (s *screen) item(indent int, label, body span) {
	if strings.TrimSpace(body.text) == "" {
		return
	}
	lead := printable(label.text)
	hang := indent + columns(lead)
	for i, line := range wrap(printable(body.text), s.width-hang) {
		if i == 0 {
			s.line(indent, s.paint(label.style, lead)+s.paint(body.style, line))
		} else {
			s.line(hang, s.paint(body.style, line))
		}
	}
}

// flow writes spans a space apart. One that does not fit starts a new line.
func (s *screen) flow(indent, hang int, spans ...span) {
	var line string
	used := indent
	for _, sp := range spans {
		text := printable(sp.text)
		if strings.TrimSpace(text) == "" {
			continue
		}
		if line != "" && used+1+columns(text) <= s.width {
			line += " " + s.paint(sp.style, text)
			used += 1 + columns(text)
			continue
		}
		for _, part := range wrap(strings.TrimLeft(text, " "), s.width-hang) {
			if line != "" {
				s.line(indent, line)
				indent = hang
			}
			line, used = s.paint(sp.style, part), indent+columns(part)
		}
	}
	s.line(indent, line)
}

// code writes lines that are meant to be copied, and so are never wrapped.
func (s *screen) code(indent int, code string) {
	for line := range strings.Lines(printableCode(code)) {
		s.line(indent, strings.TrimSuffix(line, "\n"))
	}
}

// printableCode is printable for text whose lines matter.
func printableCode(code string) string {
	lines := strings.Split(strings.TrimRight(code, "\n"), "\n")
	for i, line := range lines {
		lines[i] = printable(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// heading starts a section with a rule across the screen.
func (s *screen) heading(title string) {
	s.blank()
	s.flow(0, 0, span{bold, title}, span{dim, strings.Repeat("─", max(0, s.width-columns(printable(title))-1)/columns("─"))})
}

// tests sets what each test wants above what it found: beside its name where
// all of them fit, and else below it. With marks, each says how it came out.
func (s *screen) tests(indent int, tests []Test, marks bool) {
	const label = len("wants  ")
	var nameWidth, valueWidth int
	names := make([]string, len(tests))
	for i, t := range tests {
		names[i] = printable(t.name())
		if marks {
			names[i] = join(" ", map[iam.Outcome]string{iam.Holds: "✓", iam.Fails: "✗", iam.Undecided: "?"}[t.Outcome], names[i])
		}
		nameWidth = max(nameWidth, columns(names[i])+3)
		valueWidth = max(valueWidth, columns(printable(t.wants())), columns(printable(t.found())))
	}
	beside := indent+nameWidth+label+valueWidth <= s.width
	for i, t := range tests {
		valueIndent := indent + 4
		if beside {
			valueIndent = indent + nameWidth
			s.line(indent, names[i]+strings.Repeat(" ", nameWidth-columns(names[i]))+s.paint(dim, "wants  ")+printable(t.wants()))
		} else {
			s.flow(indent, indent+2, span{plain, names[i]})
			s.item(valueIndent, span{dim, "wants  "}, span{plain, t.wants()})
		}
		found := styles[string(t.Outcome)]
		if !marks && t.Outcome == iam.Holds {
			found = plain // A Deny or a broad grant that holds is no good news.
		}
		s.item(valueIndent, span{dim, "found  "}, span{found, t.found()})
	}
}
