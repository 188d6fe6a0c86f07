package snapshot

import (
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
)

// State is the outcome of a look-up.
type State string

const (
	// Unread is the zero State, so a look-up that never ran cannot pass for one
	// that found nothing.
	Unread State = ""
	// Found means that the value was read.
	Found State = "found"
	// Absent means that AWS says there is no such thing.
	Absent State = "absent"
	// Skipped means that it was left out on purpose, which is no gap.
	Skipped State = "skipped"
)

// UnmarshalText refuses a state that no release writes.
func (s *State) UnmarshalText(text []byte) error {
	switch *s = State(text); *s {
	case Unread, Found, Absent, Skipped:
		return nil
	default:
		return fmt.Errorf("unknown state %q", text)
	}
}

// Lookup is the outcome of reading one thing. An Unread list may hold the part
// that was read before the failure.
type Lookup[T any] struct {
	State State `json:"state,omitempty"`
	Value T     `json:"value,omitzero"`
	// Failures are the calls that failed. A Found value may have some too, for
	// those of its own look-ups that are Unread.
	Failures []Failure `json:"failures,omitempty"`
	// ReportedElsewhere marks an Unread value whose reason is already among the
	// gaps or notes, so that it is neither read again nor reported twice.
	ReportedElsewhere bool `json:"reportedElsewhere,omitzero"`
}

// Failure is a call to AWS that failed.
type Failure struct {
	// Operation is the IAM action, such as iam:GetPolicyVersion.
	Operation string `json:"operation"`
	Error     string `json:"error"`
	// Refusal is empty unless AWS denied the call to the scanner.
	Refusal Refusal `json:"refusal,omitempty"`
}

// Gap returns the failure as a gap that affects these parts.
func (f Failure) Gap(account, region, cluster string, affects ...gap.Part) gap.Gap {
	return gap.Gap{
		Kind: gap.Read, Account: account, Region: region, Cluster: cluster, Affects: affects,
		Operation: f.Operation, Error: f.Error, Denied: f.Refusal == NotGranted,
	}
}

// Refusal is the reason for which AWS denied a call to the scanner.
type Refusal string

const (
	// NotGranted is cured by one more Allow for the scanner.
	NotGranted Refusal = "not-granted"
	// DeniedBySCP is an explicit Deny in a service control policy.
	DeniedBySCP Refusal = "scp"
	// DeniedByPolicy is any other denial that an Allow would not cure.
	DeniedByPolicy Refusal = "policy"
)

// Have returns a look-up that found value.
func Have[T any](value T) Lookup[T] { return Lookup[T]{State: Found, Value: value} }

// Missing returns a look-up that AWS answered with "no such thing".
func Missing[T any]() Lookup[T] { return Lookup[T]{State: Absent} }

// Unknown returns an Unread look-up whose reason the caller reports itself.
func Unknown[T any]() Lookup[T] { return Lookup[T]{ReportedElsewhere: true} }

// WithValue returns the outcome of l with another value.
func WithValue[T, U any](l Lookup[T], value U) Lookup[U] {
	return Lookup[U]{State: l.State, Value: value, Failures: l.Failures, ReportedElsewhere: l.ReportedElsewhere}
}

// Found reports whether Value was read.
func (l Lookup[T]) Found() bool { return l.State == Found }

// Tried reports whether the look-up has an outcome, if only a failure.
func (l Lookup[T]) Tried() bool {
	return l.State != Unread || len(l.Failures) > 0 || l.ReportedElsewhere
}

// IsInDoubt reports whether the look-up was tried and is Unread, for any reason but a
// denial. It is for the reads that a scanner's policy may leave out.
func (l Lookup[T]) IsInDoubt() bool {
	return l.State == Unread && (l.ReportedElsewhere || slices.ContainsFunc(l.Failures, func(f Failure) bool { return f.Refusal == "" }))
}

// Put stores an entry in a map that may be nil.
func Put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
