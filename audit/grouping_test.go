package audit

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/internal/accounttest"
)

// What a statement can look at, of a node, a launch or a later request to tag.
var distinctions = []string{
	`"Resource":"*"`,
	`"Resource":"arn:aws:ec2:*:*:instance/i-*3"`,
	`"Resource":"arn:aws:ec2:*::image/ami-b"`,
	`"Resource":"*","Condition":{"StringLike":{"ec2:ResourceTag/Name":"*1*"}}`,
	`"Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/TEAM":"a"}}`,
	`"Resource":"*","Condition":{"StringNotEquals":{"aws:RequestTag/team":"a"}}`,
	`"Resource":"*","Condition":{"Null":{"aws:ResourceTag/env":"true"}}`,
	`"Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/team":"${aws:ResourceTag/env}"}}`,
	`"Resource":"*","Condition":{"StringLike":{"aws:RequestTag/karpenter.sh/nodeclaim":"gpu-*"}}`,
	`"Resource":"*","Condition":{"StringEquals":{"aws:RequestTag/karpenter.sh/nodepool":"batch"}}`,
	`"Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/karpenter.k8s.aws/ec2nodeclass":"large"}}`,
	`"Resource":"*","Condition":{"ForAnyValue:StringEquals":{"aws:TagKeys":"env"}}`,
	`"Resource":"*","Condition":{"StringLike":{"ec2:InstanceType":"p5.*"}}`,
	`"Resource":"*","Condition":{"StringEquals":{"ec2:InstanceMarketType":"spot"}}`,
	`"Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/tier":"public"}}`,
}

func TestReportIsTheSameGroupedAndUngrouped(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(r, label) }
		account := accounttest.New()
		prod, dev := account.AddCluster(accounttest.East, "prod"), account.AddCluster(accounttest.East, "dev")
		if rapid.Bool().Draw(r, "no templates") {
			prod.RemoveTemplates()
		}
		prod.PutSubnet("subnet-public", map[string]string{"tier": "public"})
		for _, c := range []*accounttest.Cluster{prod, prod, prod, prod, prod, prod, prod, prod, dev, dev} {
			node := c.AddNode(time.Duration(rapid.IntRange(1, 2).Draw(r, "age")) * accounttest.Day)
			node.Type, node.Spot = pick("type", "m7g.large", "p5.48xlarge"), rapid.Bool().Draw(r, "spot")
			node.Image, node.Subnet = c.PutImage(pick("image", "ami-a", "ami-b")), pick("subnet", node.Subnet, "subnet-public")
			node.Tags["karpenter.sh/nodepool"] = pick("pool", "default", "gpu", "batch")
			node.Tags["karpenter.k8s.aws/ec2nodeclass"] = pick("class", "default", "large")
			node.Tags["team"], node.Tags["env"] = pick("team", "a", "b", "c"), pick("env", "a", "b")
			delete(node.Tags, pick("missing tag", "none", "team", "env", "karpenter.sh/nodeclaim", "eks:eks-cluster-name"))
		}
		for range rapid.IntRange(1, 3).Draw(r, "statements") {
			prod.AddStatements(fmt.Sprintf(`{"Effect":%q,"Action":%q,%s}`, pick("effect", "Deny", "Deny", "Allow"),
				pick("action", "ec2:TerminateInstances", "ec2:CreateTags", "ec2:RunInstances", "ec2:DeleteLaunchTemplate"), pick("on", distinctions...)))
		}

		options := Options{
			Snapshot: &File{Text: account.File()}, Clusters: []string{"prod"},
			Versions: map[string]string{"": pick("version", "0.37", "1.0", "1.14")},
		}
		grouped, groupedErr := Scan(t.Context(), options)
		options.ungrouped = true
		ungrouped, ungroupedErr := Scan(t.Context(), options)
		if groupedErr != nil || ungroupedErr != nil {
			r.Fatal(groupedErr, ungroupedErr)
		}
		if diff := cmp.Diff(ungrouped, grouped); diff != "" {
			r.Fatalf("grouping changes the report (-ungrouped +grouped):\n%s", diff)
		}
	})
}
