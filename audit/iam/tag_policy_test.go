package iam_test

import (
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
)

func TestTagPolicy(t *testing.T) {
	const key, instances = `"tag_key":"CostCenter",`, `"enforced_for":["ec2:instance"]`
	const values = key + `"tag_value":["100","2*","a?"],`
	tests := map[string]struct {
		rule string
		tags tags
		want iam.Verdict
	}{
		"listed value":           {values + instances, tags{"CostCenter": "100"}, allowed},
		"wildcard":               {values + instances, tags{"CostCenter": "2024"}, allowed},
		"other value":            {values + instances, tags{"CostCenter": "4711"}, denied},
		"? is no wildcard":       {values + instances, tags{"CostCenter": "ab"}, denied},
		"? is itself":            {values + instances, tags{"CostCenter": "a?"}, allowed},
		"missing tag":            {values + instances, tags{"team": "core"}, allowed},
		"key in another case":    {values + instances, tags{"costcenter": "100", "team": "core"}, denied},
		"any value":              {key + instances, tags{"CostCenter": "4711"}, allowed},
		"no value":               {key + `"tag_value":[],` + instances, tags{"CostCenter": "100"}, denied},
		"lower case by default":  {instances, tags{"CostCenter": "100"}, denied},
		"not enforced":           {values + `"report_required_tag_for":["ec2:instance"]`, tags{"CostCenter": "4711"}, allowed},
		"enforced on other type": {values + `"enforced_for":["ec2:volume","s3:bucket"]`, tags{"CostCenter": "4711"}, allowed},
		"enforced on all of EC2": {values + `"enforced_for":["ec2:ALL_SUPPORTED"]`, tags{"CostCenter": "4711"}, denied},
	}
	for name, tt := range tests {
		parsed, err := iam.TagPolicy.Parse([]byte(`{"tags":{"costcenter":{` + tt.rule + `}}}`))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		p := role(t, allowAll)
		p.Layers = append(p.Layers, iam.Layer{Kind: iam.TagPolicy, Policies: []iam.NamedPolicy{{Policy: parsed}}})
		if d := iam.Decide(p, iam.Request{Action: "ec2:CreateTags", Resource: instance, RequestTags: tt.tags}); d.Verdict != tt.want {
			t.Errorf("%s: got %s, want %s", name, summary(d), tt.want)
		}
	}
}
