package report_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	generator "github.com/invopop/jsonschema"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

const schemaPath = "../docs/report.schema.json"

func TestSchemaIsCurrent(t *testing.T) {
	enums := map[reflect.Type][]any{
		reflect.TypeFor[report.Severity]():  {report.Critical, report.High, report.Medium, report.Low},
		reflect.TypeFor[report.Status]():    {report.Pass, report.Fail, report.Unknown, report.Waived},
		reflect.TypeFor[report.Change]():    {report.New, report.Wider, report.Unchanged, report.Carried, report.Resolved},
		reflect.TypeFor[report.Reference](): {report.Baseline, report.Live},
	}
	reflector := generator.Reflector{
		Anonymous: true, ExpandedStruct: true, AllowAdditionalProperties: true,
		Mapper: func(t reflect.Type) *generator.Schema {
			if values := enums[t]; values != nil {
				return &generator.Schema{Type: "string", Enum: values}
			}
			return nil
		},
	}
	reporttest.Must(t, reflector.AddGoComments(reflect.TypeFor[report.Report]().PkgPath(), "."))
	reporttest.Must(t, reflector.AddGoComments(reflect.TypeFor[report.Report]().PkgPath(), "../audit/gap"))
	for name, comment := range reflector.CommentMap {
		reflector.CommentMap[name] = text.JoinLines(comment)
	}
	schema := reflector.Reflect(&report.Report{})
	schema.Title = "karpaudit report"
	data, err := text.MarshalJSON(schema)
	reporttest.Must(t, err)
	reporttest.Golden(t, schemaPath, string(data)+"\n")
}

func TestOutputFitsTheSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	reporttest.Must(t, err)
	validate := func(content string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(content))
		reporttest.Must(t, err)
		return schema.Validate(value)
	}
	carried := &report.Report{}
	carried.CompareBaseline(reporttest.Mixed(t))
	for _, r := range []*report.Report{{}, reporttest.Scan(), reporttest.Mixed(t), reporttest.Planned(), carried, reporttest.WithTextEverywhere("\x1b\xff\u202e")} {
		reporttest.Must(t, validate(reporttest.JSON(t, r)))
	}
	good := reporttest.JSON(t, reporttest.Mixed(t))
	for from, to := range map[string]string{`"critical"`: `"severe"`, `"hints": []`: `"hints": null`, `"complete"`: `"whole"`} {
		if validate(strings.Replace(good, from, to, 1)) == nil {
			t.Errorf("the schema accepts %s for %s", to, from)
		}
	}
}

// report-1.json is never regenerated: it stands for the baselines that users keep.
func TestReadsVersion1(t *testing.T) {
	data, err := os.ReadFile("../testdata/formats/report-1.json")
	reporttest.Must(t, err)
	old, err := report.Read(data)
	reporttest.Must(t, err)
	r := reporttest.Scan(reporttest.CannotTerminate(3))
	r.Gaps = []report.Gap{{Operation: "eks:ListClusters", Affects: []gap.Part{gap.Clusters}}}
	r.CompareBaseline(old)
	want := report.Summary{Clusters: 1, Instances: 14, Passed: 4, Failed: 1, Carried: 4, Resolved: 1}
	if r.Summary != want {
		t.Errorf("got %+v, want %+v", r.Summary, want)
	}
}

func TestJSONKeepsEverything(t *testing.T) {
	for _, r := range []*report.Report{reporttest.Mixed(t), reporttest.Planned(), reporttest.WithTextEverywhere("a\u202e\u009b\U000e0001\"\n")} {
		if diff := cmp.Diff(r, reporttest.Saved(t, r), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(report.Report{}, "Waivers")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestReadNamesTheProblem(t *testing.T) {
	good := reporttest.JSON(t, reporttest.Mixed(t))
	for name, c := range map[string]struct{ text, want string }{
		"empty":        {"", "not a JSON report"},
		"table":        {"karpaudit  platform 111122223333\n", "--format json"},
		"OCSF":         {`[{"class_uid": 2003}]`, "--format json"},
		"other JSON":   {`{"schemaVersion": 1, "accounts": []}`, "not a karpaudit report"},
		"snapshot":     {`{"schemaVersion": 2, "takenAt": "2026-12-01T09:00:00Z", "accounts": []}`, "this is a snapshot"},
		"cut":          {good[:len(good)/2], "cut short"},
		"two reports":  {good + good, "damaged"},
		"wrong type":   {strings.Replace(good, `"complete": false`, `"complete": "no"`, 1), "/complete"},
		"wrong status": {strings.Replace(good, `"status": "fail"`, `"status": "pass"`, 1), "finding 1 lacks"},
		"newer":        {`{"schemaVersion": 2, "findings": {}}`, "upgrade karpaudit"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := report.Read([]byte(c.text))
			reporttest.WantError(t, err, c.want)
		})
	}
}
