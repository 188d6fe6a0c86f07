package fix

import (
	"fmt"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
)

const wholeRole = "arn:aws:iam::111122223333:role/karpenter"

func TestHalvesOfAStatementHaveSidsOfTheirOwn(t *testing.T) {
	long := Statement{Sid: "Pass", Effect: "Allow", Action: []string{"iam:PassRole"}}
	for i := range 400 {
		long.Resource = append(long.Resource, fmt.Sprint(wholeRole, i))
	}
	documents, err := Documents(RolePolicy{wholeRole, []Statement{long}})
	if err != nil || len(documents) < 2 {
		t.Fatalf("got %d documents and the error %v, want several", len(documents), err)
	}
	seen := map[string]bool{}
	for _, document := range documents {
		policy, err := iam.Parse([]byte(document))
		if err != nil || iam.Size([]byte(document)) > managedPolicySize {
			t.Fatalf("IAM would refuse %s: %v", document, err)
		}
		for _, s := range policy.Grants() {
			if seen[s.Sid] {
				t.Errorf("%s is used twice", s.Sid)
			}
			seen[s.Sid] = true
		}
	}
}

func TestEveryFormatWritesSidAndNotResource(t *testing.T) {
	deny := Statement{Sid: "KeptDeny", Effect: "Deny", Action: []string{"iam:PassRole"}, NotResource: []string{wholeRole}}
	for _, format := range Formats {
		var code strings.Builder
		if err := Write(&code, format, []RolePolicy{{wholeRole, []Statement{deny}}}); err != nil {
			t.Fatal(err)
		}
		rest := strings.NewReplacer("NotResource", "", "Resources", "").Replace(code.String())
		if !strings.Contains(rest, "KeptDeny") || !strings.Contains(code.String(), "NotResource") || strings.Contains(rest, "Resource") {
			t.Errorf("%s: want a Sid and only NotResource, got\n%s", format, &code)
		}
	}
}
