// Package redact replaces the names in a snapshot, so that it can be shared and still
// gives the same findings.
//
// Every string is redacted unless fields.go says otherwise, and every word in it unless
// vocabulary.txt lists it. A word has the same pseudonym wherever it is, so an ARN in a
// policy still names its role, and a condition still matches its tag.
package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"hash"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Redactor gives the pseudonyms of one key. It is not safe for concurrent use.
type Redactor struct {
	// mac holds the key, and seeds generator.
	mac       hash.Hash
	generator rand.ChaCha8
	// infixes are recognised anywhere in a word.
	infixes []string
	// initials stay at the start of a word, since a pattern such as 2* has nothing else to go by.
	initials string
	// pseudonyms and originals are each other's inverse, in lower case.
	pseudonyms, originals map[string]string
	// texts holds what Text has returned, since nodes repeat nearly all of theirs.
	texts map[string]string
}

var (
	afterWildcard = regexp.MustCompile(`\*([A-Za-z]{3,})`)
	loneInitial   = regexp.MustCompile(`\b([A-Za-z0-9])\*`)
	instanceID    = regexp.MustCompile(`\bi-([0-9a-f]{17})\b`)
)

// Snapshot returns a redacted copy of a snapshot, and the redactor that made it. The key
// must be random and stay secret: with it, a guess at a name can be checked.
//
// The copy lacks the simulator's answers, since their keys are hashes of names.
func Snapshot(s *snapshot.Snapshot, key []byte) (*snapshot.Snapshot, *Redactor) {
	var infixes, initials, instances []string
	rewrite(reflect.ValueOf(s), asWords, func(how treatment, text string) string {
		if how == asDocument {
			infixes = append(infixes, captures(afterWildcard, text)...)
			initials = append(initials, captures(loneInitial, text)...)
		}
		if strings.Contains(text, "i-") {
			instances = append(instances, captures(instanceID, text)...)
		}
		return text
	})
	r := &Redactor{
		mac: hmac.New(sha256.New, key), initials: strings.Join(lists.Set(initials), ""),
		pseudonyms: map[string]string{}, originals: map[string]string{}, texts: map[string]string{},
	}
	// The word Karpenter counts anywhere in a name, and no part of it may split it.
	const product = "karpenter"
	r.infixes = append([]string{product}, lists.Filter(lists.Set(infixes), func(infix string) bool { return !strings.Contains(product, infix) })...)
	// Of the nodes of one launch, the first by ID stands for the rest, so IDs keep their order.
	instances = lists.Set(instances)
	for i, pseudonym := range lists.Set(lists.Map(instances, r.encrypt)) {
		r.pseudonyms[instances[i]], r.originals[pseudonym] = pseudonym, instances[i]
	}
	return rewrite(reflect.ValueOf(s), asWords, r.field).Interface().(*snapshot.Snapshot), r
}

func captures(pattern *regexp.Regexp, text string) []string {
	return lists.Map(pattern.FindAllStringSubmatch(text, -1), func(match []string) string { return strings.ToLower(match[1]) })
}

// errorCode is the start of a failure's text, if that is from AWS. Other failures may
// start with a name, such as that of a kubeconfig context.
var errorCode = regexp.MustCompile(
	`^[A-Za-z.]*(?:Denied|Error|Exceeded|Exception|Expired|Fail|Forbidden|Invalid|NoSuch|NotFound|Throttl|Unauthorized|Unavailable)[A-Za-z.]*: `)

func (r *Redactor) field(how treatment, text string) string {
	switch {
	case text == "", how == kept, how == asOperation && actionPattern.MatchString(text):
		return text
	case how == asDocument:
		return r.document(text)
	case how == asMessage:
		return errorCode.FindString(text) + "(redacted)"
	}
	return r.Text(text)
}

// rewrite returns a deep copy of a value with each string, and each map's keys, converted.
func rewrite(in reflect.Value, how treatment, convert func(treatment, string) string) reflect.Value {
	out := reflect.New(in.Type()).Elem()
	if how == dropped || in.IsZero() {
		return out
	}
	switch in.Kind() { //nolint:exhaustive // a test holds snapshots to these kinds, and to numbers and booleans
	case reflect.String:
		out.SetString(convert(how, in.String()))
	case reflect.Pointer:
		out.Set(rewrite(in.Elem(), how, convert).Addr())
	case reflect.Slice:
		out.Set(reflect.MakeSlice(in.Type(), in.Len(), in.Len()))
		for i := range in.Len() {
			out.Index(i).Set(rewrite(in.Index(i), how, convert))
		}
	case reflect.Map:
		out.Set(reflect.MakeMapWithSize(in.Type(), in.Len()))
		for key, value := range in.Seq2() {
			out.SetMapIndex(rewrite(key, how.ofKeys(), convert), rewrite(value, how.ofValues(), convert))
		}
	case reflect.Struct:
		if in.Type() == timeType {
			out.Set(in)
			break
		}
		for i := range in.NumField() {
			out.Field(i).Set(rewrite(in.Field(i), treatmentOf(in.Type(), i, how), convert))
		}
	default:
		out.Set(in)
	}
	return out
}

// Answer redacts one of the simulator's answers.
func (r *Redactor) Answer(answer snapshot.Lookup[snapshot.Simulation]) snapshot.Lookup[snapshot.Simulation] {
	redacted := rewrite(reflect.ValueOf(answer), asWords, r.field).Interface().(snapshot.Lookup[snapshot.Simulation])
	redacted.Value.OtherKeys = lists.Map(answer.Value.OtherKeys, func(key string) string { return ConditionKey(key, r.Text) })
	return redacted
}
