package audit

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"testing"

	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/rego/input"
)

// The rules judge alike nodes as one. That must never change which nodes are stuck.
func TestGroupedNodesFareAsTheyWouldAlone(t *testing.T) {
	conditions := []string{
		`"Resource":"*","Condition":{"StringLike":{"ec2:ResourceTag/Name":"ip-10-0-0-1*"}}`,
		`"Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/TEAM":"a"}}`,
		`"Resource":"*","Condition":{"Null":{"aws:ResourceTag/env":"true"}}`,
		`"Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/team":"${aws:ResourceTag/env}"}}`,
		`"Resource":"*","Condition":{"StringLike":{"ec2:InstanceType":"p5.*"}}`,
		`"Resource":"*","Condition":{"StringLike":{"ec2:InstanceID":"*3"}}`,
		`"Resource":"arn:aws:ec2:*:*:instance/i-*7"`,
	}
	rapid.Check(t, func(r *rapid.T) {
		w := newWorld(t)
		for _, condition := range rapid.SliceOfN(rapid.SampledFrom(conditions), 1, 2).Draw(r, "denials") {
			w.add(`{"Effect":"Deny",` + terminate + `,` + condition + `}`)
		}
		w.grow(20, func(_ int, node *snapshot.Instance) {
			node.Type = rapid.SampledFrom([]string{"m7g.large", "c7g.large", "p5.48xlarge"}).Draw(r, "type")
			for _, key := range []string{"team", "env"} {
				if value := rapid.SampledFrom([]string{"", "a", "b"}).Draw(r, key); value != "" {
					node.Tags[key] = value
				}
			}
		})

		parser := new(access.Parser)
		view := input.NewView(w.account, w.TakenAt, input.Settings{}, parser)
		principal := parser.Session(view.Controller(w.staging).Session)
		var want, got []string
		for _, live := range w.staging.Nodes.Value {
			node := view.Instance(w.staging, &live)
			request := node.Target(iam.Request{Action: "ec2:TerminateInstances"})
			verdict := iam.Decide(principal.Principal, request).Verdict
			if principal.Refuses(request) && verdict != iam.Denied {
				r.Fatalf("%s is screened out, but is %s", node.ID, verdict)
			}
			if verdict != iam.Allowed {
				want = append(want, node.ID)
			}
		}
		for _, f := range scan(t, w.offline(t)).Findings {
			if f.Rule == "cannot-terminate" {
				got = append(got, f.Resources...)
			}
		}
		if got = slices.Compact(slices.Sorted(slices.Values(got))); !slices.Equal(got, want) {
			r.Fatalf("stuck together: %v\nstuck alone: %v", got, want)
		}
	})
}

// shapes are accounts that strain the rules in different ways.
var shapes = []struct {
	name  string
	build func(*testing.B, world) world
}{
	{"demo", func(_ *testing.B, w world) world { return w }},
	{"100000-nodes", func(b *testing.B, w world) world {
		b.Helper()
		w.edit(b, terminate, `"Action":"ec2:RebootInstances"`)
		w.grow(100_000, func(int, *snapshot.Instance) {})
		return w
	}},
	{"10000-nodes-50-tags", func(_ *testing.B, w world) world {
		w.grow(10_000, func(i int, node *snapshot.Instance) {
			for n := len(node.Tags); n < 50; n++ {
				node.Tags[fmt.Sprint("tag-", n)] = fmt.Sprint("value-", i%(n+1))
			}
		})
		return w
	}},
	{"10000-nodes-14-denies", func(_ *testing.B, w world) world {
		// Each node meets another combination of the Denies, so none can stand for another.
		const denies = 14
		for bit := range denies {
			w.add(fmt.Sprintf(`{"Effect":"Deny",%s,"Resource":"*","Condition":{"Null":{"aws:ResourceTag/keep-%d":"false"}}}`, terminate, bit))
		}
		w.grow(10_000, func(i int, node *snapshot.Instance) {
			for bit := range denies {
				if (i+1)>>bit&1 == 1 {
					node.Tags[fmt.Sprint("keep-", bit)] = "true"
				}
			}
		})
		return w
	}},
	{"10000-nodes-failing-differently", func(_ *testing.B, w world) world {
		w.grow(10_000, func(i int, node *snapshot.Instance) {
			node.Tags["kubernetes.io/cluster/staging"] = fmt.Sprint("wrong-", i)
		})
		return w
	}},
	{"200-pools", func(_ *testing.B, w world) world {
		w.grow(2_000, func(i int, node *snapshot.Instance) { node.Tags["karpenter.sh/nodepool"] = fmt.Sprint("pool-", i%200) })
		return w
	}},
	{"20-full-policies", func(_ *testing.B, w world) world {
		for p := range 20 {
			var statements []string
			for s := range 36 {
				statements = append(statements, fmt.Sprintf(`{"Effect":"Allow","Action":["ec2:TerminateInstances","ec2:CreateTags"],`+
					`"Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/app-%d":"v%d"}}}`, p, s))
			}
			w.add(statements...)
		}
		return w
	}},
	{"300-clusters", func(b *testing.B, w world) world {
		b.Helper()
		w.account.Clusters = []*snapshot.Cluster{w.staging}
		text := w.offline(b).Snapshot.Text
		for n := range 299 {
			name := fmt.Sprint("cluster", n)
			clone, err := snapshot.Read(bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("staging"), []byte(name)), []byte(`"i-0`), fmt.Appendf(nil, `"i-%03d`, n)))
			if err != nil {
				b.Fatal(err)
			}
			other := clone.Accounts[0]
			w.account.Clusters = append(w.account.Clusters, other.Clusters...)
			maps.Copy(w.account.Roles, other.Roles)
			maps.Copy(w.account.Policies, other.Policies)
			maps.Copy(w.account.Profiles, other.Profiles)
		}
		return w
	}},
}

// BenchmarkScan times a whole offline scan: reading, compiling, judging and proving.
func BenchmarkScan(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			o := Options{Snapshot: shape.build(b, newWorld(b)).offline(b).Snapshot}
			for b.Loop() {
				scan(b, o)
			}
		})
	}
}
