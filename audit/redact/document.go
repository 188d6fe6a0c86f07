package redact

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	actionPattern = regexp.MustCompile(`^[\w*?-]+:[\w*?]+$`)
	operatorName  = regexp.MustCompile(`^(?:For(?:All|Any)Values?:)?(?:String|Numeric|Date|Bool|Binary|(?:Not)?IpAddress|Arn|Null)[A-Za-z]*$`)
	// awsKeyName is a condition key up to any tag key. An issuer's has a dot in its place.
	awsKeyName = regexp.MustCompile(`^[A-Za-z0-9-]+:[\w-]+`)
	// privateNumbers matches the condition keys whose numbers are the user's: tags and account IDs.
	privateNumbers = regexp.MustCompile(`(?i)Tag/|Account|Owner`)
	// publicValues matches the condition keys whose values are chosen from AWS's own.
	publicValues = regexp.MustCompile(`(?i)^(?:aws:(?:RequestedRegion|CalledVia\w*|PrincipalServiceName\w*)` +
		`|ec2:(?:AvailabilityZone\w*|CreateAction|InstanceType|Metadata\w+|Region|RootDeviceType|ImageType|Tenancy|Volume(?:Iops|Size|Throughput|Type))` +
		`|iam:(?:AWSServiceName|PassedToService)|kms:(?:Grant(?:Operations|ConstraintType)|Key(?:Spec|Usage|Origin)|ViaService))$`)
)

// document redacts a policy or an event pattern, string by string. One that is no JSON is
// redacted as text, and stays as broken as it was.
func (r *Redactor) document(text string) string {
	var out bytes.Buffer
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	encoder := jsontext.NewEncoder(&out, jsontext.AllowDuplicateNames(true))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return strings.TrimSpace(out.String())
		}
		if kind := token.Kind(); err == nil && (kind == '"' || kind == '0') {
			token = token.Clone()
			container, read := decoder.StackIndex(decoder.StackDepth())
			isName := container == '{' && read%2 == 1
			// A number may be an account's ID, and its pseudonym may begin with a zero.
			if redacted := r.documentText(placeOf(decoder.StackPointer()), isName, token.String()); redacted != token.String() {
				token = jsontext.String(redacted)
			}
		}
		if err != nil || encoder.WriteToken(token) != nil {
			return r.Text(text)
		}
	}
}

// A place is where in a policy a string is. It is empty outside a statement.
type place struct {
	// element is such as Action or Condition. Under it are a condition's operator and key,
	// or a principal's type.
	element, operator, key string
}

func placeOf(pointer jsontext.Pointer) place {
	names := slices.DeleteFunc(slices.Collect(pointer.Tokens()), func(name string) bool { return strings.Trim(name, "0123456789") == "" })
	names = append(names, "", "", "", "")
	if names[0] != "Statement" {
		return place{}
	}
	return place{element: names[1], operator: names[2], key: names[3]}
}

func (r *Redactor) documentText(at place, isName bool, text string) string {
	inCondition := at.element == "Condition"
	switch {
	case text == "2012-10-17", text == "2008-10-17":
		return text
	case strings.HasSuffix(at.element, "Action") && actionPattern.MatchString(text):
		return text
	case strings.HasSuffix(at.element, "Principal") && at.operator == "Service":
		return text
	case inCondition && isName && at.key == "" && operatorName.MatchString(text):
		return text
	case inCondition && isName:
		return ConditionKey(text, r.Text)
	case inCondition && strings.Contains(at.operator, "IpAddress"):
		return r.address(text)
	case inCondition && (strings.Contains(at.operator, "Numeric") || strings.Contains(at.operator, "Date")) && !privateNumbers.MatchString(at.key):
		return text
	case inCondition:
		return ConditionValue(at.key, text, r.Text)
	}
	return r.Text(text)
}

// ConditionKey applies Text or Restore to the part of a condition key that is not AWS's.
func ConditionKey(key string, convert func(string) string) string {
	name := awsKeyName.FindString(key)
	return name + convert(key[len(name):])
}

// ConditionValue applies Text or Restore to a value of a condition key, unless it is AWS's.
func ConditionValue(key, value string, convert func(string) string) string {
	if publicValues.MatchString(key) {
		return value
	}
	return convert(value)
}

// address moves an address or network to a range that is not routed. A scan knows no
// caller's address, so any will do.
func (r *Redactor) address(text string) string {
	host, bits, isNetwork := strings.Cut(text, "/")
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return r.Text(text)
	}
	if ip.IsUnspecified() {
		return text
	}
	random := r.random(host)
	if host = fmt.Sprintf("10.%d.%d.0", random.IntN(256), random.IntN(256)); ip.Is6() {
		host = fmt.Sprintf("2001:db8:%x::", random.IntN(1<<16))
	}
	if isNetwork {
		return host + "/" + bits
	}
	return host
}
