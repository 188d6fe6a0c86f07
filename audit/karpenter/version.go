package karpenter

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// version is MAJOR.MINOR.PATCH in one number, so that versions compare with <.
type version int

const (
	minorStep = 1000
	majorStep = 1000 * minorStep
	lastPatch = minorStep - 1
	unbounded = math.MaxInt32
)

// Range is an inclusive span of versions. What is known of a running Karpenter
// is always a Range: "1.7" is every patch of it, and tags give only a lower bound.
type Range struct{ from, to version }

var versionPattern = regexp.MustCompile(`^v?(\d{1,3})\.(\d{1,3})(?:\.(\d{1,3})(?:[-+].*)?)?$`)

// ParseVersion reads a release such as v1.7.2, or a minor version such as 1.7.
func ParseVersion(text string) (Range, error) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return Range{}, fmt.Errorf("%q is not a Karpenter version such as 1.7 or v0.37.2", text)
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	first := version(major*majorStep + minor*minorStep)
	if match[3] == "" {
		return Range{first, first + lastPatch}, nil
	}
	patch, _ := strconv.Atoi(match[3])
	return Range{first + version(patch), first + version(patch)}, nil
}

// UnmarshalText reads "0.32..0.37", "1.7..", "..0.31" or a single version.
func (r *Range) UnmarshalText(text []byte) error {
	from, to, isSpan := strings.Cut(string(text), "..")
	if !isSpan {
		to = from
	}
	*r = Range{to: unbounded}
	if from != "" {
		first, err := ParseVersion(from)
		if err != nil {
			return err
		}
		r.from = first.from
	}
	if to != "" {
		last, err := ParseVersion(to)
		if err != nil {
			return err
		}
		r.to = last.to
	}
	return nil
}

// String returns the lowest version in r, with its patch if that says anything.
func (r Range) String() string {
	if r == AutoMode {
		return "" // it has no number
	}
	minor := fmt.Sprintf("%d.%d", r.from/majorStep, r.from%majorStep/minorStep)
	if patch := r.from % minorStep; patch > 0 || r.from == r.to {
		return fmt.Sprintf("%s.%d", minor, patch)
	}
	return minor
}

// Before reports whether all of r is older than all of other.
func (r Range) Before(other Range) bool { return r.to < other.from }

// covers reports whether something true of r is certain for other. The zero
// Range, which a row without versions gets, covers everything.
func (r Range) covers(other Range) bool {
	return r == Range{} || (r.from <= other.from && other.to <= r.to)
}

func (r Range) lowest() Range { return Range{r.from, r.from} }

// overlaps reports whether something true of r may be true of other.
func (r Range) overlaps(other Range) bool {
	return r == Range{} || (!r.Before(other) && !other.Before(r))
}
