package audit

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

const leakedProfiles = 300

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
			if calls := len(server.Calls("iam:GetInstanceProfile")); calls > 50 {
				t.Errorf("%d profiles were read", calls)
			}
			r := scan(t, Options{Snapshot: &File{Text: saved.Bytes()}})
			leaked, _ := lists.Find(r.Findings, func(f report.Finding) bool { return f.Rule == "leaked-instance-profile" })
			saysSo := slices.ContainsFunc(r.NotChecked, func(n report.Note) bool { return strings.Contains(n.Message, "only the newest are read") })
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
