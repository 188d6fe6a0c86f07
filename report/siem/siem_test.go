package siem

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

func TestASFFKeepsWithinLimits(t *testing.T) {
	r := reporttest.WithTextEverywhere(strings.Repeat("生产", 3000))
	big := reporttest.CannotTerminate(5000)
	big.ID = "big"
	r.Findings = append(r.Findings, big, report.Finding{ID: "bare", Rule: "custom", Severity: report.Low, Status: report.Fail, Account: reporttest.Account})
	r.Finish()
	for _, f := range ASFF(r, ASFFOptions{}) {
		sized := func(name, value string, limit int) {
			if value == "" || len(value) > limit {
				t.Errorf("%s: %s has %d bytes, want 1 to %d", f.ID, name, len(value), limit)
			}
		}
		sized("Id", f.ID, 512)
		sized("GeneratorId", f.GeneratorID, 512)
		sized("AwsAccountId", f.AWSAccountID, 12)
		sized("Title", f.Title, 256)
		sized("Description", f.Description, 1024)
		if f.Remediation != nil {
			sized("Recommendation", f.Remediation.Recommendation.Text, 512)
		}
		for key, value := range f.ProductFields {
			sized(key, value, 2048)
		}
		for _, resource := range f.Resources {
			sized("resource", resource.ID, 512)
		}
		data, err := json.Marshal(f)
		reporttest.Must(t, err)
		if n := len(f.Resources); n < 1 || n > 32 || len(data) > 240_000 || strings.Contains(string(data), `""`) {
			t.Errorf("%s has %d resources, %d bytes or an empty string", f.ID, n, len(data))
		}
		if f.ID == "karpaudit/big" && f.ProductFields["karpaudit/ResourceCount"] != "5000" {
			t.Errorf("the count of resources is lost: %v", f.ProductFields)
		}
	}
}

func TestASFFIsImportedUnderTheImporter(t *testing.T) {
	r := reporttest.Scan(reporttest.CannotTerminate(1))
	r.Scope.Accounts[0].Partition = "aws-cn"
	f := ASFF(r, ASFFOptions{Partition: "aws-cn", Region: "cn-north-1", Account: "999988887777", Now: reporttest.Time.Add(time.Minute)})[0]
	got := []string{f.AWSAccountID, f.ProductARN, f.UpdatedAt, f.ProductFields["karpaudit/Account"], f.Resources[1].ID, f.Resources[2].ID}
	want := []string{
		"999988887777", "arn:aws-cn:securityhub:cn-north-1:999988887777:product/999988887777/default", "2027-01-02T10:31:00.000Z",
		reporttest.Account, "arn:aws-cn:ec2:us-east-1:111122223333:instance/" + reporttest.Instances(1)[0], "AWS::::Account:" + reporttest.Account,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDashboardsCloseOnlyWhatIsResolved(t *testing.T) {
	id := reporttest.CannotTerminate(1).ID
	var got []string
	for _, r := range reporttest.History(t, []string{"doubted", "broken", "unreadable", "doubted", "waived", "repaired"}) {
		for i, record := range ASFF(r, ASFFOptions{}) {
			if event := OCSF(r)[i]; record.ID == "karpaudit/"+id && event.Info.UID == id {
				got = append(got, fmt.Sprintln(record.CreatedAt[:10], record.RecordState, record.Compliance.Status, record.Severity.Label,
					event.TypeUID, event.StatusID, event.Compliance.StatusID))
			}
		}
	}
	want := []string{
		"2027-01-02 ACTIVE WARNING CRITICAL 200301 1 2\n",
		"2027-01-02 ACTIVE FAILED CRITICAL 200301 1 3\n",
		"2027-01-02 ACTIVE FAILED CRITICAL 200302 1 3\n",
		"2027-01-02 ACTIVE FAILED CRITICAL 200302 1 3\n",
		"2027-01-02 ACTIVE WARNING INFORMATIONAL 200302 3 3\n",
		"2027-01-02 ARCHIVED PASSED INFORMATIONAL 200303 4 1\n",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOCSFSaysWhetherTheFindingsOwnClusterHasAGap(t *testing.T) {
	for cluster, want := range map[string]bool{"prod": false, "dev": true} {
		r := reporttest.WithClusterGap(reporttest.Scan(reporttest.CannotTerminate(1)), cluster)
		r.Finish()
		if got := OCSF(r)[0].Unmapped; got.ClusterComplete != want || got.ScanComplete {
			t.Errorf("with a gap in %s: got %+v", cluster, got)
		}
	}
}

func TestOCSFHasTheRequiredFieldsAndEveryResource(t *testing.T) {
	var events []map[string]any
	data, err := json.Marshal(OCSF(reporttest.Scan(reporttest.CannotTerminate(5000))))
	reporttest.Must(t, err)
	reporttest.Must(t, json.Unmarshal(data, &events))
	for path, want := range map[string]any{
		"category_uid": 2.0, "class_uid": 2003.0, "activity_id": 1.0, "type_uid": 200301.0, "severity_id": 5.0,
		"time": float64(reporttest.Time.UnixMilli()), "metadata.version": "1.3.0", "metadata.product.vendor_name": "karpaudit",
		"metadata.product.name": "karpaudit", "finding_info.uid": reporttest.CannotTerminate(1).ID, "cloud.provider": "AWS",
		"finding_info.title":   "Karpenter cannot terminate its nodes (prod)",
		"compliance.standards": []any{"karpaudit", report.NISTStandard}, "remediation.desc": reporttest.CannotTerminate(1).Fix.Summary,
	} {
		var got any = events[0]
		for name := range strings.SplitSeq(path, ".") {
			object, _ := got.(map[string]any)
			got = object[name]
		}
		if !cmp.Equal(got, want) {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
	if resources, _ := events[0]["resources"].([]any); len(resources) != 5001 {
		t.Errorf("got %d resources, want the role and 5000 nodes", len(resources))
	}
}

func TestControlsBecomeRequirements(t *testing.T) {
	r := reporttest.Scan(reporttest.CannotTerminate(1))
	want := []string{"NIST.800-53.r5 CM-6", "OPS 4.2"}
	if diff := cmp.Diff(want, ASFF(r, ASFFOptions{})[0].Compliance.RelatedRequirements); diff != "" {
		t.Errorf("ASFF: %s", diff)
	}
	if diff := cmp.Diff(want, OCSF(r)[0].Compliance.Requirements); diff != "" {
		t.Errorf("OCSF: %s", diff)
	}
	for i := range r.Rules {
		r.Rules[i].Controls = strings.Fields(strings.Repeat("own ", 40))
	}
	if got := len(ASFF(r, ASFFOptions{})[0].Compliance.RelatedRequirements); got != 32 {
		t.Errorf("got %d requirements, and Security Hub takes 32", got)
	}
	if got := OCSF(r)[0].Compliance.Standards; len(got) != 1 {
		t.Errorf("a rule with none of NIST's controls claims %q", got)
	}
}
