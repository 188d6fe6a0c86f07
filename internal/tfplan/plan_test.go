package tfplan

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseNamesWhatIsWrong(t *testing.T) {
	tests := []struct{ name, text, want string }{
		{"empty", " \n", "empty"},
		{"binary", "PK\x03\x04\uFFFDhunter2", "terraform show -json FILE"},
		{"for people", "Terraform will perform the following actions: hunter2", "not a JSON plan"},
		{"wrapper", "[command]/bin/terraform show -json\n{}", "terraform_wrapper: false"},
		{"log", `{"@level":"info","@message":"hunter2"}` + "\n" + `{"@level":"info"}`, "plan -json"},
		{"shown state", `{"format_version":"1.0","values":{"root_module":{}}}`, "state, not a plan"},
		{"empty state", `{"format_version":"1.0"}`, "state, not a plan"},
		{"state file", `{"version":4,"lineage":"hunter2","resources":[]}`, "state, not a plan"},
		{"policy", `{"Statement":[]}`, "--policy"},
		{"other JSON", `{"hunter2":1}`, "not a Terraform plan"},
		{"errored", `{"format_version":"1.2","planned_values":{},"errored":true}`, "planning failed"},
		{"newer", `{"format_version":"2.0","planned_values":{}}`, "upgrade karpaudit"},
		{"cut", `{"resource_changes":[{"address":"hunter2`, "cut short"},
		{"damaged", "{\n\"variables\":{\"hunter2\":\nhunter2}}", "line 3"},
		{"wrong type", "{\n\"resource_changes\":\"hunter2\"}", "line 2"},
		{"two plans", `{"planned_values":{}}{"planned_values":{}}`, "one plan"},
		{"deep", `{"planned_values":{"a":` + strings.Repeat("[", 2*maxDepth), "levels deep"},
		{"new action", `{"resource_changes":[{"type":"aws_iam_role","change":{"actions":["hunter2"]}}]}`, "action that this release"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := Parse([]byte(tt.text))
			if err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("error = %v, want it to hold %q", err, tt.want)
			}
			if strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Errorf("error %q quotes the file", err)
			}
		})
	}
}
