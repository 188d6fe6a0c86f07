package iam

import "strings"

// ARN is an Amazon Resource Name, or a pattern for some, in its fields.
type ARN struct {
	Partition, Service, Region, Account string
	// Resource is all that follows the account, such as "role/path/name".
	Resource string
}

// ParseARN splits s, and reports whether it has the six fields of an ARN.
func ParseARN(s string) (ARN, bool) {
	f, n := splitARN(s)
	if n < len(f) || f[0] != "arn" {
		return ARN{}, false
	}
	return ARN{Partition: f[1], Service: f[2], Region: f[3], Account: f[4], Resource: f[5]}, true
}

func (a ARN) String() string {
	return "arn:" + a.Partition + ":" + a.Service + ":" + a.Region + ":" + a.Account + ":" + a.Resource
}

// Type returns the resource's type, such as "instance", or "" if the service has
// only one and does not name it.
func (a ARN) Type() string {
	return a.Resource[:max(0, strings.IndexAny(a.Resource, "/:"))]
}

// Name returns what follows the last slash: a role's name or an instance's ID.
func (a ARN) Name() string { return NameOf(a.Resource) }

// NameOf returns what follows the last slash of an ARN or a queue's URL. Given a
// bare name, it returns that.
func NameOf(arn string) string { return arn[strings.LastIndexByte(arn, '/')+1:] }

type arnFields [6]string

const serviceField, regionField, resourceField = 2, 3, 5

// splitARN returns the fields of s and how many it has. Those that it lacks are
// wildcards, which is how IAM completes a short pattern.
func splitARN(s string) (fields arnFields, n int) {
	for n = range resourceField {
		var more bool
		fields[n], s, more = strings.Cut(s, ":")
		if !more {
			for i := n + 1; i < len(fields); i++ {
				fields[i] = wildcardMany
			}
			return fields, n + 1
		}
	}
	fields[resourceField] = s
	return fields, len(fields)
}

func globFields(patterns, fields []string) bool {
	for i, pattern := range patterns {
		if !glob(pattern, fields[i]) {
			return false
		}
	}
	return true
}

// arnLike compares field by field, as the Arn operators do.
func arnLike(pattern, arn string) bool {
	want, wanted := splitARN(pattern)
	got, found := splitARN(arn)
	if found < len(got) {
		return false
	}
	return pattern == wildcardMany || (wanted == len(want) && globFields(want[:], got[:]))
}

// matchResource compares as the Resource element does. The IAM guide completes a
// short pattern and lets only a * that ends a field cross colons; AWS's simulator
// does not complete it and lets any wildcard cross. Where they differ, it is maybe.
func matchResource(pattern, arn string) truth {
	if pattern == wildcardMany {
		return yes
	}
	whole := glob(pattern, arn)
	colons := strings.Count(pattern, ":")
	if colons >= resourceField && (!whole || colons == strings.Count(arn, ":")) {
		return truthOf(whole)
	}
	want, _ := splitARN(pattern)
	got, found := splitARN(arn)
	if found < len(got) {
		return truthOf(whole)
	}
	byField := globFields(want[:], got[:])
	if whole && colons >= resourceField && wildcardsEndFields(want[:resourceField]) {
		return yes
	}
	return eitherOf(truthOf(whole), truthOf(byField))
}

func wildcardsEndFields(fields []string) bool {
	for _, field := range fields {
		field = strings.TrimSuffix(field, wildcardMany)
		if strings.Contains(field, wildcardMany) || strings.Contains(field, wildcardOne) {
			return false
		}
	}
	return true
}
