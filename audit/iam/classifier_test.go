package iam_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// outcomes lists the result of every test in every statement.
func outcomes(p *iam.Principal, r iam.Request) []iam.Outcome {
	var all []iam.Outcome
	for _, s := range iam.Explain(p, r)[0].Statements {
		for _, test := range s.Tests {
			all = append(all, test.Outcome)
		}
	}
	return all
}

func TestClassifierSeparatesExactlyWhatPoliciesDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		statements := anyStatements.Draw(t, "statements")
		p := role(t, statements...)
		classifier := iam.NewClassifier([]*iam.Policy{nil, p.Layers[0].Policies[0].Policy})
		hasVariables := strings.Contains(strings.Join(statements, ""), "${")
		varied := rapid.IntRange(0, 3).Draw(t, "varied")
		draw := func() (int, []iam.Outcome) {
			set := tags{"X": "a", "y": "a"}
			r := iam.Request{Action: "ec2:CreateTags", Resource: instance, ResourceTags: set, RequestTags: set}
			value := anyValue.Draw(t, "value")
			switch varied {
			case 0:
				r.Resource = anyARN.Draw(t, "resource")
				return classifier.Resource(r.Resource), outcomes(p, r)
			case 1:
				r.Context = iam.Context{"aws:SourceVpc": {value}}
				return classifier.Value("AWS:sourcevpc", value), outcomes(p, r)
			}
			key := []string{"X", "y"}[varied-2]
			set[key] = value
			return classifier.Tag(key, value), outcomes(p, r)
		}
		a, outcomesA := draw()
		b, outcomesB := draw()
		if alike := slices.Equal(outcomesA, outcomesB); a == b && !alike || a != b && alike && !hasVariables {
			t.Fatalf("numbers %d and %d for %v and %v", a, b, outcomesA, outcomesB)
		}
	})
}

func TestClassifierIgnoresWhatNothingLooksAt(t *testing.T) {
	classifier := iam.NewClassifier([]*iam.Policy{policy(t, allowIf(`"Null":{"aws:ResourceTag/a":false}`))})
	got := []int{classifier.Tag("b", "1"), classifier.Value("ec2:InstanceID", "i-1"), classifier.Resource(instance), classifier.Tag("A", "1")}
	if want := []int{0, 0, 0, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// BenchmarkClassifier numbers one node, with 12 tags, against 300 clusters' policies.
func BenchmarkClassifier(b *testing.B) {
	var policies []*iam.Policy
	for i := range 300 {
		policies = append(policies, policy(b, when("Allow", fmt.Sprintf("arn:aws:sqs:*:*:queue-%d", i), ""),
			when("Allow", "arn:aws:ec2:*:*:instance/*", fmt.Sprintf(
				`"StringEquals":{"aws:ResourceTag/cluster":"c%d"},"StringLike":{"ec2:ResourceTag/Name":"*.compute.internal"}`, i))))
	}
	var nodes [][2]string
	for i := range 100_000 {
		nodes = append(nodes, [2]string{fmt.Sprint(instance, i), fmt.Sprintf("ip-%d.eu-west-1.compute.internal", i)})
	}
	classifier, unwatched := iam.NewClassifier(policies), strings.Fields("a b c d e f g h i j")
	for i := 0; b.Loop(); i++ {
		node := nodes[i%len(nodes)]
		classifier.Resource(node[0])
		classifier.Tag("Name", node[1])
		classifier.Tag("cluster", "c7")
		for _, key := range unwatched {
			classifier.Tag(key, "value")
		}
	}
}
