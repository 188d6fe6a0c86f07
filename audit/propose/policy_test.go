package propose

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
)

func fixOutput(roles ...string) string {
	var policies []string
	for i, role := range roles {
		policies = append(policies, fmt.Sprintf(`{"RoleArn": %q, "PolicyName": "p%d", "PolicyDocument": %s}`, role, i, allow("ec2:Describe*", "*")))
	}
	return `{"RolePolicies": [` + strings.Join(policies, ",") + "]}"
}

func TestParsePoliciesUnwrapsWhatAWSPrints(t *testing.T) {
	document := allow("iam:PassRole", iamPrefix+"role/a+b c%")
	for name, text := range map[string]string{
		"bare":                  document,
		"get-policy-version":    `{"PolicyVersion": {"Document": ` + document + `, "VersionId": "v2"}}`,
		"--query PolicyVersion": `{"Document": ` + document + `}`,
		"get-role-policy":       `{"RoleName": "r", "PolicyDocument": ` + document + `}`,
		"URL-encoded":           `{"PolicyDocument": "` + url.PathEscape(document) + `"}`,
		"only URL-encoded":      url.PathEscape(document) + "\n",
		"quoted":                strconv.Quote(document),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := ParsePolicies("new.json", []byte(text), "controller")
			if err != nil {
				t.Fatal(err)
			}
			assertSame(t, "policies", []snapshot.Policy{{Name: "new.json", Document: document, Inline: name == "get-role-policy"}}, got)
		})
	}
}

func TestParsePoliciesTakesOneRolesFixes(t *testing.T) {
	got, err := ParsePolicies("fix.json", []byte(fixOutput(controller, nodeRole, controller)), "controller")
	if err != nil {
		t.Fatal(err)
	}
	document := allow("ec2:Describe*", "*")
	assertSame(t, "policies", []snapshot.Policy{{Name: "fix.json (p0)", Document: document}, {Name: "fix.json (p2)", Document: document}}, got)
}

func TestParsePoliciesNamesWhatIsWrong(t *testing.T) {
	tests := []struct{ name, text, want string }{
		{"misspelt", `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "a:b", "Resource": "*",
			"Condition": {"StringEqual": {"k": "v"}}}]}`, "StringEquals"},
		{"a Sid twice", `{"Statement": [{"Sid": "A", "Effect": "Allow", "Action": "a:b", "Resource": "*"},
			{"Sid": "A", "Effect": "Allow", "Action": "a:c", "Resource": "*"}]}`, `two statements have the Sid "A"`},
		{"get-policy", `{"Policy": {"Arn": "` + ownPolicy + `", "DefaultVersionId": "v7"}}`, `--policy-arn "` + ownPolicy + `" --version-id "v7"`},
		{"get-role", `{"Role": {"RoleName": "r"}}`, "get-role-policy"},
		{"plan", `{"terraform_version": "1.9.0"}`, "--plan"},
		{"another role's fix", fixOutput(nodeRole), "only for " + nodeRole},
		{"two accounts' fixes", fixOutput(controller, "arn:aws:iam::210987654321:role/controller"), "give one of their ARNs"},
		{"no fix", fixOutput(), "nothing to fix"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := ParsePolicies("new.json", []byte(tt.text), "controller")
			assertError(t, err, "new.json: ", tt.want)
		})
	}
}
