package report

import (
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

// findingIndex holds an earlier report's findings by ID.
type findingIndex map[string]*Finding

func indexFindings(findings []Finding) findingIndex {
	index := make(findingIndex, len(findings))
	for i := range findings {
		index[findings[i].ID] = &findings[i]
	}
	return index
}

// match returns the earlier finding that has the same cause as f, or nil.
func (index findingIndex) match(f *Finding) *Finding {
	var candidates []*Finding
	for _, id := range []string{f.ID, f.Alias.ID} {
		if was := index[id]; was != nil {
			candidates = append(candidates, was)
		}
	}
	// An action that the unsplit finding did not name was not accepted with it.
	if was := index[f.SplitFrom]; was != nil && !hasNewItem(f.Evidence.Actions, was.Evidence.Actions) {
		candidates = append(candidates, was)
	}
	if len(candidates) == 0 {
		return nil
	}
	// A cause may have failed under one rule and been unknown under the other.
	return lists.Prefer(candidates, func(was *Finding) bool { return was.lastReportedStatus() != Unknown })[0]
}

// missingFrom returns the earlier findings whose IDs are not among the current ones:
// those whose cause is absent too, and those that go on under other IDs. Of a finding
// that was split, the actions that no current finding names are absent.
func (index findingIndex) missingFrom(current []Finding) (absent, superseded []Finding) {
	ids, aliases, splitActions := map[string]bool{}, map[string]bool{}, map[string][]string{}
	for _, f := range current {
		ids[f.ID], aliases[f.Alias.ID] = true, true
		splitActions[f.SplitFrom] = append(splitActions[f.SplitFrom], f.Evidence.Actions...)
	}
	for _, id := range lists.Keys(index) {
		was := *index[id]
		left := lists.Filter(was.Evidence.Actions, func(action string) bool { return !slices.Contains(splitActions[id], action) })
		switch {
		case ids[id]:
		case !aliases[id] && len(left) == len(was.Evidence.Actions):
			absent = append(absent, was)
		case !aliases[id] && len(left) > 0:
			was.Evidence.Actions = left
			was.Message = fmt.Sprintf("An earlier scan reported %s together with actions that now have findings of their own.", text.List(left, "and"))
			absent = append(absent, was)
		default:
			was.Change = Resolved
			superseded = append(superseded, was)
		}
	}
	return absent, superseded
}
