package karpenter

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type tags = map[string]string

func span(text string) Range {
	var r Range
	if err := r.UnmarshalText([]byte(text)); err != nil {
		panic(err)
	}
	return r
}

func TestParseVersion(t *testing.T) {
	for text, want := range map[string]string{"1.14": "1.14", "v0.32.1": "0.32.1", "1.7.0": "1.7.0", "1.5.0-3-gabc": "1.5.0"} {
		if got, err := ParseVersion(text); err != nil || got.String() != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "1", "latest", "1.x", "1.2.3.4", "1.1000"} {
		if _, err := ParseVersion(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestNearest(t *testing.T) {
	newest := Range{data().Known.to - lastPatch, data().Known.to}.String()
	for text, want := range map[string]string{"0.19": "0.27", "0.27.0": "0.27.0", "1.14.9": "1.14.9", "0.38": "0.37", "9.0.1": newest} {
		if got := Nearest(span(text)).String(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestInfer(t *testing.T) {
	v1 := tags{NodePoolTag: "a", EKSClusterTag: "c"}
	for name, test := range map[string]struct {
		traces Traces
		want   string
		source Source
	}{
		"user agent with a v":  {Traces{UserAgent: "aws-sdk-go/1.50.10 (go1.21) karpenter.sh-v0.34.0"}, "0.34.0", FromCloudTrail},
		"rollback":             {Traces{UserAgent: "karpenter.sh-0.37.2 m/h", InstanceTags: []tags{v1}}, "0.37.2", FromCloudTrail},
		"custom build":         {Traces{UserAgent: "karpenter.sh-unspecified", InstanceTags: []tags{v1}}, "1.0..", FromTags},
		"first provisioners":   {Traces{InstanceTags: []tags{{ProvisionerTag: "a"}}}, "0.27", FromTags},
		"later provisioners":   {Traces{InstanceTags: []tags{{ProvisionerTag: "a", ManagedByTag: "c"}}}, "0.28..0.32", FromTags},
		"beta":                 {Traces{InstanceTags: []tags{{NodePoolTag: "a", ManagedByTag: "c"}}}, "0.32..0.37", FromTags},
		"beta node, retagged":  {Traces{InstanceTags: []tags{{NodePoolTag: "a", ManagedByTag: "c", EKSClusterTag: "c"}}}, "1.0..", FromTags},
		"one node lost a tag":  {Traces{InstanceTags: []tags{{NodePoolTag: "a"}, {NodePoolTag: "a", ManagedByTag: "c"}}}, "0.32..0.37", FromTags},
		"template of 1.1":      {Traces{TemplateTags: []tags{v1}}, "1.1..", FromTags},
		"validation template":  {Traces{TemplateTags: []tags{{NodePoolTag: ""}}}, "1.3.5..", FromTags},
		"profile path":         {Traces{InstanceTags: []tags{v1}, ProfileARNs: []string{"arn:aws:iam::1:instance-profile/karpenter/r/c/u/c_1"}}, "1.7..", FromTags},
		"root profile":         {Traces{InstanceTags: []tags{v1}, ProfileARNs: []string{"arn:aws:iam::1:instance-profile/karpenter_1"}}, "1.0..", FromTags},
		"nothing launched":     {Traces{PolicyTagKeys: []string{ProvisionerTag, NodePoolTag}}, "1.0..", Assumed},
		"only an alpha policy": {Traces{PolicyTagKeys: []string{ProvisionerTag}}, "0.28..0.32", Assumed},
	} {
		if got, source := Infer(test.traces); got != span(test.want) || source != test.source {
			t.Errorf("%s: got %v from %s, want %s from %s", name, got, source, test.want, test.source)
		}
	}
}

func TestReleaseHoldsOnlyWhatIsCertain(t *testing.T) {
	for _, test := range []struct {
		versions, action string
		want             bool
	}{
		{"1.7..", "iam:ListInstanceProfiles", true},
		{"1.0..", "iam:ListInstanceProfiles", false},
		{"0.32.3", "ec2:DescribeAvailabilityZones", true},
		{"0.32..0.37", "ec2:DescribeAvailabilityZones", false},
		{"1.14", "ec2:DescribeAvailabilityZones", false},
		{"0.27", "ec2:CreateFleet", true},
	} {
		got := slices.ContainsFunc(ReleaseOf(span(test.versions), "c").Calls, func(c Call) bool { return c.Action == test.action })
		if got != test.want {
			t.Errorf("%s demands %s: %v", test.versions, test.action, got)
		}
	}
}

func TestBothErasRunOn032(t *testing.T) {
	if got := EraOf(span("0.32"), "").PoolKey; got != NodePoolTag {
		t.Errorf("the default is %s", got)
	}
	if got := EraOf(span("0.32"), ProvisionerTag).PoolKey; got != ProvisionerTag {
		t.Errorf("provisioners get %s", got)
	}
}

func TestMissing(t *testing.T) {
	names := Names{Cluster: "c", Pool: "p", Node: "n"}
	for name, test := range map[string]struct {
		version    string
		have, want tags
	}{
		"name set by the user": {"1.3", tags{NodePoolTag: "p", EKSClusterTag: "c", NameTag: "x"}, tags{NodeClaimTag: "p-abcde"}},
		"node from the beta":   {"1.0", tags{NodePoolTag: "p", NameTag: "x", NodeClaimTag: "y"}, tags{EKSClusterTag: "c"}},
		"adoption":             {"0.28", tags{ProvisionerTag: "p"}, tags{ProvisionerTag: "p", ManagedByTag: "c"}},
		"another era's node":   {"1.0", tags{ProvisionerTag: "p"}, tags{}},
	} {
		if diff := cmp.Diff(test.want, EraOf(span(test.version), "").Missing(test.have, names)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestClusterOf(t *testing.T) {
	for want, have := range map[string]tags{
		"a": {EKSClusterTag: "a", OwnedTagPrefix + "z": "owned"},
		"b": {OwnedTagPrefix + "a": "shared", OwnedTagPrefix + "b": "owned"},
		"c": {"aws:eks:cluster-name": "c"},
		"":  {DiscoveryTag: "d"},
	} {
		if got := ClusterOf(have); got != want {
			t.Errorf("%v: got %q", have, got)
		}
	}
}

func TestClusterNamedBy(t *testing.T) {
	for key, want := range map[string]string{
		"kubernetes.io/cluster/Prod": "Prod", "Kubernetes.io/Cluster/a": "a", EKSClusterTag: "value", ManagedByTag: "value",
		TemplateClusterTag: "value", DiscoveryTag: "value", "kubernetescluster": "value", NodePoolTag: "", "cluster": "",
	} {
		if got := ClusterNamedBy(key, "value"); got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}

func TestIsUserTag(t *testing.T) {
	for key, want := range map[string]bool{
		"team": true, DiscoveryTag: true, "karpenter.sh/cluster": true, "karpenter.k8s.aws/owner": true, "eks:cluster-name": true,
		NodePoolTag: false, "Karpenter.sh/NodeClaim": false, EKSClusterTag: false, OwnedTagPrefix + "c": false, "aws:ec2:fleet-id": false,
	} {
		if got := IsUserTag(key); got != want {
			t.Errorf("%s: got %v", key, got)
		}
	}
}

func TestVersionInUserAgent(t *testing.T) {
	for agent, want := range map[string]string{
		"aws-sdk-go/1.50.10 karpenter.sh-v0.34.0": "v0.34.0", "karpenter.sh-1.5.0-3-gabc m/h": "1.5.0",
		"karpenter.sh-unspecified m/h": "unspecified", "aws-cli/2.15.0": "",
	} {
		if got := VersionInUserAgent(agent); got != want {
			t.Errorf("%s: got %q, want %q", agent, got, want)
		}
	}
}
