package deploy_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

var dashboardBody = regexp.MustCompile(`DashboardBody: !Sub\n +- \|\n((?: {10}.*\n)+)`)

// CloudFormation cannot take a dashboard from a file, so it holds a copy.
func TestBothTemplatesHaveTheSameDashboard(t *testing.T) {
	const file, indent = "cloudformation/karpaudit.yaml", "          "
	dashboard, template := readText(t, "terraform/dashboard.json"), readText(t, file)
	if !jsontext.Value(dashboard).IsValid() {
		t.Fatal("the dashboard is not JSON")
	}
	at := dashboardBody.FindStringSubmatchIndex(template)
	if at == nil {
		t.Fatal("the template has no dashboard")
	}
	want := template[:at[2]] + indent + strings.ReplaceAll(strings.TrimSpace(dashboard), "\n", "\n"+indent) + "\n" + template[at[3]:]
	if *update {
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if want != template {
		t.Errorf("%s has drifted; run `go test ./deploy -update`", file)
	}
}

func readText(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}
