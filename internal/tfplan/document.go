package tfplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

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
	if t.mixed {
		// Whatever else the expression uses may well be added to the document.
		return ""
	}
	return d.renderSource(t)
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
	text, err := json.Marshal(policyDocument{cmp.Or(r.After.TextOf("version"), "2012-10-17"), merged}, json.Deterministic(true))
	if err != nil {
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
	list := func(v Value, e expression) []string {
		texts, ok := d.renderList(r, v, e)
		known = known && ok
		return texts
	}

	s := statement{"Effect": cmp.Or(text(block.Get("effect")), "Allow")}
	if sid := text(block.Get("sid")); sid != "" {
		s["Sid"] = sid
	}
	for name, element := range map[string]string{
		"actions": "Action", "not_actions": "NotAction", "resources": "Resource", "not_resources": "NotResource",
	} {
		if texts := list(block.Get(name), config[name]); len(texts) > 0 {
			s[element] = texts
		}
	}
	for name, element := range map[string]string{"principals": "Principal", "not_principals": "NotPrincipal"} {
		principals := map[string][]string{}
		for _, p := range blocks(name) {
			kind := text(p.Get("type"))
			principals[kind] = append(principals[kind], list(p.Get("identifiers"), config[name].across("identifiers"))...)
		}
		if principals["*"] != nil {
			s[element] = "*"
		} else if len(principals) > 0 {
			s[element] = principals
		}
	}
	conditions := map[string]map[string][]string{}
	for _, c := range blocks("condition") {
		operator, key := text(c.Get("test")), text(c.Get("variable"))
		if conditions[operator] == nil {
			conditions[operator] = map[string][]string{}
		}
		conditions[operator][key] = append(conditions[operator][key], list(c.Get("values"), config["condition"].across("values"))...)
		s["Condition"] = conditions
	}
	return s, known
}

// renderList fills the unknown items of a list with the ARNs that e refers to.
func (d *Renderer) renderList(r *Resource, list Value, e expression) ([]string, bool) {
	var texts []string
	for _, item := range list.Items {
		if !item.Unknown {
			// The data source's way to write a policy variable.
			texts = append(texts, strings.ReplaceAll(item.Text, "&{", "${"))
		}
	}
	if !list.HasUnknown() {
		return texts, true
	}
	sources, ok := d.plan.traceExpression(r, e, "").Exactly(list.CountUnknown())
	if list.Unknown || !ok {
		return nil, false
	}
	for _, s := range sources {
		arn := d.arn(s.Resource)
		if s.Attribute != "arn" || arn == "" {
			return nil, false
		}
		texts = append(texts, arn)
	}
	return texts, true
}
