package iam

// truth is three-valued, and ordered so that min is "and" and max is "or".
type truth uint8

const (
	no truth = iota
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) negatedIf(negate bool) truth {
	if negate {
		return yes - t
	}
	return t
}

// eitherOf is the answer when it is not known whether a or b is the right one.
func eitherOf(a, b truth) truth {
	if a == b {
		return a
	}
	return maybe
}

func (t truth) outcome() Outcome {
	return [...]Outcome{no: Fails, maybe: Undecided, yes: Holds}[t]
}
