package fix

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// terraformInputs are the variables and data sources of one file. Their names hold a
// digest, so that they clash with nothing in the module that the file is added to.
//
// A region is a variable and no data source, since IAM is often managed through a
// provider in another region than the cluster's.
type terraformInputs struct {
	prefix string
	// home has the partition and account of every role.
	home iam.ARN
	// roles and regions grow as they are referred to. roles holds names.
	roles, regions             []string
	usesPartition, usesAccount bool
}

// globalServices answer in a region of their own, wherever the cluster is.
var globalServices = []string{"iam", "pricing"}

func (in *terraformInputs) role(name string) string { return in.variable("role", &in.roles, name) }

func (in *terraformInputs) region(name string) string {
	return in.variable("region", &in.regions, name)
}

func (in *terraformInputs) variable(kind string, values *[]string, value string) string {
	if !slices.Contains(*values, value) {
		*values = append(*values, value)
	}
	return "var." + in.variableName(kind, slices.Index(*values, value))
}

func (in *terraformInputs) variableName(kind string, index int) string {
	if index == 0 {
		return in.prefix + "_" + kind
	}
	return fmt.Sprintf("%s_%s_%d", in.prefix, kind, index+1)
}

// declare writes the inputs that were referred to.
func (in *terraformInputs) declare(body *hclwrite.Body) {
	variables := func(kind, description string, values []string) {
		for i, value := range values {
			variable := body.AppendNewBlock("variable", []string{in.variableName(kind, i)}).Body()
			variable.SetAttributeValue("description", cty.StringVal(description))
			variable.SetAttributeRaw("type", hclCode("string"))
			variable.SetAttributeValue("default", cty.StringVal(value))
			body.AppendNewline()
		}
	}
	variables("role", "The name of the role that gets the policy.", in.roles)
	variables("region", "The region of the cluster.", in.regions)
	source := func(kind string, used bool) {
		if used {
			body.AppendUnstructuredTokens(hclCode(fmt.Sprintf("data %q %q {}\n\n", kind, in.prefix)))
		}
	}
	source("aws_partition", in.usesPartition)
	source("aws_caller_identity", in.usesAccount)
}

// substitute puts references in place of the partition, account and region in the
// strings of a statement's code.
func (in *terraformInputs) substitute(s Statement, code hclwrite.Tokens) hclwrite.Tokens {
	global := lists.Filter(s.Action, func(action string) bool {
		service, _, _ := strings.Cut(action, ":")
		return slices.Contains(globalServices, service)
	})
	for i, token := range code {
		if token.Type != hclsyntax.TokenQuotedLit {
			continue
		}
		text := string(token.Bytes)
		if arn, isARN := iam.ParseARN(text); isARN {
			token.Bytes = []byte(in.template(arn))
			continue
		}
		if !regionName.MatchString(text) || len(global) == len(s.Action) {
			continue
		}
		// Such a string is an item of a list, and the tokens around it are its quotes.
		if len(global) > 0 {
			code[i-1].Bytes = []byte(in.region(text) + `, "`)
		} else {
			code[i-1].Bytes, token.Bytes, code[i+1].Bytes = nil, []byte(in.region(text)), nil
		}
	}
	return code
}

var regionName = regexp.MustCompile(`^[a-z]{2,4}(-gov|-iso[a-z]?)?(-[a-z]{2})?-(central|(north|south)?(east|west)?)-\d$`)

// template leaves other accounts as they are, such as that of an image's owner.
func (in *terraformInputs) template(arn iam.ARN) string {
	if arn.Partition == in.home.Partition {
		arn.Partition, in.usesPartition = "${data.aws_partition."+in.prefix+".partition}", true
	}
	if arn.Account == in.home.Account {
		arn.Account, in.usesAccount = "${data.aws_caller_identity."+in.prefix+".account_id}", true
	}
	if regionName.MatchString(arn.Region) {
		arn.Region = "${" + in.region(arn.Region) + "}"
	}
	// The path of Karpenter's instance profiles holds the region too.
	folders := strings.Split(arn.Resource, "/")
	for i, folder := range folders {
		if regionName.MatchString(folder) {
			folders[i] = "${" + in.region(folder) + "}"
		}
	}
	arn.Resource = strings.Join(folders, "/")
	return arn.String()
}

// hclCode is text that is written as it is.
func hclCode(code string) hclwrite.Tokens {
	return hclwrite.Tokens{{Type: hclsyntax.TokenIdent, Bytes: []byte(code)}}
}
