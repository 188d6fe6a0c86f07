package collect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// requestKind is what a question shares with those that may answer for it.
type requestKind struct {
	role, action, resourceType string
	// isNew tells tagging on create from tagging later.
	isNew bool
}

func kindOf(q snapshot.Question) requestKind {
	arn, _ := iam.ParseARN(q.Resource)
	return requestKind{q.Role, q.Action, arn.Type(), arn.Name() == "*"}
}

// An aspect is something of one kind of request that an SCP may test: a key or, with
// no key, which keys it has. A trait is an aspect with one of its values.
type (
	aspect struct {
		requestKind
		key string
	}
	trait struct {
		aspect
		value string
	}
)

func (b *batch) traits() []trait {
	var traits []trait
	for _, q := range b.questions {
		kind := kindOf(q)
		traits = append(traits, trait{aspect{kind, ""}, strings.Join(lists.Keys(q.Context), " ")})
		for key, values := range q.Context {
			traits = append(traits, trait{aspect{kind, key}, strings.Join(values, " ")})
		}
	}
	return traits
}

// sample picks about limit batches. Every kind of request is among them, even if that
// takes more. The other calls go to the traits that they have not tried yet.
func sample(batches []*batch, limit int) []*batch {
	if len(batches) <= limit {
		return batches
	}
	c := newCoverage(batches)
	var picked []*batch
	for {
		gains := lists.Map(batches, c.gainOf)
		best := slices.MaxFunc(gains, compareGains)
		if best.traits == 0 || (best.kinds == 0 && len(picked) >= limit) {
			return picked
		}
		picked = append(picked, best.batch)
		for _, t := range c.traits[best.batch] {
			c.triedKinds[t.requestKind], c.tried[t] = true, true
		}
	}
}

// coverage is what the batches picked so far have tried.
type coverage struct {
	traits     map[*batch][]trait
	values     map[aspect]int
	tried      map[trait]bool
	triedKinds map[requestKind]bool
}

func newCoverage(batches []*batch) *coverage {
	c := &coverage{traits: map[*batch][]trait{}, values: map[aspect]int{}, tried: map[trait]bool{}, triedKinds: map[requestKind]bool{}}
	for _, b := range batches {
		c.traits[b] = b.traits()
		for _, t := range c.traits[b] {
			if _, seen := c.tried[t]; !seen {
				c.tried[t] = false
				c.values[t.aspect]++
			}
		}
	}
	return c
}

// gain is what one more batch would try: how many kinds of request, the worth of its
// best trait, and how many traits.
type gain struct {
	batch         *batch
	kinds, traits int
	worth         float64
}

func compareGains(a, b gain) int {
	return cmp.Or(cmp.Compare(a.kinds, b.kinds), cmp.Compare(a.worth, b.worth), cmp.Compare(a.traits, b.traits))
}

func (c *coverage) gainOf(b *batch) gain {
	g := gain{batch: b}
	for _, t := range c.traits[b] {
		if c.tried[t] {
			continue
		}
		if t.key == "" && !c.triedKinds[t.requestKind] {
			g.kinds++
		}
		// A key with few values, such as the market type, is likelier to be in an SCP than an ID is.
		g.traits, g.worth = g.traits+1, max(g.worth, weightOf(t.requestKind)/float64(c.values[t.aspect]))
	}
	return g
}

// weightOf favours what most SCPs on EC2 are about: which instances may run, and which may go.
func weightOf(kind requestKind) float64 {
	if kind.resourceType == "instance" && (kind.action == "ec2:RunInstances" || kind.action == "ec2:TerminateInstances") {
		return 8
	}
	return 1
}

// closest returns the question, among some of its kind, whose context is most like q's.
func closest(q snapshot.Question, asked []snapshot.Question) snapshot.Question {
	return slices.MinFunc(asked, func(a, b snapshot.Question) int {
		return cmp.Compare(len(keysThatDiffer(q, a)), len(keysThatDiffer(q, b)))
	})
}

func keysThatDiffer(a, b snapshot.Question) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a.Context)), maps.Keys(b.Context))
	return lists.Set(lists.Filter(keys, func(key string) bool { return !slices.Equal(a.Context[key], b.Context[key]) }))
}
