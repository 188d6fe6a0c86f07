package access

import (
	"fmt"
	"sync"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Parser parses each policy document once, however many roles and accounts share
// it. The zero Parser is ready, and safe for concurrent use.
type Parser struct{ parsed sync.Map }

// Parse returns nil for a document that is unread or cannot be parsed.
func (p *Parser) Parse(kind iam.LayerKind, document string) (*iam.Policy, error) {
	if document == "" {
		return nil, nil //nolint:nilnil // unread is no fault of the document
	}
	type key struct {
		document string
		kind     iam.LayerKind
	}
	k := key{document, kind}
	entry, ok := p.parsed.Load(k)
	if !ok {
		entry, _ = p.parsed.LoadOrStore(k, sync.OnceValues(func() (*iam.Policy, error) { return kind.Parse([]byte(document)) }))
	}
	return entry.(func() (*iam.Policy, error))()
}

// Layer parses a layer. A policy that cannot be parsed counts as unread.
func (p *Parser) Layer(layer Layer) iam.Layer {
	parsed := iam.Layer{Kind: layer.Kind, Target: layer.Target, Context: layer.Context}
	for _, policy := range layer.Policies {
		document, _ := p.Parse(layer.Kind, policy.Document)
		parsed.Policies = append(parsed.Policies, iam.NamedPolicy{Name: policy.Name, Policy: document})
	}
	return parsed
}

// Path parses the layers that a request meets, each followed by its RCPs.
func (p *Parser) Path(layers ...Layer) []iam.Layer { return lists.Map(withRCPs(layers), p.Layer) }

func withRCPs(layers []Layer) []Layer {
	var all []Layer
	for _, layer := range layers {
		all = append(all, layer)
		for _, level := range layer.RCPs {
			all = append(all, Layer{Kind: iam.RCP, Target: level.Target, Policies: level.Policies})
		}
	}
	return all
}

// Errors returns an error for each policy that cannot be parsed. owner is the
// role or resource that the layers belong to.
func (p *Parser) Errors(owner string, layers ...Layer) []error {
	var errs []error
	for _, layer := range withRCPs(layers) {
		for _, policy := range layer.Policies {
			if _, err := p.Parse(layer.Kind, policy.Document); err != nil {
				errs = append(errs, fmt.Errorf("%s of %s: %w", policy.Name, owner, err))
			}
		}
	}
	return errs
}

// ParsedPrincipal is a caller that is ready to have its requests decided.
type ParsedPrincipal struct {
	*iam.Principal
	scpsUnread bool
}

// Session parses a role's session.
func (p *Parser) Session(session Session) *ParsedPrincipal {
	return &ParsedPrincipal{scpsUnread: session.SCPsUnread, Principal: &iam.Principal{
		Caller:      iam.Role(session.ARN),
		Tags:        session.Tags,
		TagsUnread:  session.TagsUnread,
		UnknownTags: session.UnknownTags,
		Context:     session.Context,
		OnInstance:  session.OnInstance,
		Layers:      lists.Map(session.Layers, p.Layer),
		Endpoints: lists.Map(session.Endpoints, func(e Endpoint) iam.Endpoint {
			return iam.Endpoint{Layer: p.Layer(e.Layer), Service: e.Service, Region: e.Region}
		}),
	}}
}

// FromCaller returns a principal of which only the identity is known. If it is a
// role, its tags are unknown and its own policies are not consulted.
func FromCaller(caller iam.Caller) *ParsedPrincipal {
	return &ParsedPrincipal{Principal: &iam.Principal{Caller: caller, TagsUnread: caller.Type == iam.AWSCaller}}
}
