package propose

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// envelope holds the fields under which other programs print a policy.
type envelope struct {
	// PolicyVersion is from aws iam get-policy-version, and Document from the
	// same with --query PolicyVersion.
	PolicyVersion struct{ Document jsontext.Value }
	Document      jsontext.Value
	// RoleName and PolicyDocument are from aws iam get-role-policy.
	RoleName       string
	PolicyDocument jsontext.Value
	// RolePolicies is from karpaudit fix.
	RolePolicies *[]rolePolicy

	// The rest are outputs that are easily mistaken for a policy.
	Policy           struct{ Arn, DefaultVersionId string } //nolint:revive // AWS's spelling
	Role             struct{ RoleName string }
	TerraformVersion string `json:"terraform_version"`
}

type rolePolicy struct {
	RoleArn        string
	PolicyName     string
	PolicyDocument jsontext.Value
}

// ParsePolicies returns the identity policies in the file with the given name.
// The file is a bare document, the output of aws iam get-policy-version or
// get-role-policy, or that of karpaudit fix, from which the documents for role
// (a name or an ARN) are taken.
func ParsePolicies(name string, data []byte, role string) ([]snapshot.Policy, error) {
	policies, err := unwrap(name, data, role)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return policies, validate(policies)
}

// validate refuses what IAM would call malformed.
func validate(policies []snapshot.Policy) error {
	for _, policy := range policies {
		parsed, err := iam.Parse([]byte(policy.Document))
		if err != nil {
			return fmt.Errorf("%s: %w", policy.Name, err)
		}
		if sid := parsed.RepeatedSid(); sid != "" {
			return fmt.Errorf("%s: two statements have the Sid %.80q, which IAM refuses", policy.Name, sid)
		}
	}
	return nil
}

func unwrap(name string, data []byte, role string) ([]snapshot.Policy, error) {
	var e envelope
	if json.Unmarshal(data, &e) != nil {
		// Whatever is wrong with it, iam.Parse says it best.
		e = envelope{}
	}
	switch {
	case e.RolePolicies != nil:
		return policiesFor(role, name, *e.RolePolicies)
	case e.PolicyVersion.Document != nil:
		data = e.PolicyVersion.Document
	case e.Document != nil:
		data = e.Document
	case e.PolicyDocument != nil:
		data = e.PolicyDocument
	case e.Policy.Arn != "":
		return nil, fmt.Errorf("this is the output of get-policy, which lacks the document; save that of: "+
			"aws iam get-policy-version --policy-arn %q --version-id %q", e.Policy.Arn, e.Policy.DefaultVersionId)
	case e.Role.RoleName != "":
		return nil, errors.New("this is the output of get-role, which holds only the trust policy; " +
			"save that of aws iam get-role-policy or get-policy-version")
	case e.TerraformVersion != "":
		return nil, errors.New("this comes from Terraform and is not a policy; pass a plan with --plan")
	}
	return []snapshot.Policy{{Name: name, Document: documentText(data), Inline: e.RoleName != ""}}, nil
}

func policiesFor(role, file string, all []rolePolicy) ([]snapshot.Policy, error) {
	if len(all) == 0 {
		return nil, errors.New("it holds no policy: there was nothing to fix")
	}
	var (
		policies    []snapshot.Policy
		own, others []string
	)
	for _, p := range all {
		if !namesRole(role, p.RoleArn) {
			others = append(others, p.RoleArn)
			continue
		}
		own = append(own, p.RoleArn)
		policies = append(policies, snapshot.Policy{
			Name:     fmt.Sprintf("%s (%s)", file, p.PolicyName),
			Document: documentText(p.PolicyDocument),
		})
		if p.RoleArn != own[0] {
			return nil, fmt.Errorf("several of its roles are named %q; give one of their ARNs: %s", role, joinNames(own))
		}
	}
	if len(policies) == 0 {
		return nil, fmt.Errorf("it holds no policy for %q, only for %s", role, joinNames(others))
	}
	return policies, nil
}

// documentText undoes the quoting and the URL encoding in which IAM's API
// returns a document.
func documentText(data []byte) string {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "%") {
		if decoded, err := url.PathUnescape(trimmed); err == nil {
			return decoded
		}
	}
	return text
}
