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
	for i := range results {
		layer := &results[i]
		for j := range results {
			other := &results[j]
			bypassed := e.bypasses(other, layer)
			layer.bypassed = max(layer.bypassed, bypassed)
			if bypassed == maybe && layer.allows != yes {
				other.mayBypassAnother = true
			}
		}
	}
}

// bypasses says whether other makes an Allow in layer unnecessary.
func (e *evaluation) bypasses(other, layer *layerResult) truth {
	traits, otherTraits := layer.Kind.Traits(), other.Kind.Traits()
	switch {
	case traits.identitySuffices:
		return truthOf(otherTraits.grantsToHolder())
	case traits.bypassedBy == notMatched || !otherTraits.grantsToNamed():
		return no
	case traits.Grants && !otherTraits.identitySuffices && other.allowsNothing():
		// The other layer denies the request, and naming the role there would be the whole repair.
		return yes
	}
	bypassed := no
	if len(other.unread) > 0 {
		bypassed = maybe
	}
	for _, s := range other.statements {
		if !s.deny && s.matchPrincipal(e.principal.Caller) >= traits.bypassedBy {
			bypassed = max(bypassed, s.applies)
		}
	}
	return bypassed
}
