package tfplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// UnknownValue stands in a rendered document for a resource or a condition's value that
// is known only after apply. It is a policy variable whose value no evaluator knows, so
// only the statement that holds it is left undecided.
const UnknownValue = "${aws:KnownAfterApply}"

const versionWithVariables = "2012-10-17"

// Renderer writes the JSON of the aws_iam_policy_document data sources that
// Terraform reads only during apply. It is not safe for concurrent use.
type Renderer struct {
	plan     *Plan
	arn      func(*Resource) string
	rendered map[*Resource]string
}

// NewRenderer returns a Renderer for p. arnOf returns the ARN that a resource
// has after apply, or "" if that is unknown.
func (p *Plan) NewRenderer(arnOf func(*Resource) string) *Renderer {
	return &Renderer{plan: p, arn: arnOf, rendered: map[*Resource]string{}}
}

// Render returns the document that r's unknown attribute will hold, or "" if
// the plan does not show it.
func (d *Renderer) Render(r *Resource, attribute string) string {
	t := d.plan.Trace(r, attribute, PolicyDocument)
	if t.computed {
		// Whatever else the expression uses may well be added to the document.
		return ""
	}
	return d.renderSource(t)
}

// eksModule passes each of its documents on unchanged, in every release.
const eksModule = "terraform-aws-modules/eks/aws"

// MayAlterDocument reports whether a function could stand between r's attribute and the
// document that Render found. The plans of doc.json and replace(doc.json, "a", "b") are the same.
func (p *Plan) MayAlterDocument(r *Resource, attribute string) bool {
	parent, instance := splitModule(r.Module)
	source := p.config.module(parent).Calls[instance.Name].Source
	isOwn := func(s Source) bool { return s.Module == r.Module }
	return !strings.HasPrefix(source, eksModule) || !slices.ContainsFunc(p.Trace(r, attribute, PolicyDocument).Sources, isOwn)
}

// renderSource renders the one aws_iam_policy_document that t found, if it did.
func (d *Renderer) renderSource(t *Trace) string {
	sources, single := t.Exactly(1)
	if !single || t.throughEach {
		return ""
	}
	data := sources[0].Resource
	text, seen := d.rendered[data]
	if !seen {
		d.rendered[data] = "" // ends a cycle
		text = d.render(data)
		d.rendered[data] = text
	}
	return text
}

// render does what an aws_iam_policy_document will do during apply. Terraform
// puts off reading one as soon as anything that it depends on changes, though
// its statements are then in the plan, complete but for the ARNs of new things.
func (d *Renderer) render(r *Resource) string {
	legacy := !r.After.Get("source_json").Equal(Value{}) || !r.After.Get("override_json").Equal(Value{})
	statements := r.After.Get("statement")
	if legacy || r.After.HasSensitive() || statements.Unknown || r.After.Get("version").Unknown {
		return ""
	}

	merged, ok := d.mergeDocuments(nil, r, "source_policy_documents")
	if !ok {
		return ""
	}
	configs := pairBlocks(statements.Items, r.config.Expressions["statement"].blocks)
	for i, block := range statements.Items {
		s, ok := d.renderStatement(r, block, configs[i])
		if !ok {
			return ""
		}
		merged = override(merged, s)
	}
	if merged, ok = d.mergeDocuments(merged, r, "override_policy_documents"); !ok {
		return ""
	}
	version := cmp.Or(r.After.TextOf("version"), versionWithVariables)
	text, err := json.Marshal(policyDocument{version, merged}, json.Deterministic(true))
	if err != nil || (version != versionWithVariables && strings.Contains(string(text), UnknownValue)) {
		return ""
	}
	return string(text)
}

// pairBlocks returns the configuration of each statement. Dynamic blocks are not
// in it and put the rest out of step, so then only a Sid tells.
func pairBlocks(statements []Value, configs []map[string]expression) []map[string]expression {
	if len(configs) == len(statements) {
		return configs
	}
	paired := make([]map[string]expression, len(statements))
	for i, s := range statements {
		for _, config := range configs {
			if sid := s.TextOf("sid"); sid != "" && sid == config["sid"].constant {
				paired[i] = config
			}
		}
	}
	return paired
}

type policyDocument struct {
	Version   string
	Statement []statement
}

// statement is built field by field, or taken as it is from another document.
type statement map[string]any

// values is written as the provider writes it, one value without brackets, so that
// the document has the size that IAM will count.
type values []string

func (v values) MarshalJSON() ([]byte, error) {
	if len(v) == 1 {
		return json.Marshal(v[0])
	}
	return json.Marshal([]string(v))
}

// override adds s to statements, in place of any with the same Sid.
func override(statements []statement, s statement) []statement {
	if sid, _ := s["Sid"].(string); sid != "" {
		if i := slices.IndexFunc(statements, func(other statement) bool { return other["Sid"] == sid }); i >= 0 {
			statements[i] = s
			return statements
		}
	}
	return append(statements, s)
}

func (d *Renderer) mergeDocuments(statements []statement, r *Resource, attribute string) ([]statement, bool) {
	list := r.After.Get(attribute)
	if list.Unknown || list.CountUnknown() > 1 {
		return nil, false
	}
	for _, item := range list.Items {
		text := item.Text
		if item.Unknown {
			if text = d.renderSource(d.plan.Trace(r, attribute, PolicyDocument)); text == "" {
				return nil, false
			}
		}
		var document policyDocument
		if text != "" && json.Unmarshal([]byte(text), &document) != nil {
			return nil, false
		}
		for _, s := range document.Statement {
			statements = override(statements, s)
		}
	}
	return statements, true
}

func (d *Renderer) renderStatement(r *Resource, block Value, config map[string]expression) (statement, bool) {
	known := true
	text := func(v Value) string {
		known = known && !v.Unknown
		return v.Text
	}
	blocks := func(name string) []Value {
		known = known && !block.Get(name).Unknown
		return block.Get(name).Items
	}
	// list renders an element, which may or may not be one that takes policy variables.
	list := func(v Value, e expression, takesVariables bool) values {
		texts := d.renderList(r, v, e)
		known = known && (takesVariables || !slices.Contains(texts, UnknownValue))
		return texts
	}

	s := statement{"Effect": cmp.Or(text(block.Get("effect")), "Allow")}
	if sid := text(block.Get("sid")); sid != "" {
		s["Sid"] = sid
	}
	for name, element := range map[string]string{
		"actions": "Action", "not_actions": "NotAction", "resources": "Resource", "not_resources": "NotResource",
	} {
		if texts := list(block.Get(name), config[name], strings.HasSuffix(element, "Resource")); len(texts) > 0 {
			s[element] = texts
		}
	}
	if queue := d.impliedQueue(r, block, config["resources"]); queue != "" {
		s["Resource"] = values(append(block.Get("resources").Texts(), queue))
	}
	for name, element := range map[string]string{"principals": "Principal", "not_principals": "NotPrincipal"} {
		principals := map[string]values{}
		for _, p := range blocks(name) {
			kind := text(p.Get("type"))
			principals[kind] = append(principals[kind], list(p.Get("identifiers"), config[name].across("identifiers"), false)...)
		}
		if principals["*"] != nil {
			s[element] = "*"
		} else if len(principals) > 0 {
			s[element] = principals
		}
	}
	conditions := map[string]map[string]values{}
	for _, c := range blocks("condition") {
		operator, key := text(c.Get("test")), text(c.Get("variable"))
		if conditions[operator] == nil {
			conditions[operator] = map[string]values{}
		}
		takesVariables := strings.Contains(operator, "String") || strings.Contains(operator, "Arn")
		conditions[operator][key] = append(conditions[operator][key], list(c.Get("values"), config["condition"].across("values"), takesVariables)...)
		s["Condition"] = conditions
	}
	return s, known
}

// renderList fills the unknown items of a list with the ARNs that e refers to, or else
// with UnknownValue.
func (d *Renderer) renderList(r *Resource, list Value, e expression) values {
	var texts values
	for _, item := range list.Items {
		if !item.Unknown {
			// The data source's way to write a policy variable.
			texts = append(texts, strings.ReplaceAll(item.Text, "&{", "${"))
		}
	}
	if !list.HasUnknown() {
		return texts
	}
	sources, ok := d.plan.traceExpression(r, e, "").Exactly(list.CountUnknown())
	if list.Unknown || !ok {
		return append(texts, UnknownValue)
	}
	for _, s := range sources {
		if arn := d.arn(s.Resource); s.Attribute == "arn" && arn != "" {
			texts = append(texts, arn)
		} else {
			texts = append(texts, UnknownValue)
		}
	}
	return texts
}

// impliedQueue returns the ARN that a statement about SQS has as its one unknown resource,
// where a dynamic block or a local hides the reference. An unknown ARN is that of something
// new or looked up late, so there must be one new queue in reach and no such look-up.
func (d *Renderer) impliedQueue(r *Resource, block Value, resources expression) string {
	actions := block.Get("actions").Texts()
	onlySQS := len(actions) > 0 && !slices.ContainsFunc(actions, func(action string) bool { return !strings.HasPrefix(action, "sqs:") })
	if !onlySQS || block.Get("resources").CountUnknown() != 1 || d.plan.LooksUpLate() || len(d.plan.traceExpression(r, resources, "").Sources) > 0 {
		return ""
	}
	queues := lists.Filter(d.plan.Resources, func(q *Resource) bool { return q.Type == Queue && q.Creates })
	queues = lists.Prefer(queues, func(q *Resource) bool { return r.Module != "" && q.Module == r.Module })
	if len(queues) != 1 {
		return ""
	}
	return d.arn(queues[0])
}
