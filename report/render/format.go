// Package render writes a report in the format that the user asks for. It lays
// out the terminal, Markdown and HTML forms itself, and gets the rest from siem.
package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/siem"
)

// Format is a way of writing a report.
type Format string

// The formats.
const (
	Table    Format = "table"
	JSON     Format = "json"
	Markdown Format = "markdown"
	HTML     Format = "html"
	OCSF     Format = "ocsf"
	ASFF     Format = "asff"
)

// Formats returns the formats, the default first.
func Formats() []Format { return []Format{Table, JSON, Markdown, HTML, OCSF, ASFF} }

// ParseFormat reads a format's name in any case.
func ParseFormat(name string) (Format, error) {
	if f := Format(strings.ToLower(name)); slices.Contains(Formats(), f) {
		return f, nil
	}
	return "", unknownFormat(name)
}

func unknownFormat(name string) error {
	return fmt.Errorf("unknown format %q: use %s", name, text.List(Formats(), "or"))
}

// Options says how to present a report to a person.
type Options struct {
	// FailOn is the threshold of the exit code, with which the conclusion agrees.
	// The default is medium.
	FailOn report.Severity
	// Color and Width describe the terminal. Width is in columns; 0 means 80.
	Color bool
	Width int
}

// Write writes a finished report. It does not change the report.
func Write(w io.Writer, r *report.Report, f Format, opts Options) error {
	opts.FailOn = cmp.Or(opts.FailOn, report.Medium)
	switch f {
	case Table:
		return writeTerminal(w, r, opts)
	case JSON:
		return text.WriteJSON(w, r)
	case Markdown:
		return writeMarkdown(w, r, opts.FailOn)
	case HTML:
		return writeHTML(w, r, opts.FailOn)
	case OCSF:
		return text.WriteJSON(w, siem.OCSF(r))
	case ASFF:
		return text.WriteJSON(w, siem.ASFF(r, siem.ASFFOptions{}))
	}
	return unknownFormat(string(f))
}
