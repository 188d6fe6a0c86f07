// Package fix turns denied requests into the narrowest statements that allow
// them, and writes statements as IAM JSON, Terraform or CloudFormation.
package fix

// Statement is an IAM policy statement.
type Statement struct {
	Sid    string   `json:"Sid,omitempty"`
	Effect string   `json:"Effect"`
	Action []string `json:"Action"`
	// A statement has either Resource or NotResource.
	Resource    []string `json:"Resource,omitempty"`
	NotResource []string `json:"NotResource,omitempty"`
	// Condition holds values by operator and key.
	Condition map[string]map[string][]string `json:"Condition,omitempty"`
}

const policyVersion = "2012-10-17"

// Document is an IAM policy document.
type Document struct {
	Version   string
	Statement []Statement
}

// NewDocument returns a policy of these statements.
func NewDocument(statements ...Statement) Document { return Document{policyVersion, statements} }
