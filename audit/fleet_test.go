package audit

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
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
		c := newStaging()
		for _, condition := range rapid.SliceOfN(rapid.SampledFrom(conditions), 1, 2).Draw(r, "denials") {
			c.AddStatements(`{"Effect":"Deny",` + terminate + `,` + condition + `}`)
		}
		setNodes(c, 20, func(_ int, node *snapshot.Instance) {
			node.Type = rapid.SampledFrom([]string{"m7g.large", "c7g.large", "p5.48xlarge"}).Draw(r, "type")
			for _, key := range []string{"team", "env"} {
				if value := rapid.SampledFrom([]string{"", "a", "b"}).Draw(r, key); value != "" {
					node.Tags[key] = value
				}
			}
		})

		parser := new(access.Parser)
		account := install.NewResolver(parser).Resolve(c.Observed(), c.Settings())
		view, staging := input.NewView(account, nil, parser), account.Installs[0]
		principal, evaluator := parser.Session(view.Controller(staging).Session), access.NewEvaluator(parser, nil)
		var want, got []string
		for _, live := range staging.Nodes.Value {
			node := view.Instance(staging, live)
			request := node.Target(iam.Request{Action: "ec2:TerminateInstances"})
			verdict := evaluator.Decide(principal, request).Verdict
			if evaluator.Refuses(principal, request) && verdict != iam.Denied {
				r.Fatalf("%s is screened out, but is %s", node.ID, verdict)
			}
			if verdict != iam.Allowed {
				want = append(want, node.ID)
			}
		}
		for _, f := range scan(t, offline(c)).Findings {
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
	build func(*accounttest.Cluster)
}{
	{"healthy", func(*accounttest.Cluster) {}},
	{"100000-nodes", func(c *accounttest.Cluster) {
		c.ReplaceInPolicy(terminate, `"Action":"ec2:RebootInstances"`)
		setNodes(c, 100_000, func(int, *snapshot.Instance) {})
	}},
	{"10000-nodes-50-tags", func(c *accounttest.Cluster) {
		setNodes(c, 10_000, func(i int, node *snapshot.Instance) {
			for n := len(node.Tags); n < 50; n++ {
				node.Tags[fmt.Sprint("tag-", n)] = fmt.Sprint("value-", i%(n+1))
			}
		})
	}},
	{"10000-nodes-14-denies", func(c *accounttest.Cluster) {
		// Each node meets another combination of the Denies, so none can stand for another.
		const denies = 14
		for bit := range denies {
			c.AddStatements(fmt.Sprintf(`{"Effect":"Deny",%s,"Resource":"*","Condition":{"Null":{"aws:ResourceTag/keep-%d":"false"}}}`, terminate, bit))
		}
		setNodes(c, 10_000, func(i int, node *snapshot.Instance) {
			for bit := range denies {
				if (i+1)>>bit&1 == 1 {
					node.Tags[fmt.Sprint("keep-", bit)] = "true"
				}
			}
		})
	}},
	{"10000-nodes-failing-differently", func(c *accounttest.Cluster) {
		setNodes(c, 10_000, func(i int, node *snapshot.Instance) {
			node.Tags["kubernetes.io/cluster/staging"] = fmt.Sprint("wrong-", i)
		})
	}},
	{"200-pools", func(c *accounttest.Cluster) {
		setNodes(c, 2_000, func(i int, node *snapshot.Instance) { node.Tags["karpenter.sh/nodepool"] = fmt.Sprint("pool-", i%200) })
	}},
	{"20-full-policies", func(c *accounttest.Cluster) {
		for p := range 20 {
			var statements []string
			for s := range 36 {
				statements = append(statements, fmt.Sprintf(`{"Effect":"Allow","Action":["ec2:TerminateInstances","ec2:CreateTags"],`+
					`"Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/app-%d":"v%d"}}}`, p, s))
			}
			c.AddStatements(statements...)
		}
	}},
	{"300-clusters", func(c *accounttest.Cluster) {
		for n := range 299 {
			c.AddCluster(accounttest.East, fmt.Sprint("cluster", n))
		}
	}},
}

// BenchmarkScan times a whole offline scan: reading, compiling, judging and proving.
func BenchmarkScan(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			c := newStaging()
			shape.build(c)
			o := Options{Snapshot: offline(c).Snapshot}
			for b.Loop() {
				scan(b, o)
			}
		})
	}
}
