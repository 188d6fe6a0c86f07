package iam_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// The brute force tries every request over these. An empty map stands for an absent tag.
var (
	smallValues = []string{"", "a", "A", "b", "ab", "ba", "c"}
	smallARNs   = []string{ec2Prefix + "instance/i-a", ec2Prefix + "instance/i-ab", ec2Prefix + "instance/i-c", "arn:aws:ec2:us-west-2:111122223333:instance/i-a"}
)

func everyTagging(values []string, keys ...string) []tags {
	all := []tags{{}}
	for _, key := range keys {
		for _, rest := range slices.Clone(all) {
			for _, value := range values {
				with := maps.Clone(rest)
				with[key] = value
				all = append(all, with)
			}
		}
	}
	return all
}

func smallStatement(effects, actions, keys, values []string) *rapid.Generator[string] {
	operators := []string{
		"StringEquals", "StringNotEquals", "StringLike", "StringNotLike", "StringEqualsIgnoreCase", "StringLikeIfExists", "Null",
		"StringNotEqualsIfExists", "ForAllValues:StringEquals", "ForAnyValue:StringLike", "ForAllValues:StringNotLike", "ForAnyValue:StringNotEquals",
	}
	resources := []string{"*", "*", "*", "arn:aws:ec2:*:*:instance/*", ec2Prefix + "instance/i-a*", "arn:aws:ec2:us-*:*:*/*a", ec2Prefix + "volume/*"}
	return rapid.Custom(func(t *rapid.T) string {
		pick := func(label string, from []string) string { return rapid.SampledFrom(from).Draw(t, label) }
		var conditions []string
		for _, operator := range rapid.SliceOfNDistinct(rapid.SampledFrom(operators), 0, 2, rapid.ID).Draw(t, "operators") {
			key, from := pick("key", keys), values
			switch {
			case operator == "Null":
				from = []string{"true", "false"}
			case key == "aws:TagKeys":
				from = []string{"x", "y", "z", "*"}
			}
			conditions = append(conditions, fmt.Sprintf(`%q:{%q:[%q,%q]}`, operator, key, pick("value", from), pick("value", from)))
		}
		return fmt.Sprintf(`{"Effect":%q,%s,%q:%q,"Condition":{%s}}`, pick("effect", effects), pick("action", actions),
			pick("element", []string{"Resource", "Resource", "Resource", "NotResource"}), pick("resource", resources), strings.Join(conditions, ","))
	})
}

func smallRole(t *rapid.T, actions, keys, values []string) *iam.Principal {
	statements := rapid.SliceOfN(smallStatement([]string{"Allow", "Allow", "Deny"}, actions, keys, values), 1, 4)
	p := role(t, statements.Draw(t, "identity")...)
	for _, kind := range rapid.SliceOfN(rapid.SampledFrom([]iam.LayerKind{iam.Boundary, iam.Session, iam.SCP}), 0, 1).Draw(t, "limits") {
		p.Layers = append(p.Layers, layer(t, kind, statements.Draw(t, "limit")...))
	}
	return p
}

// ownInstances have the tag y, and an x that starts with a.
var ownInstances = []iam.ResourceSet{{{{Tag: "x", Like: "a*"}}, {{Tag: "y", Like: "*"}}}}

func isOwn(resource tags) bool {
	_, hasY := resource["y"]
	return hasY && strings.HasPrefix(resource["x"], "a")
}

func othersInstances(action string) iam.Query {
	return iam.Query{Action: action, Resource: "arn:aws:ec2:*:111122223333:instance/i-*", Regions: []string{"eu-west-1"}, Except: ownInstances, Noun: "instance"}
}

func requestOn(action, arn string, resource, request tags) iam.Request {
	parsed, _ := iam.ParseARN(arn)
	return iam.Request{Action: action, Resource: arn, Region: parsed.Region, ResourceTags: resource, RequestTags: request}
}

// checkWitnesses fails on a witness that the evaluator does not confirm, and returns the best verdict.
func checkWitnesses(t *rapid.T, p *iam.Principal, reaches []iam.Reach) iam.Verdict {
	best := iam.Denied
	for _, reach := range reaches {
		w := reach.Witnesses[0]
		if w.Decision.Verdict != iam.Allowed {
			if best == iam.Denied {
				best = iam.Unknown
			}
			continue
		}
		best = iam.Allowed
		if isOwn(w.Request.ResourceTags) || iam.Decide(p, w.Request).Verdict != iam.Allowed || (w.Then != nil && iam.Decide(p, *w.Then).Verdict != iam.Allowed) {
			t.Fatalf("a false witness: %+v", w)
		}
	}
	return best
}

func TestSearchFindsARequestWheneverBruteForceDoes(t *testing.T) {
	actions := []string{`"Action":"*"`, `"Action":"ec2:Term*"`, `"NotAction":"iam:*"`, `"NotAction":"ec2:*"`}
	keys := []string{"aws:ResourceTag/x", "ec2:ResourceTag/x", "aws:ResourceTag/y", "aws:RequestedRegion", "aws:RequestTag/x"}
	values := []string{"a", "b", "a*", "*b", "?", "*", "", "us-*", "${aws:PrincipalTag/team}", "${aws:PrincipalTag/none, 'b'}"}
	resources := everyTagging(smallValues, "x", "y")
	rapid.Check(t, func(t *rapid.T) {
		p := smallRole(t, actions, keys, values)
		found := checkWitnesses(t, p, p.Search(othersInstances(terminate)))
		if found == iam.Unknown {
			t.Fatal("nothing here is unknown, so the search must settle it")
		}
		for _, arn := range smallARNs {
			for _, resource := range resources {
				if r := requestOn(terminate, arn, resource, nil); found != iam.Allowed && !isOwn(resource) && iam.Decide(p, r).Verdict == iam.Allowed {
					t.Fatalf("missed %+v", r)
				}
			}
		}
	})
}

func TestSearchNeverRulesOutWhatTiedKeysAllow(t *testing.T) {
	keys := []string{"aws:ResourceTag/x", "aws:ResourceTag/y", "aws:PrincipalTag/team", "aws:SourceVpc"}
	values := []string{"a", "*b", "${aws:ResourceTag/y}", "${aws:ResourceTag/x}b"}
	resources := everyTagging([]string{"a", "ab", "core"}, "x", "y")
	rapid.Check(t, func(t *rapid.T) {
		p := smallRole(t, []string{`"Action":"*"`}, keys, values)
		found := checkWitnesses(t, p, p.Search(othersInstances(terminate)))
		for _, resource := range resources {
			if r := requestOn(terminate, smallARNs[0], resource, nil); found == iam.Denied && !isOwn(resource) && iam.Decide(p, r).Verdict != iam.Denied {
				t.Fatalf("ruled out %+v", r)
			}
		}
	})
}

func TestSearchFindsTagsThatOpenAnActionWheneverBruteForceDoes(t *testing.T) {
	const tag = "ec2:CreateTags"
	actions := []string{`"Action":"*"`, `"Action":"ec2:CreateTags"`, `"Action":"ec2:TerminateInstances"`}
	keys := []string{"aws:ResourceTag/x", "aws:ResourceTag/y", "aws:RequestTag/x", "aws:TagKeys"}
	resources, requests := everyTagging([]string{"a", "b"}, "x", "y"), everyTagging([]string{"a", "b"}, "x", "y", "z")[1:]
	query := othersInstances(tag)
	query.Then = terminate
	rapid.Check(t, func(t *rapid.T) {
		p := smallRole(t, actions, keys, []string{"a", "b", "a*", "*"})
		if checkWitnesses(t, p, p.Search(query)) == iam.Allowed {
			return
		}
		verdict := func(action string, resource, request tags) iam.Verdict {
			return iam.Decide(p, requestOn(action, smallARNs[0], resource, request)).Verdict
		}
		for _, resource := range resources {
			if isOwn(resource) || verdict(terminate, resource, nil) != iam.Denied {
				continue
			}
			for _, request := range requests {
				after := maps.Clone(resource)
				maps.Copy(after, request)
				if verdict(tag, resource, request) == iam.Allowed && verdict(terminate, after, nil) == iam.Allowed {
					t.Fatalf("missed adding %v to %v", request, resource)
				}
			}
		}
	})
}
