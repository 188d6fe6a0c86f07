package report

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
)

const schemaPath = "../docs/report.schema.json"

func TestSchemaIsCurrent(t *testing.T) {
	enums := map[reflect.Type][]any{
		reflect.TypeFor[Severity]():  {Critical, High, Medium, Low},
		reflect.TypeFor[Status]():    {Pass, Fail, Unknown, Waived},
		reflect.TypeFor[Change]():    {New, Wider, Unchanged, Carried, Resolved},
		reflect.TypeFor[Reference](): {Baseline, Live},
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
	must(t, reflector.AddGoComments(reflect.TypeFor[Report]().PkgPath(), "."))
	must(t, reflector.AddGoComments(reflect.TypeFor[Report]().PkgPath(), "../audit/gap"))
	for name, comment := range reflector.CommentMap {
		reflector.CommentMap[name] = prose(comment)
	}
	schema := reflector.Reflect(&Report{})
	schema.Title = "karpaudit report"
	data, err := marshal(schema)
	must(t, err)
	golden(t, schemaPath, string(data)+"\n")
}

func TestOutputFitsTheSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	must(t, err)
	validate := func(text string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		must(t, err)
		return schema.Validate(value)
	}
	carried := &Report{}
	carried.CompareBaseline(mixed(t))
	for _, r := range []*Report{{}, scan(), mixed(t), planned(), carried, labelled("\x1b\xff\u202e")} {
		must(t, validate(render(t, r, JSON, WriteOptions{})))
	}
	good := render(t, mixed(t), JSON, WriteOptions{})
	for from, to := range map[string]string{`"critical"`: `"severe"`, `"hints": []`: `"hints": null`, `"complete"`: `"whole"`} {
		if validate(strings.Replace(good, from, to, 1)) == nil {
			t.Errorf("the schema accepts %s for %s", to, from)
		}
	}
}

// version1.json is never regenerated: it stands for the baselines that users keep.
func TestReadsVersion1(t *testing.T) {
	data, err := os.ReadFile("testdata/version1.json")
	must(t, err)
	old, err := Read(data)
	must(t, err)
	r := scan(stranded(3))
	r.Gaps = []Gap{{Operation: "eks:ListClusters", Affects: []gap.Part{gap.Clusters}}}
	r.CompareBaseline(old)
	want := Summary{Clusters: 1, Instances: 14, Passed: 4, Failed: 1, Carried: 4, Resolved: 1}
	if r.Summary != want {
		t.Errorf("got %+v, want %+v", r.Summary, want)
	}
}

func TestJSONKeepsEverything(t *testing.T) {
	for _, r := range []*Report{mixed(t), planned(), labelled("a\u202e\u009b\U000e0001\"\n")} {
		if diff := cmp.Diff(r, saved(t, r), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Report{}, "Waivers")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestReadNamesTheProblem(t *testing.T) {
	good := render(t, mixed(t), JSON, WriteOptions{})
	for name, c := range map[string]struct{ text, want string }{
		"empty":        {"", "not a JSON report"},
		"table":        {render(t, mixed(t), Table, WriteOptions{}), "--format json"},
		"OCSF":         {render(t, mixed(t), OCSF, WriteOptions{}), "--format json"},
		"other JSON":   {`{"schemaVersion": 1, "accounts": []}`, "not a karpaudit report"},
		"cut":          {good[:len(good)/2], "cut short"},
		"two reports":  {good + good, "damaged"},
		"wrong type":   {strings.Replace(good, `"complete": false`, `"complete": "no"`, 1), "/complete"},
		"wrong status": {strings.Replace(good, `"status": "fail"`, `"status": "pass"`, 1), "finding 1 lacks"},
		"newer":        {`{"schemaVersion": 2, "findings": {}}`, "upgrade karpaudit"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Read([]byte(c.text))
			wantError(t, err, c.want)
		})
	}
}
