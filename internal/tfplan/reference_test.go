package tfplan_test

import (
	"slices"
	"testing"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
	. "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest" //nolint:revive // the tables read as plans without the prefix
)

const iamPrefix = "arn:aws:iam::123456789012:"

func mustParse(t *testing.T, rest string, entries ...Entry) *tfplan.Plan {
	t.Helper()
	plan, err := tfplan.Parse(JSON(t, rest, entries...))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func allow(action, resource string) string {
	return `{"Version":"2012-10-17","Statement":[{"Action":"` + action + `","Effect":"Allow","Resource":"` + resource + `"}]}`
}

func TestReferencesToNewPolicies(t *testing.T) {
	const attachment, a, b = "aws_iam_role_policy_attachment.x", "a", "b"
	attach := func(address string, references ...string) Entry {
		return Create(address, Object{"role": "controller", "policy_arn": Unknown}).From("policy_arn", references...)
	}
	each := func(key string, references ...string) Entry {
		return attach(attachment+key, "each.value").With("for_each_expression", Refs(references...))
	}
	policy := func(address, name string) Entry { return Create(address, Object{"name": name, "arn": Unknown}) }
	policyA, policyB := policy("aws_iam_policy.a", "a"), policy("aws_iam_policy.b", "b")
	const modules = `"configuration": {"root_module": {"module_calls": {
		"maker": {"module": {"outputs": {
			"arn": {"expression": {"references": ["aws_iam_policy.p.arn", "aws_iam_policy.p"]}},
			"other": {"expression": {"references": ["aws_s3_bucket.b.arn", "aws_s3_bucket.b"]}}}}},
		"outer": {
			"expressions": {"given": {"references": ["module.maker.arn", "module.maker"]}},
			"module": {"module_calls": {"inner": {"expressions": {"arn": {"references": ["var.given"]}}}}}},
		"loop": {
			"expressions": {"in": {"references": ["module.loop.out", "module.loop"]}},
			"module": {"outputs": {"out": {"expression": {"references": ["var.in"]}}}}}}}}`

	tests := []struct {
		name    string
		entries []Entry
		// want is nil if the plan does not show which policies are attached.
		want []string
	}{
		{"direct", []Entry{policyA, policyB, attach(attachment, "aws_iam_policy.b.arn")}, []string{b}},
		{"a branch that has no instance", []Entry{policyA, attach(attachment, "var.on", "aws_iam_policy.off[0].arn", "aws_iam_policy.a.arn")}, []string{a}},
		{"count.index", []Entry{
			policy("aws_iam_policy.p[0]", "a"), policy("aws_iam_policy.p[1]", "b"), attach(attachment+"[1]", "aws_iam_policy.p", "count.index"),
		}, []string{b}},
		{"a written key", []Entry{
			policy(`aws_iam_policy.p["x.1"]`, "a"), policy(`aws_iam_policy.p["x]"]`, "b"), attach(attachment, `aws_iam_policy.p["x]"].arn`),
		}, []string{b}},
		{"for_each over the policies", []Entry{
			policy(`aws_iam_policy.p["x"]`, "a"), policy(`aws_iam_policy.p["y"]`, "b"), each(`["y"]`, "aws_iam_policy.p"),
		}, []string{b}},
		{"for_each over a map", []Entry{
			policyA, policyB, each(`["x"]`, "aws_iam_policy.a.arn", "aws_iam_policy.b.arn"), each(`["y"]`, "aws_iam_policy.a.arn", "aws_iam_policy.b.arn"),
		}, []string{a, b}},
		{"outputs and variables", []Entry{
			policy("module.maker.aws_iam_policy.p", "a"), Create("module.maker.aws_s3_bucket.b", Object{}),
			attach("module.outer.module.inner[0]."+attachment, "var.arn"),
		}, []string{a}},
		{"a module's instance", []Entry{
			policy(`module.maker["x"].aws_iam_policy.p`, "a"), policy(`module.maker["y"].aws_iam_policy.p`, "b"),
			Create(`module.maker["y"].aws_s3_bucket.b`, Object{}), attach(attachment+`["y"]`, "module.maker", "each.key"),
		}, []string{b}},

		{"two candidates", []Entry{policyA, policyB, attach(attachment, "var.on", "aws_iam_policy.a.arn", "aws_iam_policy.b.arn")}, nil},
		{"a look-up that is put off", []Entry{
			policyA, Create("data.aws_iam_policy.d", Object{}).WithActions("read"), attach(attachment, "aws_iam_policy.a.arn", "data.aws_iam_policy.d.arn"),
		}, nil},
		{"more instances than values", []Entry{
			policyA, each(`["x"]`, "aws_iam_policy.a.arn", "local.more"), each(`["y"]`, "aws_iam_policy.a.arn", "local.more"),
		}, nil},
		{"a local", []Entry{policyA, attach(attachment, "local.arn")}, nil},
		{"a cycle", []Entry{policyA, attach(attachment, "module.loop.out")}, nil},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			plan := mustParse(t, modules, tt.entries...)
			var got []string
			for _, r := range plan.Resources {
				if r.Type != tfplan.Attachment {
					continue
				}
				if policy := plan.Referent(r, "policy_arn", tfplan.Policy); policy != nil {
					got = append(got, policy.Name())
				}
			}
			if !slices.Equal(got, tt.want) {
				t.Errorf("attached %q, want %q", got, tt.want)
			}
		})
	}
}

func TestDeferredDocuments(t *testing.T) {
	const doc = "data.aws_iam_policy_document.d"
	read := func(address string, after Object) Entry {
		return Create(address, Merge(after, Object{"json": Unknown})).WithActions("read")
	}
	passRole := func(resources ...any) Object {
		return Object{"statement": []any{Object{"actions": []any{"iam:PassRole"}, "resources": resources}}}
	}
	resourcesFrom := func(e Entry, references ...string) Entry {
		return e.With("expressions", Object{"statement": []any{Object{"resources": Refs(references...)}}})
	}
	uses := func(references ...string) Entry {
		return Update("aws_iam_policy.p", Object{"policy": "old"}, Object{"policy": Unknown}).From("policy", references...)
	}
	role := Create("aws_iam_role.r", Object{"name": Unknown, "arn": Unknown, "name_prefix": "k-"})
	roleName := "k-" + (&tfplan.Resource{Address: role.Address}).Name()
	queue := func(name string) Entry { return Create("aws_sqs_queue."+name, Object{"name": name, "arn": Unknown}) }
	readQueue := read(doc, Object{"statement": []any{Object{"actions": []any{"sqs:*"}, "resources": []any{Unknown}}}})
	twoCandidates := read(doc, Object{"source_policy_documents": []any{Unknown}}).From("source_policy_documents", "var.on", doc+"1.json", doc+"2.json")

	tests := []struct {
		name    string
		entries []Entry
		want    string
	}{
		{"a new role's ARN", []Entry{role, resourcesFrom(read(doc, passRole(Unknown)), "aws_iam_role.r.arn"), uses(doc + ".json")},
			allow("iam:PassRole", iamPrefix+"role/"+roleName)},
		{"every element", []Entry{uses(doc + ".json"), read(doc, Object{"statement": []any{Object{
			"sid": "S", "effect": "Deny", "not_actions": []any{"a:b"}, "not_resources": []any{"&{aws:userid}"},
			"principals":     []any{Object{"type": "*", "identifiers": []any{"*"}}},
			"not_principals": []any{Object{"type": "AWS", "identifiers": []any{"x"}}},
			"condition": []any{
				Object{"test": "Bool", "variable": "k", "values": []any{"1"}}, Object{"test": "Bool", "variable": "k", "values": []any{""}},
			},
		}}})}, `{"Version":"2012-10-17","Statement":[{"Condition":{"Bool":{"k":["1",""]}},"Effect":"Deny","NotAction":"a:b",` +
			`"NotPrincipal":{"AWS":"x"},"NotResource":"${aws:userid}","Principal":"*","Sid":"S"}]}`},
		{"sources and overrides", []Entry{uses(doc + ".json"), read(doc, Object{
			"source_policy_documents":   []any{`{"Statement":[{"Sid":"A","Action":"old"},{"Action":"kept"}]}`},
			"override_policy_documents": []any{`{"Statement":[{"Sid":"A","Action":"new"}]}`},
		})}, `{"Version":"2012-10-17","Statement":[{"Action":"new","Sid":"A"},{"Action":"kept"}]}`},
		{"a statement after a dynamic one", []Entry{role, uses(doc + ".json"), read(doc, Object{"statement": []any{
			Object{"sid": "Dynamic"}, Object{"sid": "Pass", "resources": []any{Unknown}},
		}}).With("expressions", Object{"statement": []any{Object{"sid": Object{"constant_value": "Pass"}, "resources": Refs("aws_iam_role.r.arn")}}})},
			`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Sid":"Dynamic"},` +
				`{"Effect":"Allow","Resource":"` + iamPrefix + "role/" + roleName + `","Sid":"Pass"}]}`},
		{"the only deferred source", []Entry{read(doc+"1", passRole("*")), twoCandidates, uses(doc + ".json")}, allow("iam:PassRole", "*")},

		{"either of two sources", []Entry{read(doc+"1", passRole("*")), read(doc+"2", passRole("x")), twoCandidates, uses(doc + ".json")}, ""},
		{"a document joined with a local", []Entry{read(doc, passRole("*")), uses(doc+".json", "local.more")}, ""},
		{"a string built from a name", []Entry{role, resourcesFrom(read(doc, passRole(Unknown)), "aws_iam_role.r.name"), uses(doc + ".json")},
			allow("iam:PassRole", tfplan.UnknownValue)},
		{"more unknowns than references", []Entry{role, resourcesFrom(read(doc, passRole(Unknown, Unknown)), "aws_iam_role.r.arn"), uses(doc + ".json")},
			allow("iam:PassRole", tfplan.UnknownValue)},
		{"the only new queue, in a dynamic block", []Entry{queue("a"), readQueue, uses(doc + ".json")}, allow("sqs:*", iamPrefix+"role/a")},
		{"either of two new queues", []Entry{queue("a"), queue("b"), readQueue, uses(doc + ".json")}, allow("sqs:*", tfplan.UnknownValue)},
		{"a new queue, or one that is looked up", []Entry{queue("a"), read("data.aws_sqs_queue.old", nil), readQueue, uses(doc + ".json")},
			allow("sqs:*", tfplan.UnknownValue)},
		{"an unknown action", []Entry{read(doc, Object{"statement": []any{Object{"actions": []any{Unknown}}}}), uses(doc + ".json")}, ""},
		{"a sensitive statement", []Entry{read(doc, passRole("hunter2")).WithSensitive("statement"), uses(doc + ".json")}, ""},
		{"jsonencode", []Entry{role, uses("aws_iam_role.r.arn")}, ""},
		{"its own source", []Entry{read(doc, Object{"source_policy_documents": []any{Unknown}}).From("source_policy_documents", doc+".json"), uses(doc + ".json")}, ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			plan := mustParse(t, "", tt.entries...)
			policy, _ := lists.Find(plan.Resources, func(r *tfplan.Resource) bool { return r.Type == tfplan.Policy })
			renderer := plan.NewRenderer(func(r *tfplan.Resource) string { return iamPrefix + "role/" + r.Name() })
			if got := renderer.Render(policy, "policy"); got != tt.want {
				t.Errorf("rendered %s, want %s", got, tt.want)
			}
		})
	}
}
