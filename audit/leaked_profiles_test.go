package audit

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

const leakedProfiles = 120

// leak adds old profiles, the first of them the newest. path may hold {class}.
func leak(c *accounttest.Cluster, path, role string, class func(n int) string) {
	tags := c.Profiles[c.Nodes()[0].Profile].Value.Tags.Value
	for n := range leakedProfiles {
		tags = maps.Clone(tags)
		tags[karpenter.NodeClassTag] = class(n)
		name := fmt.Sprintf("%s%s_9%d", strings.ReplaceAll(path, "{class}", class(n)), c.Name, n)
		c.PutProfile(name, role, 400*accounttest.Day+time.Duration(n)*time.Hour, tags)
	}
}

func TestOfManyLeakedProfilesASampleIsRead(t *testing.T) {
	const path = "karpenter/us-east-1/staging/{class}/"
	eachItsOwn := func(n int) string { return fmt.Sprint("deleted-", n) }
	for name, test := range map[string]struct {
		path     string
		withRole bool
		class    func(int) string
	}{
		"emptied":             {path: path, class: eachItsOwn},
		"emptied, before 1.7": {class: eachItsOwn},
		"replaced":            {path: path, withRole: true, class: func(int) string { return "default" }},
	} {
		t.Run(name, func(t *testing.T) {
			c, role := newStaging(), ""
			if test.withRole {
				role = c.NodeRole
			}
			leak(c, test.path, role, test.class)
			server := serve(t, c)
			var saved bytes.Buffer
			if _, err := Collect(t.Context(), Options{}, &saved); err != nil {
				t.Fatal(err)
			}
			if calls := len(server.Calls("iam:GetInstanceProfile")); calls > 60 {
				t.Errorf("%d profiles were read", calls)
			}
			r := scan(t, Options{Snapshot: &File{Text: saved.Bytes()}})
			leaked, _ := lists.Find(r.Findings, func(f report.Finding) bool { return f.Rule == "leaked-instance-profile" })
			saysSo := slices.ContainsFunc(r.NotChecked, func(n report.Note) bool { return strings.Contains(n.Message, "only a sample is read") })
			if len(leaked.Resources) != leakedProfiles || !saysSo || !r.Complete || r.Clusters[0].Checks["cannot-delete-instance-profile"] != report.Pass {
				t.Errorf("%d are leaked; findings %q, notes %v, gaps %v", len(leaked.Resources), verdicts(r), r.NotChecked, r.Gaps)
			}
		})
	}
}

func TestTheSampleOfProfilesHoldsEachRoleAndThoseInUse(t *testing.T) {
	c := newStaging()
	leak(c, "", "", func(n int) string { return fmt.Sprint("deleted-", n) })
	const older = 1000 * accounttest.Day
	idleRole := c.PutRole("gpu-node", c.Roles[c.NodeRole].Value.Trust, "{}")
	idle, used := c.AddProfile("gpu", idleRole, older), c.AddProfile("batch", c.NodeRole, older)
	c.AddNode(accounttest.Day).Profile = used
	server := serve(t, c)
	scan(t, Options{})
	for _, arn := range []string{idle, used} {
		if !slices.ContainsFunc(server.Calls("iam:GetInstanceProfile"), func(call awstest.Call) bool {
			return strings.HasSuffix(arn, "/"+call.Params.Get("InstanceProfileName"))
		}) {
			t.Errorf("%s was not read", arn)
		}
	}
}

func TestProfilesOfDeletedClustersNearTheQuotaAreOneSevereFinding(t *testing.T) {
	c := newStaging()
	for n := range 20 {
		c.PutProfile(fmt.Sprintf("karpenter/us-east-1/ci-%d/uid/ci-%[1]d_1", n), "", 9*accounttest.Day, nil)
	}
	for n := len(c.Profiles); n < 950; n++ {
		c.PutProfile(fmt.Sprint("other-", n), "", accounttest.Day, nil)
	}
	c.ProfileQuota = snapshot.Have(1000)
	r := scan(t, Options{Snapshot: &File{Text: c.File()}})
	severe := lists.Filter(r.Findings, func(f report.Finding) bool { return f.Severity != report.Low })
	if len(r.Findings) != 21 || len(severe) != 1 || severe[0].Cluster != c.Name || !strings.Contains(severe[0].Message, "have left 20") {
		t.Errorf("of %d findings, these are severe: %+v", len(r.Findings), severe)
	}
}

// hideProfile adds the profile of an idle class, neither among the newest nor the oldest of those that leak adds.
func hideProfile(c *accounttest.Cluster, name, role string, change func(snapshot.Tags)) string {
	tags := maps.Clone(c.Profiles[c.Profile].Value.Tags.Value)
	tags[karpenter.NodeClassTag] = "idle"
	change(tags)
	return c.PutProfile(name, role, 400*accounttest.Day+leakedProfiles/2*time.Hour, tags)
}

func TestAProfileUnlikeTheLeakedOnesIsJudged(t *testing.T) {
	const leakedPath = "karpenter/us-east-1/staging/leaking/"
	for kind, name := range map[string]string{"another class": "karpenter/us-east-1/staging/idle/staging_1", "before 1.7": "staging_1"} {
		t.Run(kind, func(t *testing.T) {
			c := newStaging()
			leak(c, leakedPath, c.NodeRole, func(int) string { return "leaking" })
			hidden := hideProfile(c, name, c.NodeRole, func(tags snapshot.Tags) { tags["keep"] = "yes" })
			c.AddStatements(`{"Effect":"Deny","Action":"iam:DeleteInstanceProfile","Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/keep":"yes"}}}`)
			serve(t, c)
			r := scan(t, Options{})
			if !slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
				return f.Rule == "cannot-delete-instance-profile" && slices.Contains(f.Resources, hidden)
			}) {
				t.Errorf("findings are %q", verdicts(r))
			}
		})
	}
}

func TestLeakedProfilesDoNotHideThoseOfANamesakeInAnotherRegion(t *testing.T) {
	c := newStaging()
	leak(c, "", c.NodeRole, func(n int) string { return fmt.Sprint("deleted-", n) })
	namesake := c.AddCluster(accounttest.West, c.Name)
	hideProfile(namesake, "staging_1", c.NodeRole, func(snapshot.Tags) {})
	namesake.RemoveNodes()
	serve(t, c)
	r := scan(t, Options{})
	if !slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Rule == "cannot-pass-role" && f.Region == accounttest.West }) {
		t.Errorf("its idle class names the other region's role, yet the findings are %q", verdicts(r))
	}
}

func TestALiveClustersProfileIsNotTakenForADeletedNamesakes(t *testing.T) {
	c := newStaging()
	leak(c, "", "", func(n int) string { return fmt.Sprint("deleted-", n) })
	live := hideProfile(c, "staging_1", c.PutRole("west-node", accounttest.EC2Trust, "{}"), func(tags snapshot.Tags) { tags[karpenter.RegionTag] = accounttest.West })
	c.RemoveNodes().RemoveTemplates().RemoveController().RemoveControlPlane()
	serve(t, c)
	r := scan(t, Options{Regions: []string{c.RegionName}})
	leaked, _ := lists.Find(r.Findings, func(f report.Finding) bool { return f.Rule == "leaked-instance-profile" })
	if len(leaked.Resources) < leakedProfiles || slices.Contains(leaked.Resources, live) {
		t.Errorf("%d are called leaked; the live one: %t", len(leaked.Resources), slices.Contains(leaked.Resources, live))
	}
}

func TestACustomRuleAboutProfilesSeesTheTagsOfAll(t *testing.T) {
	rules := fstest.MapFS{"rule.rego": {Data: []byte(`# METADATA
# title: A profile has no class
# custom:
#   severity: medium
package rules.classless

import data.lib.check

checks := check.or_pass({check.fail("", "It has no class.", {"resources": {profile.arn}}) |
	some profile in input.cluster.profiles
	not profile.tags["karpenter.k8s.aws/ec2nodeclass"]
})
`)}}
	c := newStaging()
	const path = "karpenter/us-east-1/staging/leaking/"
	tags := c.Profiles[c.Profile].Value.Tags.Value
	for n := range 100 {
		c.PutProfile(fmt.Sprint(path, "staging_9", n), c.NodeRole, time.Duration(n)*accounttest.Day, tags)
	}
	classless := c.PutProfile(path+"staging_1", c.NodeRole, 70*accounttest.Day, snapshot.Tags{})
	serve(t, c)
	r := scan(t, Options{Rules: rules})
	found, _ := lists.Find(r.Findings, func(f report.Finding) bool { return f.Rule == "classless" })
	if !slices.Equal(found.Resources, []string{classless}) || !r.Complete {
		t.Errorf("it names %d profiles; gaps: %v", len(found.Resources), r.Gaps)
	}

	var sampled bytes.Buffer
	if _, err := Collect(t.Context(), Options{}, &sampled); err != nil {
		t.Fatal(err)
	}
	r = scan(t, Options{Rules: rules, Snapshot: &File{Text: sampled.Bytes()}})
	if len(r.Gaps) != 1 || r.Gaps[0].Operation != "iam:GetInstanceProfile" || slices.Contains(verdicts(r), "fail classless") {
		t.Errorf("a snapshot that holds only a sample gives %q; gaps: %v", verdicts(r), r.Gaps)
	}
}

func TestARedactedSnapshotKeepsItsSampleOfProfiles(t *testing.T) {
	c := newStaging()
	for n := range leakedProfiles {
		c.AddProfile(fmt.Sprint("deleted", n), c.NodeRole, accounttest.Day)
	}
	serve(t, c)
	var saved bytes.Buffer
	if _, err := Collect(t.Context(), Options{Redact: true}, &saved); err != nil {
		t.Fatal(err)
	}
	if r := scan(t, Options{Snapshot: &File{Text: saved.Bytes()}}); !r.Complete {
		t.Errorf("gaps: %v", r.Gaps)
	}
}
