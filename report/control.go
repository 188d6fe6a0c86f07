package report

import (
	"regexp"
	"strings"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

// NISTStandard is the catalogue of controls that the built-in rules refer to.
const NISTStandard = "NIST SP 800-53 rev. 5"

var nistControl = regexp.MustCompile(`^(AC|AT|AU|CA|CM|CP|IA|IR|MA|MP|PE|PL|PM|PS|PT|RA|SA|SC|SI|SR)-[1-9]\d?(\([1-9]\d?\))?$`)

// IsNISTControl reports whether a name has the form of a control of NISTStandard.
func IsNISTControl(name string) bool { return nistControl.MatchString(name) }

// ControlList names the rule's controls for a reader, NIST's first.
func (r Rule) ControlList() string {
	nist := strings.Join(lists.Filter(r.Controls, IsNISTControl), ", ")
	if nist != "" {
		nist += " (" + NISTStandard + ")"
	}
	others := lists.Filter(r.Controls, func(name string) bool { return !IsNISTControl(name) })
	return text.JoinNonEmpty("; ", nist, strings.Join(others, ", "))
}
