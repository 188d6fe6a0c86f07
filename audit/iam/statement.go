package iam

import (
	"cmp"
	"slices"
	"strings"
)

// applies says whether a statement that covers the action applies to the request.
func (e *evaluation) applies(s *statement) truth {
	if s.excludes(e.principal.Caller) {
		return no
	}
	t := e.resourceApplies(s)
	for _, c := range s.conditions {
		if t == no {
			break
		}
		t = min(t, e.conditionHolds(s, c))
	}
	return t
}

func (e *evaluation) conditionHolds(s *statement, c *condition) truth {
	t := c.evaluate(e, e.lookup(&c.key))
	if t == maybe && e.someResource && c.dependsOnCallerChoice(e) {
		// The caller picks a resource that meets the Allow and escapes the Deny.
		return truthOf(!s.deny)
	}
	return t
}

func (e *evaluation) resourceApplies(s *statement) truth {
	switch {
	case e.someResource && s.deny:
		return e.coversEveryResource(s)
	case e.Resource == "" || len(s.resources) == 0:
		return yes
	}
	return e.listsResource(s, e.Resource).negatedIf(s.notResource)
}

func (e *evaluation) listsResource(s *statement, arn string) truth {
	listed := no
	for i := 0; i < len(s.resources) && listed != yes; i++ {
		listed = max(listed, e.matchesResource(&s.resources[i], arn))
	}
	return listed
}

func (e *evaluation) matchesResource(t *policyString, arn string) truth {
	pattern, resolved := t.expand(e)
	if len(t.variables) > 0 && strings.Count(t.text, ":") < resourceField {
		// AWS documents variables only in the last field.
		resolved = min(resolved, maybe)
	}
	return min(resolved, matchResource(pattern, arn))
}

// coversEveryResource tries the statement on a resource of each type that the
// action takes, in the role's account and named so that only a wildcard matches.
func (e *evaluation) coversEveryResource(s *statement) truth {
	const impossibleName = "\x00"
	if s.notResource {
		return no
	}
	arn := ARN{Partition: e.role.Partition, Service: e.action.service, Account: e.role.Account}
	if arn.Service != "iam" {
		arn.Region = cmp.Or(e.Region, impossibleName)
	}
	types := catalogue[e.action.name]
	covered := len(types) > 0
	for resourceType := range types {
		arn.Resource = strings.TrimPrefix(resourceType+"/"+impossibleName, "/")
		// Of the actions without a type only a queue's have an ARN; the rest need "*".
		covered = covered && (resourceType != "" || arn.Service == "sqs") && e.listsResource(s, arn.String()) == yes
	}
	return truthOf(covered || e.listsResource(s, "*") == yes)
}

// tests returns every comparison that the statement makes, in the order of Reason.Tests.
func (e *evaluation) tests(s *statement) []Test {
	tests := make([]Test, 0, len(s.conditions)+1)
	if s.namesPrincipals {
		tests = append(tests, e.callerTest(s))
	}
	if len(s.resources) > 0 {
		tests = append(tests, e.resourceTest(s))
	}
	return e.appendConditionTests(tests, s)
}

func (e *evaluation) appendConditionTests(tests []Test, s *statement) []Test {
	for _, c := range s.conditions {
		tests = append(tests, Test{
			Operator: c.name, Key: c.key.name, Wanted: e.show(c.values),
			Found:   append([]string{}, e.lookup(&c.key).values...),
			Outcome: e.conditionHolds(s, c).outcome(),
		})
	}
	return tests
}

func (e *evaluation) callerTest(s *statement) Test {
	wanted := make([]string, len(s.callers))
	for i, caller := range s.callers {
		wanted[i] = caller.ID
	}
	return Test{
		Operator: elementName("Principal", s.notPrincipal), Wanted: wanted, Found: []string{e.principal.ID},
		Outcome: truthOf(!s.excludes(e.principal.Caller)).outcome(),
	}
}

func (e *evaluation) resourceTest(s *statement) Test {
	test := Test{Operator: elementName("Resource", s.notResource), Found: []string{}, Outcome: e.resourceApplies(s).outcome()}
	if e.Resource != "" {
		test.Found = []string{e.Resource}
	}
	if test.Wanted = e.show(e.patternsOfType(s)); len(test.Wanted) == 0 {
		test.Wanted = e.show(s.resources)
	}
	return test
}

// patternsOfType returns the statement's patterns for the resource's type,
// whatever partition, region, account or name they are for.
func (e *evaluation) patternsOfType(s *statement) []policyString {
	service, prefix := e.resource.Service, e.resource.Type()
	if service == "" {
		service = e.action.service
	}
	if prefix != "" {
		prefix = e.resource.Resource[:len(prefix)+1]
	}
	return slices.DeleteFunc(slices.Clone(s.resources), func(t policyString) bool {
		fields, _ := splitARN(t.withVariablesAsWildcards())
		// A pattern that stops at the type, with no slash, was still meant for it.
		return !glob(fields[serviceField], service) || !mayStartWith(fields[resourceField]+"/", prefix)
	})
}

func (e *evaluation) show(policyStrings []policyString) []string {
	texts := make([]string, len(policyStrings))
	for i := range policyStrings {
		texts[i] = policyStrings[i].show(e)
	}
	return texts
}

func elementName(name string, negated bool) string {
	if negated {
		return "Not" + name
	}
	return name
}
