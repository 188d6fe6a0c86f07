package siem

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/report"
)

// resource is a resource that a finding concerns, as dashboards name it.
type resource struct {
	id   string
	kind resourceType
}

// resourceType is a type of resource in ASFF's and in CloudFormation's terms.
type resourceType struct{ asff, cloudFormation string }

var (
	resourceTypes = map[string]resourceType{
		"ec2:instance":         {"AwsEc2Instance", "AWS::EC2::Instance"},
		"ec2:launch-template":  {"AwsEc2LaunchTemplate", "AWS::EC2::LaunchTemplate"},
		"ec2:subnet":           {"AwsEc2Subnet", "AWS::EC2::Subnet"},
		"ec2:security-group":   {"AwsEc2SecurityGroup", "AWS::EC2::SecurityGroup"},
		"iam:role":             {"AwsIamRole", "AWS::IAM::Role"},
		"iam:policy":           {"AwsIamPolicy", "AWS::IAM::ManagedPolicy"},
		"iam:instance-profile": {"Other", "AWS::IAM::InstanceProfile"},
	}
	ec2Types = map[string]string{"i": "instance", "lt": "launch-template", "subnet": "subnet", "sg": "security-group"}
	ec2ID    = regexp.MustCompile(`^(i|lt|subnet|sg)-[0-9a-f]+$`)
)

// resourcesOf yields the role at fault and then the resources. EC2's IDs become
// ARNs, which name the audited account and match other tools' findings.
func resourcesOf(f *report.Finding, partition string) iter.Seq[resource] {
	return func(yield func(resource) bool) {
		if f.Role != "" && !yield(newResource(f.Role)) {
			return
		}
		for _, id := range f.Resources {
			if id == f.Role || id == "" {
				continue
			}
			if m := ec2ID.FindStringSubmatch(id); m != nil {
				id = fmt.Sprintf("arn:%s:ec2:%s:%s:%s/%s", partition, f.Region, f.Account, ec2Types[m[1]], id)
			}
			if !yield(newResource(id)) {
				return
			}
		}
	}
}

func newResource(id string) resource {
	arn, _ := iam.ParseARN(id) // Anything else has no service, and so no known type.
	kind := resourceTypes[arn.Service+":"+arn.Type()]
	return resource{id, cmp.Or(kind, resourceType{"Other", "Other"})}
}
