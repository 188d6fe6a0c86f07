package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/internal/text"
)

// Severity is how much a finding matters.
type Severity string

// The severities, worst first.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
)

// Severities returns the severities, worst first.
func Severities() []Severity { return []Severity{Critical, High, Medium, Low} }

// ParseSeverity reads a severity in any case.
func ParseSeverity(name string) (Severity, error) {
	if s := Severity(strings.ToLower(name)); s.Rank() > 0 {
		return s, nil
	}
	return "", fmt.Errorf("unknown severity %q: use %s", name, text.List(Severities(), "or"))
}

// Rank orders severities from 1 for Low to 4 for Critical. Anything else is 0.
func (s Severity) Rank() int {
	return slices.Index([]Severity{Low, Medium, High, Critical}, s) + 1
}

func higherSeverity(a, b Severity) Severity {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}
