package collect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A batch is the questions of one call to the simulator, which takes many actions
// and resources, but one role and one context.
type batch struct {
	questions []snapshot.Question
	context   map[string][]string
}

// exactBatches groups the questions that differ only in their action.
func exactBatches(questions []snapshot.Question) []*batch {
	groups := lists.GroupBy(questions, func(q snapshot.Question) string {
		q.Action = ""
		return q.Key()
	})
	return lists.Map(lists.Keys(groups), func(key string) *batch { return &batch{groups[key], groups[key][0].Context} })
}

// mergedBatches groups the questions that have the same tags and global keys, and
// whose services' keys do not conflict. A volume may so be sent with its instance's type.
func mergedBatches(questions []snapshot.Question) []*batch {
	var batches []*batch
	candidates := map[string][]*batch{}
	for _, q := range questions {
		global := maps.Clone(q.Context)
		maps.DeleteFunc(global, func(key string, _ []string) bool { return !strings.HasPrefix(strings.ToLower(key), "aws:") })
		// A call cannot name both * and an ARN.
		shared := fmt.Sprintf("%q %t %q", q.Role, q.Resource == "*", global)
		b, found := lists.Find(candidates[shared], func(b *batch) bool { return b.hasRoomFor(q) })
		if !found {
			b = &batch{context: map[string][]string{}}
			batches, candidates[shared] = append(batches, b), append(candidates[shared], b)
		}
		b.questions = append(b.questions, q)
		maps.Copy(b.context, q.Context)
	}
	return batches
}

// maxMerged keeps the reply, which pairs each action with each resource, small.
const maxMerged = 40

func (b *batch) hasRoomFor(q snapshot.Question) bool {
	for key, values := range q.Context {
		if held, has := b.context[key]; has && !slices.Equal(held, values) {
			return false
		}
	}
	idKey, _ := idKeyOf(q.Resource)
	hasOtherID := func(other snapshot.Question) bool {
		otherKey, _ := idKeyOf(other.Resource)
		return otherKey == idKey && other.Resource != q.Resource
	}
	return len(b.questions) < maxMerged && (idKey == "" || !slices.ContainsFunc(b.questions, hasOtherID))
}

// isExactFor reports whether the call is the same as one for q's resource alone.
func (b *batch) isExactFor(q snapshot.Question) bool {
	return len(b.context) == len(q.Context) && len(b.resources()) == 1
}

func (b *batch) actions() []string {
	return lists.Set(lists.Map(b.questions, func(q snapshot.Question) string { return q.Action }))
}

func (b *batch) resources() []string {
	return lists.Set(lists.Map(b.questions, func(q snapshot.Question) string { return q.Resource }))
}

// byAction splits the batch into one for each action.
func (b *batch) byAction() []*batch {
	groups := lists.GroupBy(b.questions, func(q snapshot.Question) string { return q.Action })
	return lists.Map(b.actions(), func(action string) *batch { return &batch{groups[action], b.context} })
}
