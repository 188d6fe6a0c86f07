package audit

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/report"
)

type launchCase struct {
	change func(*accounttest.Cluster)
	want   []string
}

func runLaunchCases(t *testing.T, prepare func(*accounttest.Cluster), cases map[string]launchCase) {
	t.Helper()
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newStaging()
			prepare(c)
			test.change(c)
			r := withoutExcessAccess(scan(t, offline(c)))
			wantVerdicts(t, r, test.want...)
			if len(r.Gaps) > 0 {
				t.Errorf("gaps: %v", r.Gaps)
			}
		})
	}
}

// withoutExcessAccess drops what an older version finds in a policy for the newest.
func withoutExcessAccess(r *report.Report) *report.Report {
	r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return aboutExcessAccess(f.Rule) })
	return r
}

func unchanged[T any](T) {}

func denying(action, resource, condition string) string {
	return `{"Effect":"Deny","Action":"` + action + `","Resource":"` + resource + `","Condition":{` + condition + `}}`
}

func withTemplate(change func(*snapshot.TemplateData)) func(*accounttest.Cluster) {
	return func(c *accounttest.Cluster) { c.AddTemplateFor(time.Minute, change) }
}

var (
	launchFails   = []string{"fail cannot-launch"}
	launchUnknown = []string{"unknown cannot-launch"}
)

func TestGuardrailOnDisks(t *testing.T) {
	t.Parallel()
	plain := snapshot.Disk{Device: "/dev/xvda", Type: "gp3", Encrypted: new(false)}
	asksForPlain := withTemplate(func(d *snapshot.TemplateData) { d.Disks[0] = plain })
	runLaunchCases(t, func(c *accounttest.Cluster) {
		c.AddStatements(denying("ec2:RunInstances", "arn:aws:ec2:*:*:volume/*", `"Bool":{"ec2:Encrypted":"false"}`))
	}, map[string]launchCase{
		"nothing shows the disks": {unchanged[*accounttest.Cluster], launchUnknown},
		"both reads are denied": {func(c *accounttest.Cluster) {
			c.Deny("ec2:DescribeVolumes", "")
			c.Deny("ec2:DescribeLaunchTemplateVersions", "")
		}, launchUnknown},
		"encrypted volumes":     {func(c *accounttest.Cluster) { c.PutDisks(accounttest.RootDisk()) }, nil},
		"plain volumes":         {func(c *accounttest.Cluster) { c.PutDisks(plain) }, launchFails},
		"an encrypted template": {func(c *accounttest.Cluster) { c.PutDisks(plain); withTemplate(unchanged)(c) }, nil},
		"a plain template":      {asksForPlain, launchFails},
		"a plain second disk":   {withTemplate(func(d *snapshot.TemplateData) { d.Disks = append(d.Disks, plain) }), launchFails},
		"the account may encrypt by default": {
			func(c *accounttest.Cluster) { c.PutDisks(accounttest.RootDisk()); asksForPlain(c) }, launchUnknown,
		},
	})
}

func TestGuardrailOnPublicAddresses(t *testing.T) {
	t.Parallel()
	publicSubnet := func(c *accounttest.Cluster) {
		subnet := c.Region.Subnets.ByID[c.Subnet]
		subnet.Value.MapsPublicIP = true
		c.Region.Subnets.ByID[c.Subnet] = subnet
	}
	runLaunchCases(t, func(c *accounttest.Cluster) {
		c.AddStatements(denying("ec2:RunInstances", "arn:aws:ec2:*:*:network-interface/*", `"Bool":{"ec2:AssociatePublicIpAddress":"true"}`))
	}, map[string]launchCase{
		"private nodes":            {unchanged[*accounttest.Cluster], nil},
		"no node":                  {func(c *accounttest.Cluster) { c.RemoveNodes() }, nil},
		"an Elastic IP, maybe":     {func(c *accounttest.Cluster) { c.Nodes()[1].PublicIP = true }, launchUnknown},
		"public nodes":             {func(c *accounttest.Cluster) { publicSubnet(c); c.Nodes()[1].PublicIP = true }, launchFails},
		"the subnet decides":       {func(c *accounttest.Cluster) { publicSubnet(c); withTemplate(unchanged)(c) }, launchFails},
		"the template asks for it": {withTemplate(func(d *snapshot.TemplateData) { d.PublicIP = new(true) }), launchFails},
		"the template declines": {func(c *accounttest.Cluster) {
			publicSubnet(c)
			withTemplate(func(d *snapshot.TemplateData) { d.PublicIP = new(false) })(c)
		}, nil},
	})
}

func TestTemplateShowsTheClassAsItIsNow(t *testing.T) {
	t.Parallel()
	unfitRole := func(c *accounttest.Cluster) string {
		role := c.PutRole("gpu", accounttest.EC2Trust, c.Policies[c.Roles[c.NodeRole].Value.Attached.Value[0]].Value.Document)
		return c.PutProfile("teams/gpu-nodes", role, 90*accounttest.Day, snapshot.Tags{})
	}
	unfit := []string{"fail cannot-pass-role", "fail node-cannot-join"}
	runLaunchCases(t, unchanged, map[string]launchCase{
		"an idle class with a ready-made profile": {func(c *accounttest.Cluster) {
			tags := c.AddTemplateFor(time.Minute, func(d *snapshot.TemplateData) { d.Profile = iam.NameOf(unfitRole(c)) }).Tags
			tags[karpenter.NodePoolTag], tags[karpenter.NodeClassTag] = "", "gpu"
		}, unfit},
		"a running class with a new profile": {func(c *accounttest.Cluster) {
			c.AddTemplateFor(time.Minute, func(d *snapshot.TemplateData) { d.Profile = unfitRole(c) })
		}, unfit},
		"a leaked template's profile": {func(c *accounttest.Cluster) {
			c.AddTemplateFor(9*accounttest.Day, func(d *snapshot.TemplateData) { d.Profile = unfitRole(c) })
		}, nil},
		"a leaked template's tags": {func(c *accounttest.Cluster) {
			c.RemoveTemplates().AddTemplate(c.Controller, 9*accounttest.Day).Tags["retired"] = "yes"
			c.AddStatements(denying("ec2:RunInstances", "*", `"Null":{"aws:RequestTag/retired":"false"}`))
		}, nil},
		"the nodes' image is retired": {func(c *accounttest.Cluster) {
			c.AddTemplateFor(time.Minute, func(d *snapshot.TemplateData) { d.Image = c.PutImage("ami-next") })
			c.AddStatements(denying("ec2:RunInstances", "arn:aws:ec2:*::image/"+c.Image, ""))
		}, nil},
		"the next image is denied": {func(c *accounttest.Cluster) {
			c.AddTemplateFor(time.Minute, func(d *snapshot.TemplateData) { d.Image = c.PutImage("ami-next") })
			c.AddStatements(denying("ec2:RunInstances", "arn:aws:ec2:*::image/ami-next", ""))
		}, launchFails},
		"metadata options": {func(c *accounttest.Cluster) {
			c.AddTemplateFor(time.Minute, func(d *snapshot.TemplateData) { d.Metadata.Tokens = "optional" })
			c.AddStatements(denying("ec2:RunInstances", "arn:aws:ec2:*:*:instance/*", `"StringNotEquals":{"ec2:MetadataHttpTokens":"required"}`))
		}, launchFails},
	})
}

func TestProfileOfAClassWithoutNodes(t *testing.T) {
	t.Parallel()
	doubt := []string{"unknown cannot-pass-role"}
	runLaunchCases(t, unchanged, map[string]launchCase{
		"just made":          {func(c *accounttest.Cluster) { c.AddProfile("gpu", "", time.Second) }, nil},
		"never got its role": {func(c *accounttest.Cluster) { c.AddProfile("gpu", "", time.Hour) }, doubt},
		"a dozen that hold no role": {func(c *accounttest.Cluster) {
			for class := range 12 {
				c.AddProfile(strings.Repeat("a", class+1), "", time.Hour)
			}
		}, doubt},
		"holds no role, and a template names it": {func(c *accounttest.Cluster) {
			c.AddTemplateFor(time.Minute, func(d *snapshot.TemplateData) { d.Profile = c.AddProfile("default", "", time.Hour) })
		}, []string{"fail cannot-pass-role"}},
		"left over from a deleted class": {func(c *accounttest.Cluster) {
			tags := c.Profiles[c.AddProfile("old", "", 0)].Value.Tags.Value
			c.PutProfile(c.Name+"_42", c.PutRole("old", accounttest.EC2Trust, accounttest.Allowing("s3:GetObject")), 90*accounttest.Day, tags)
		}, doubt},
	})
}

func TestUnreadProfileResolvesNoFinding(t *testing.T) {
	t.Parallel()
	c := newStaging()
	c.AddProfile("gpu", c.PutRole("gpu", accounttest.EC2Trust, "{}"), 40*accounttest.Day)
	c.Deny("iam:GetInstanceProfile", "/gpu/")
	if got := verdicts(scan(t, offline(c))); !strings.Contains(strings.Join(got, ","), "unknown cannot-pass-role") {
		t.Errorf("findings are %q", got)
	}
}

func TestLaunchesAreReadInFewCallsAndWithoutUserData(t *testing.T) {
	for classes, wantCalls := range map[int]int{1: 4, 30: 2} {
		c := newStaging().RemoveTemplates()
		for class := range classes {
			for range 10 {
				c.AddTemplateFor(time.Minute, unchanged).Tags[karpenter.NodeClassTag] = strings.Repeat("a", class+1)
			}
		}
		c.PutDisks(accounttest.RootDisk())
		server := serve(t, c)
		var saved strings.Builder
		if _, err := Collect(t.Context(), Options{}, &saved); err != nil {
			t.Fatal(err)
		}
		if text := saved.String(); strings.Contains(text, awstest.UserData) || strings.Contains(text, "st1") || !strings.Contains(text, "gp3") {
			t.Errorf("the snapshot holds user data or a pod's volume, or lacks the disks:\n%s", text)
		}
		if templates, volumes := len(server.Calls("ec2:DescribeLaunchTemplateVersions")), len(server.Calls("ec2:DescribeVolumes")); templates != wantCalls || volumes != 1 {
			t.Errorf("%d classes took %d calls for templates and %d for volumes", classes, templates, volumes)
		}
	}
}
