package fix

import (
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/internal/text"
)

// RolePolicy is statements for one role.
type RolePolicy struct {
	// Role is the role's ARN.
	Role       string
	Statements []Statement
}

// Format is a language in which to write policies.
type Format string

// The formats.
const (
	JSON           Format = "json"
	Terraform      Format = "terraform"
	CloudFormation Format = "cloudformation"
)

// Formats lists every format, the default first.
var Formats = []Format{JSON, Terraform, CloudFormation}

// ParseFormat returns the format with the given name.
func ParseFormat(name string) (Format, error) {
	if !slices.Contains(Formats, Format(name)) {
		return "", fmt.Errorf("unknown format %q; use %s, %s or %s", name, JSON, Terraform, CloudFormation)
	}
	return Format(name), nil
}

// Write writes each role's statements as policies that fit IAM's size limit.
// On an error it has written nothing, unless the error is w's.
func Write(w io.Writer, format Format, roles []RolePolicy) error {
	policies, err := split(roles)
	if err != nil {
		return err
	}
	var code []byte
	switch format {
	case JSON:
		code, err = renderJSON(policies)
	case Terraform:
		code, err = renderTerraform(policies)
	case CloudFormation:
		code, err = renderCloudFormation(policies)
	default:
		_, err = ParseFormat(string(format))
	}
	if err != nil {
		return err
	}
	_, err = w.Write(code)
	return err
}

// renderJSON writes a single policy as a bare document, which AWS takes as it is.
func renderJSON(policies []policy) ([]byte, error) {
	var output any = struct{ RolePolicies []policy }{policies}
	if len(policies) == 1 {
		output = policies[0].Document
	}
	code, err := json.Marshal(output, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text.EscapeJSON(code), '\n'), err
}
