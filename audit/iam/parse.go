package iam

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const versionWithVariables = "2012-10-17"

var (
	versions          = []string{versionWithVariables, "2008-10-17"}
	effects           = []string{"Allow", "Deny"}
	policyElements    = []string{"Version", "Id", "Statement"}
	callerTypes       = []string{AWSCaller, ServiceCaller, FederatedCaller, "CanonicalUser"}
	statementElements = []string{
		"Sid", "Effect", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource", "Condition",
	}
)

// Parse reads an identity policy, boundary, session policy or SCP.
func Parse(document []byte) (*Policy, error) {
	return parser{}.policy(document)
}

// ParseResourcePolicy reads a trust or queue policy, whose statements name their
// callers and need no Resource.
func ParseResourcePolicy(document []byte) (*Policy, error) {
	return Resource.Parse(document)
}

// Parse reads a policy of this kind.
func (k LayerKind) Parse(document []byte) (*Policy, error) {
	if k == TagPolicy {
		return parseTagPolicy(document)
	}
	return parser{LayerTraits: k.Traits()}.policy(document)
}

type parser struct {
	LayerTraits
	hasVariables bool
}

func (p parser) policy(document []byte) (*Policy, error) {
	root, err := readDocument(document)
	if err != nil {
		return nil, err
	}
	members, err := elements(root, "the policy", "element", policyElements)
	if err != nil {
		return nil, err
	}
	if version, ok := members["Version"]; ok {
		if !slices.Contains(versions, version.text) {
			return nil, unknownName("Version", version.text, versions)
		}
		p.hasVariables = version.text == versionWithVariables
	}
	policy := &Policy{}
	statements, ok := members["Statement"]
	switch {
	case !ok && p.NamesPrincipals:
		// SQS leaves such a policy when a queue's last permission is removed.
		return policy, nil
	case !ok:
		return nil, errors.New("the policy has no Statement")
	}
	for i, n := range statements.list() {
		s := &statement{number: i + 1, sid: sidOf(n), namesPrincipals: p.NamesPrincipals}
		if err := p.statement(n, s); err != nil {
			return nil, fmt.Errorf("%s: %w", s.label(), err)
		}
		if len(s.resources) > 0 || !p.needsResource {
			policy.statements = append(policy.statements, s)
		}
	}
	return policy, nil
}

// elements returns the members of an object that may have only the valid ones.
func elements(n jsonNode, what, kind string, valid []string) (map[string]jsonNode, error) {
	members, err := n.members(what)
	if err != nil {
		return nil, err
	}
	for _, child := range n.children {
		if !slices.Contains(valid, child.name) {
			return nil, unknownName(kind, child.name, valid)
		}
	}
	return members, nil
}

// sidOf is read ahead of the rest so that every error can name it.
func sidOf(n jsonNode) string {
	for _, child := range n.children {
		if child.name == "Sid" && child.kind == '"' {
			return child.text
		}
	}
	return ""
}

func (s *statement) label() string {
	if s.sid == "" {
		return fmt.Sprintf("statement %d", s.number)
	}
	escaped := strconv.Quote(s.sid)
	return fmt.Sprintf("statement %d (%s)", s.number, escaped[1:len(escaped)-1])
}

func (p parser) statement(n jsonNode, s *statement) error {
	members, err := elements(n, "the statement", "element", statementElements)
	if err != nil {
		return err
	}
	if sid, ok := members["Sid"]; ok && sid.kind != '"' {
		return errors.New(`"Sid" must be a string`)
	}
	effect, ok := members["Effect"]
	if !ok {
		return errors.New("it has no Effect")
	}
	if !slices.Contains(effects, effect.text) {
		return unknownName("Effect", effect.text, effects)
	}
	s.deny = effect.text == "Deny"
	return cmp.Or(p.callers(members, s), p.actions(members, s), p.resources(members, s), p.conditions(members, s))
}

// either returns whichever of an element and its Not form is there, if any.
func either(members map[string]jsonNode, name string) (n jsonNode, negated bool, err error) {
	n, plain := members[name]
	not, negated := members["Not"+name]
	switch {
	case plain && negated:
		return n, false, fmt.Errorf("it has both %s and Not%[1]s", name)
	case negated:
		return not, true, nil
	}
	return n, false, nil
}

// patterns returns the strings under an element or its Not form.
func patterns(members map[string]jsonNode, name string, required bool) (texts []string, negated bool, err error) {
	n, negated, err := either(members, name)
	switch {
	case err != nil:
		return nil, false, err
	case n.name == "" && required:
		return nil, false, fmt.Errorf("it has no %s", name)
	case n.name == "":
		return nil, false, nil
	case len(n.list()) == 0:
		return nil, false, fmt.Errorf("its %s is an empty list", n.name)
	}
	texts, err = n.texts(false)
	return texts, negated, err
}

func (parser) actions(members map[string]jsonNode, s *statement) (err error) {
	s.actions, s.notAction, err = patterns(members, "Action", true)
	if err != nil {
		return err
	}
	for _, action := range s.actions {
		if action != "*" && !strings.Contains(action, ":") {
			return fmt.Errorf(`action %q names no service, as in "ec2:RunInstances"`, action)
		}
	}
	s.actionIndex = indexActions(s.actions)
	return nil
}

func (p parser) resources(members map[string]jsonNode, s *statement) error {
	texts, negated, err := patterns(members, "Resource", !p.NamesPrincipals)
	s.notResource = negated
	for _, text := range texts {
		s.resources = append(s.resources, parsePolicyString(text, true, p.hasVariables))
	}
	return err
}

func (p parser) callers(members map[string]jsonNode, s *statement) error {
	n, negated, err := either(members, "Principal")
	if err != nil || n.name == "" {
		return err
	}
	if !p.NamesPrincipals {
		return fmt.Errorf("it has a %s, which only a trust or resource policy may have", n.name)
	}
	s.notPrincipal = negated
	if n.text == "*" {
		s.callers = []Caller{anyone}
		return nil
	}
	if _, err := elements(n, n.name, "type of principal", callerTypes); err != nil {
		return err
	}
	for _, group := range n.children {
		ids, err := group.texts(true)
		if err != nil {
			return err
		}
		for _, id := range ids {
			caller := Caller{Type: group.name, ID: id}
			if caller == anyone && p.wildcardNeedsIAM {
				caller = anyIAMPrincipal
			}
			s.callers = append(s.callers, caller)
		}
	}
	return nil
}

func (p parser) conditions(members map[string]jsonNode, s *statement) error {
	block, ok := members["Condition"]
	if !ok {
		return nil
	}
	if _, err := block.members("Condition"); err != nil {
		return err
	}
	for _, group := range block.children {
		op, err := parseOperator(group.name)
		if err != nil {
			return err
		}
		if _, err := group.members(group.name); err != nil {
			return err
		}
		for _, entry := range group.children {
			texts, err := entry.texts(true)
			if err != nil {
				return err
			}
			c := &condition{operator: op, key: parseKey(entry.name)}
			for _, text := range texts {
				c.values = append(c.values, parsePolicyString(text, op.wildcards, op.variables && p.hasVariables))
			}
			s.conditions = append(s.conditions, c)
		}
	}
	slices.SortFunc(s.conditions, func(a, b *condition) int {
		return cmp.Or(cmp.Compare(a.key.lower, b.key.lower), cmp.Compare(a.name, b.name), cmp.Compare(a.key.name, b.key.name))
	})
	return nil
}
