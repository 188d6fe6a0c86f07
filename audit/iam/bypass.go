package iam

// crossesAccounts reports whether the resource is known to be in another account
// than the calling role. A request that names no owner is taken to be within one.
func (e *evaluation) crossesAccounts() bool {
	owner := e.lookup(&resourceAccount)
	return owner.state == known && owner.values[0] != e.role.Account
}

// markBypassed finds the layers that need no Allow. Within one account, a
// resource's policy that names the role grants by itself. One that names only the
// account delegates to it, and the role's own policies must then allow as well.
func (e *evaluation) markBypassed(results []layerResult) {
	// Whether a key policy denies the request depends on the grants, so they come first.
	for _, bypasses := range []func(other, layer *layerResult) truth{e.standsIn, e.bypasses} {
		for i := range results {
			for j := range results {
				results[i].bypassed = max(results[i].bypassed, bypasses(&results[j], &results[i]))
			}
		}
	}
	for i := range results {
		if layer := &results[i]; layer.bypassed == maybe && layer.allows != yes {
			for j := range results {
				other := &results[j]
				other.mayBypassAnother = other.mayBypassAnother || max(e.standsIn(other, layer), e.bypasses(other, layer)) == maybe
			}
		}
	}
}

// standsIn says whether other, as a KMS grant does, takes the place of an Allow in layer.
func (e *evaluation) standsIn(other, layer *layerResult) truth {
	if other.Kind.Traits().standsInFor == layer.Kind {
		return e.admits(other, byAccount)
	}
	return truthOf(layer.Kind.Traits().standsIn())
}

// bypasses says whether other makes an Allow in layer unnecessary.
func (e *evaluation) bypasses(other, layer *layerResult) truth {
	traits, otherTraits := layer.Kind.Traits(), other.Kind.Traits()
	switch {
	case e.crossesAccounts() && !otherTraits.standsIn():
		return no
	case traits.identitySuffices:
		return truthOf(otherTraits.grantsToHolder())
	case traits.bypassedBy == notMatched || !otherTraits.grantsToNamed():
		return no
	case traits.Grants && !otherTraits.identitySuffices && other.allowsNothing() && other.bypassed == no:
		// The other layer denies the request, and naming the role there would be the whole repair.
		return yes
	}
	return e.admits(other, traits.bypassedBy)
}

// admits says whether one of the layer's Allows applies and matches the caller at least that directly.
func (e *evaluation) admits(layer *layerResult, match principalMatch) truth {
	admitted := no
	if len(layer.unread) > 0 {
		admitted = maybe
	}
	for _, s := range layer.statements {
		if !s.deny && s.matchPrincipal(e.principal.Caller) >= match {
			admitted = max(admitted, s.applies)
		}
	}
	return admitted
}
