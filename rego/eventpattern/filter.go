package eventpattern

import (
	"net/netip"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// operatorOf splits a filter such as {"prefix": "aws."}. It returns "" for any other JSON.
func operatorOf(filter jsontext.Value) (operator string, operand jsontext.Value) {
	if fields, _ := decode[map[string]jsontext.Value](filter); len(fields) == 1 {
		for operator, operand := range fields {
			return operator, operand
		}
	}
	return "", nil
}

// matchValue applies one filter to a field that holds a string.
func matchValue(filter jsontext.Value, value string) Answer {
	if kind := filter.Kind(); kind != '{' && kind != '[' {
		literal, isString := decode[string](filter)
		return answer(isString && literal == value)
	}
	switch operator, operand := operatorOf(filter); operator {
	case "anything-but":
		return Yes - matchExcluded(operand, value)
	case "numeric":
		return No
	case "cidr":
		if _, err := netip.ParseAddr(value); err != nil {
			return No
		}
		return Maybe
	default:
		return compare(operator, operand, value)
	}
}

// matchExcluded matches the operand of anything-but, in which the values, and the
// operand of a comparison, may be one or a list.
func matchExcluded(operand jsontext.Value, value string) Answer {
	match := func(item jsontext.Value) Answer { return matchValue(item, value) }
	if operator, inner := operatorOf(operand); operator != "" {
		operand, match = inner, func(item jsontext.Value) Answer { return compare(operator, item, value) }
	}
	if operand.Kind() == '[' {
		return anyOf(operand, match)
	}
	return match(operand)
}

func compare(operator string, operand jsontext.Value, value string) Answer {
	text, isString := decode[string](operand)
	if modifier, inner := operatorOf(operand); modifier == "equals-ignore-case" && (operator == "prefix" || operator == "suffix") {
		text, isString = decode[string](inner)
		text, value = strings.ToLower(text), strings.ToLower(value)
	}
	switch {
	case !isString:
		return Maybe
	case operator == "prefix":
		return answer(strings.HasPrefix(value, text))
	case operator == "suffix":
		return answer(strings.HasSuffix(value, text))
	case operator == "equals-ignore-case":
		return answer(strings.EqualFold(value, text))
	case operator == "wildcard":
		return answer(iam.Match(hideInPattern.Replace(text), hideInValue.Replace(value)))
	}
	return Maybe
}

// EventBridge's only wildcard is *, and a backslash escapes it. Control characters
// stand in for what iam.Match would take for a wildcard and EventBridge does not.
var (
	hideInPattern = strings.NewReplacer(`\\`, `\`, `\*`, "\x01", "?", "\x02")
	hideInValue   = strings.NewReplacer("*", "\x01", "?", "\x02")
)
