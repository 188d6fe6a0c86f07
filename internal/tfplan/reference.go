package tfplan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// Source is an attribute whose value is known only after apply. The attribute
// is empty where a reference is to the whole resource.
type Source struct {
	*Resource
	Attribute string
}

// scope is where an expression is evaluated: in a block of a module instance.
type scope struct {
	module string
	// key is that of the block's instance, and forEach what it came from.
	key     string
	forEach expression
}

// Trace finds why an expression is unknown. A plan shows only what an
// expression refers to, but an unknown value must come from an unknown one: if
// there is just one of those, and it is of the right type, it is the value.
type Trace struct {
	plan *Plan
	// kind, if set, is the type of resource that is looked for.
	wantedType string
	Sources    []Source
	// throughEach says that sources may be those of all the block's instances.
	throughEach bool
	// computed says that the expression is more than a reference: it also uses something
	// that is not a source, or uses a source twice.
	computed bool
	seen     map[[3]string]bool
}

// Trace finds the sources of r's unknown attribute. An empty wantedType means any.
func (p *Plan) Trace(r *Resource, attribute, wantedType string) *Trace {
	return p.traceExpression(r, r.config.Expressions[attribute], wantedType)
}

// TraceInBlock is Trace for an attribute of r's nested blocks of one name.
func (p *Plan) TraceInBlock(r *Resource, block, attribute, wantedType string) *Trace {
	return p.traceExpression(r, r.config.Expressions[block].across(attribute), wantedType)
}

func (p *Plan) traceExpression(r *Resource, e expression, wantedType string) *Trace {
	t := &Trace{plan: p, wantedType: wantedType, seen: map[[3]string]bool{}}
	t.follow(scope{r.Module, r.key, r.config.ForEach}, e, "")
	return t
}

// follow visits what e refers to. If key is set, it is what each.value selects.
func (t *Trace) follow(in scope, e expression, key string) {
	if slices.Contains(e.references, "each.key") || slices.Contains(e.references, "count.index") {
		key = in.key
	}
	for _, reference := range longest(e.references) {
		visit := [3]string{in.module, reference, key}
		steps := SplitSteps(reference)
		t.computed = t.computed || t.seen[visit]
		if t.seen[visit] || len(steps) < 2 {
			continue
		}
		t.seen[visit] = true

		switch steps[0].Name {
		case "var":
			t.followVariable(in.module, steps[1].Name, key)
		case "module":
			t.followModule(in.module, steps[1:], key)
		case "each":
			if steps[1].Name == "value" {
				t.throughEach = true
				t.follow(scope{module: in.module}, in.forEach, in.key)
			}
		case "count":
		case "data":
			t.followResource(in.module, steps, 3, key)
		default:
			// Locals come here too: they are not in the plan, and match nothing.
			t.followResource(in.module, steps, 2, key)
		}
	}
}

// longest drops the references that a plan adds for each prefix of another.
func longest(references []string) []string {
	prefixes := map[string]bool{}
	for _, reference := range references {
		for i, c := range reference {
			if c == '.' || c == '[' {
				prefixes[reference[:i]] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(references), func(r string) bool { return prefixes[r] })
}

func (t *Trace) followVariable(module, name, key string) {
	parent, instance := splitModule(module)
	call := t.plan.config.module(parent).Calls[instance.Name]
	argument := call.Expressions[name]
	t.computed = t.computed || len(argument.references) == 0
	t.follow(scope{parent, instance.Key, call.ForEach}, argument, key)
}

func (t *Trace) followModule(parent string, steps []Step, key string) {
	call := joinAddress(parent, "module."+steps[0].Name)
	instances := t.plan.modules[call]
	switch {
	case steps[0].Key != "" || len(instances) == 0:
		// A module without resources may still pass a value through.
		instances = []string{call + steps[0].Key}
	case key != "" && slices.Contains(instances, call+key):
		instances, key = []string{call + key}, ""
	}

	outputs := t.plan.config.module(call).Outputs
	for _, instance := range instances {
		if len(steps) > 1 {
			t.follow(scope{module: instance}, outputs[steps[1].Name].Expression, key)
			continue
		}
		// The plan drops the output's name after a computed key, as in
		// module.a[each.key].arn. Any output of the right type may be meant.
		found := len(t.Sources)
		for _, name := range lists.Keys(outputs) {
			t.follow(scope{module: instance}, outputs[name].Expression, key)
		}
		fitting := slices.DeleteFunc(t.Sources[found:], func(s Source) bool { return t.wantedType != "" && s.Type != t.wantedType })
		t.Sources = t.Sources[:found+len(fitting)]
	}
}

// followResource takes the first n steps as the address of a resource block.
func (t *Trace) followResource(module string, steps []Step, n int, key string) {
	if len(steps) < n {
		return
	}
	var attribute string
	if len(steps) > n {
		attribute = steps[n].Name
	}
	written := steps[n-1].Key
	instances := t.plan.instances[joinAddress(module, strings.TrimSuffix(JoinSteps(steps[:n]), written))]
	if written != "" {
		key = written
	}
	if i := slices.IndexFunc(instances, func(r *Resource) bool { return r.key == key }); i >= 0 {
		instances = instances[i : i+1]
	} else if written != "" {
		instances = nil
	}

	t.computed = t.computed || len(instances) == 0
	for _, r := range instances {
		switch {
		case !r.mayBeUnknown(attribute):
			t.computed = true
		case !slices.ContainsFunc(t.Sources, func(s Source) bool { return s.Resource == r }):
			t.Sources = append(t.Sources, Source{r, attribute})
		}
	}
}

func (r *Resource) mayBeUnknown(attribute string) bool {
	if v, kept := r.After.Fields[attribute]; kept {
		return v.HasUnknown()
	}
	return r.Creates || (r.Updates && keptAttributes[r.Type] == nil)
}

// Exactly returns the sources if there are n, all of the type looked for.
func (t *Trace) Exactly(n int) ([]Source, bool) {
	foreign := slices.ContainsFunc(t.Sources, func(s Source) bool { return t.wantedType != "" && s.Type != t.wantedType })
	return t.Sources, len(t.Sources) == n && !foreign
}

// Referent returns the resource of the given type that r's unknown attribute
// names, or nil if the plan does not show which.
func (p *Plan) Referent(r *Resource, attribute, wantedType string) *Resource {
	t := p.Trace(r, attribute, wantedType)
	sources, single := t.Exactly(1)
	if single && (!t.throughEach || sources[0].key == r.key || strings.HasSuffix(sources[0].Module, r.key)) {
		return sources[0].Resource
	}
	if !t.throughEach {
		return nil
	}

	// With for_each over a map of unknown values, the plan does not show which
	// value has which key. That does not matter when the instances differ in
	// nothing else and there is a value for each of them.
	var siblings []*Resource
	for _, sibling := range p.instances[joinAddress(r.Module, r.block)] {
		if sibling.After.Get(attribute).Unknown {
			siblings = append(siblings, sibling)
		}
	}
	sources, paired := t.Exactly(len(siblings))
	if !paired || (len(siblings) > 1 && !p.attachToOneRole(siblings)) {
		return nil
	}
	return sources[slices.Index(siblings, r)].Resource
}

func (p *Plan) attachToOneRole(attachments []*Resource) bool {
	first := attachments[0]
	perInstance := slices.ContainsFunc(first.config.Expressions["role"].references, func(reference string) bool {
		return strings.HasPrefix(reference, "each.")
	})
	return first.Type == Attachment && (!perInstance || !slices.ContainsFunc(attachments, func(r *Resource) bool {
		return !r.After.Get("role").Equal(first.After.Get("role"))
	}))
}

// LooksUpLate reports whether a value that is known only after apply may be the name or
// ARN of something that exists already. If not, such a value is always a new resource's.
func (p *Plan) LooksUpLate() bool { return p.looksUpLate }

var (
	// lookupTypes can give any string.
	lookupTypes = regexp.MustCompile(`^(data\..*|terraform_data|null_resource|aws_cloudformation_stack|aws_lambda_invocation)$`)
	// namelessTypes are those among them that never name a role or a queue.
	namelessTypes = regexp.MustCompile(`^data\.(tls_certificate|cloudinit_config|aws_(iam_policy_document|caller_identity|partition|region|` +
		`service_principal|availability_zones|ami|eks_addon_version|eks_cluster_auth))$`)
)

func (r *Resource) isLateLookup() bool {
	return (r.Creates || r.Updates) && lookupTypes.MatchString(r.Type) && !namelessTypes.MatchString(r.Type)
}
