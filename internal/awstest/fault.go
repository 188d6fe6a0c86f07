package awstest

import (
	"net/http"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// Kind is a way for a call to fail.
type Kind string

// The kinds of fault. Cut ends a reply half-way, and Hang never sends one.
const (
	none        Kind = ""
	Deny        Kind = "deny"
	DenyBySCP   Kind = "scp"
	Throttle    Kind = "throttle"
	ServerError Kind = "error"
	Expired     Kind = "expired"
	Invalid     Kind = "invalid"
	Cut         Kind = "cut"
	Hang        Kind = "hang"
)

// Fault makes the calls that match it fail. An empty field matches them all.
type Fault struct {
	Kind Kind
	// Action may hold wildcards, as in eks:*PodIdentity*.
	Action          string
	Account, Region string
	// Mentions is text in one of the call's parameters.
	Mentions string
	// Times is how many calls fail, or 0 for all.
	Times int
}

// Inject adds faults. The first that matches a call decides.
func (s *Server) Inject(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, fault := range faults {
		s.faults = append(s.faults, &fault)
	}
}

func (f *Fault) matches(call Call) bool {
	mentioned := f.Mentions == ""
	for _, values := range call.Params {
		mentioned = mentioned || slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, f.Mentions) })
	}
	return mentioned && (f.Action == "" || iam.Match(f.Action, call.Action)) &&
		(f.Account == "" || f.Account == call.Account) && (f.Region == "" || f.Region == call.Region)
}

// admit records a call and says how it fails.
func (s *Server) admit(call Call) Kind {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, call)
	i := slices.IndexFunc(s.faults, func(f *Fault) bool { return f.matches(call) })
	if i < 0 {
		return none
	}
	fault := s.faults[i]
	if fault.Times--; fault.Times == 0 {
		s.faults = slices.Delete(s.faults, i, i+1)
	}
	return fault.Kind
}

func (r *request) refuse(kind Kind) refusal {
	denial, throttle, blob := "AccessDeniedException", "ThrottlingException", ""
	switch r.service {
	case "ec2":
		denial, throttle, blob = "UnauthorizedOperation", "RequestLimitExceeded", " Encoded authorization failure message: b3BhcXVl"
	case "iam", "sts":
		denial, throttle = "AccessDenied", "Throttling"
	}
	unauthorized := "User: " + r.arn("sts", "assumed-role/scanner/test") + " is not authorized to perform: " + r.Action
	return map[Kind]refusal{
		Deny:        {http.StatusForbidden, denial, unauthorized + "." + blob},
		DenyBySCP:   {http.StatusForbidden, denial, unauthorized + " with an explicit deny in a service control policy." + blob},
		Throttle:    {http.StatusBadRequest, throttle, "Rate exceeded"},
		ServerError: {http.StatusInternalServerError, "InternalError", "An internal error has occurred"},
		Invalid:     {http.StatusBadRequest, "InvalidInput", "Invalid input"},
		Expired:     {http.StatusForbidden, "ExpiredToken", "The security token included in the request is expired"},
	}[kind]
}
