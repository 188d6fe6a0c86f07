package accounttest

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Example is a YAML document before and after a repair, written as a diff: each line
// begins with - if only the broken one has it, + if only the repaired one does, and
// a space if both do. A line that begins with # is a comment.
type Example struct{ lines []exampleLine }

type exampleLine struct {
	mark byte
	text string
}

func (l exampleLine) differs() bool { return l.mark != ' ' }

func (l exampleLine) indent() int { return len(l.text) - len(strings.TrimLeft(l.text, " ")) }

// ReadExample reads an example's file.
func ReadExample(path string) (Example, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Example{}, err
	}
	var e Example
	for i, line := range strings.Split(string(text), "\n") {
		switch {
		case line == "" || line[0] == '#':
		case strings.ContainsAny(line[:1], "-+ "):
			e.lines = append(e.lines, exampleLine{line[0], line[1:]})
		default:
			return Example{}, fmt.Errorf("%s:%d: a line begins with -, +, # or a space", path, i+1)
		}
	}
	return e, nil
}

// Broken returns the document before the repair.
func (e Example) Broken() []byte { return e.without('+') }

// Repaired returns the document after the repair.
func (e Example) Repaired() []byte { return e.without('-') }

func (e Example) without(mark byte) []byte {
	var document []byte
	for _, line := range e.lines {
		if line.mark != mark {
			document = fmt.Appendln(document, line.text)
		}
	}
	return document
}

// Excerpt returns the lines that differ and their context, under the keys that hold them.
func (e Example) Excerpt() string {
	var kept []string
	// Read from the end, the key that holds a line is the next with a smaller indent.
	indent := 0
	for i, line := range slices.Backward(e.lines) {
		if line.differs() || e.isContext(i) || line.indent() < indent {
			kept, indent = append(kept, string(line.mark)+line.text+"\n"), line.indent()
		}
	}
	slices.Reverse(kept)
	return strings.Join(kept, "")
}

// isContext reports whether a line is the sibling before one that differs, or the first
// under a key that differs.
func (e Example) isContext(i int) bool {
	indent := e.lines[i].indent()
	return (i+1 < len(e.lines) && e.lines[i+1].differs() && e.lines[i+1].indent() == indent) ||
		(i > 0 && e.lines[i-1].differs() && e.lines[i-1].indent() < indent)
}
