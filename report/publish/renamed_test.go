package publish

import (
	"testing"

	"github.com/karpaudit/karpaudit/report"
)

func TestCauseThatWasAnnouncedUnderAnotherIDIsNoNews(t *testing.T) {
	t.Parallel()
	record := announced{Findings: map[string]report.Status{"old": report.Fail}}
	for name, c := range map[string]struct {
		finding report.Finding
		isNew   bool
	}{
		"its last node went":         {report.Finding{Alias: report.Alias{ID: "old"}, Change: report.Unchanged}, false},
		"a read that the ID covered": {report.Finding{SplitFrom: "old", Change: report.Unchanged}, false},
		"a later read":               {report.Finding{SplitFrom: "old", Change: report.New}, true},
	} {
		c.finding.ID, c.finding.Status = "current", report.Fail
		a := &account{report: &report.Report{Findings: []report.Finding{c.finding}}, compared: true}
		if got := record.withoutEnded(a).isNew(&c.finding, a.report); got != c.isNew {
			t.Errorf("%s: announced is %v, want %v", name, got, c.isNew)
		}
	}
}
