package hint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// forValue explains a condition whose values do not match the request's.
func forValue(test iam.Test, partition string) string {
	for _, wanted := range lists.Set(test.Wanted) {
		for _, found := range lists.Set(test.Found) {
			if wanted != found && strings.EqualFold(wanted, found) {
				return fmt.Sprintf("Values are case-sensitive: the policy wants %s and found %s.", wanted, found)
			}
		}
	}
	key, wanted := strings.ToLower(test.Key), strings.Join(test.Wanted, " ")
	unlisted := lists.Filter(lists.Set(test.Found), func(found string) bool { return !slices.Contains(test.Wanted, found) })
	switch {
	case len(test.Found) > 0 && strings.HasSuffix(test.Found[0], ".ec2.internal") && strings.Contains(wanted, "compute.internal"):
		return "In us-east-1 nodes are named *.ec2.internal. Only other regions use *.compute.internal."
	case strings.HasSuffix(key, "/"+karpenter.NodePoolTag) && slices.Equal(test.Found, []string{""}):
		return "This version of Karpenter validates each node class with an empty pool name, which only StringLike * matches."
	case key == "aws:tagkeys" && strings.HasPrefix(test.Operator, "ForAllValues:StringEquals") && len(unlisted) > 0:
		return fmt.Sprintf("The list of tag keys leaves out %s.", list(unlisted))
	case key == "iam:passedtoservice" && partition == "aws-cn":
		return "In China, list both: launches pass the role to ec2.amazonaws.com.cn, and instance profiles to ec2.amazonaws.com."
	case key == "aws:principalarn" && strings.Contains(wanted, ":assumed-role/"):
		return "aws:PrincipalArn is the role's own ARN (arn:…:iam::…:role/…), never that of an assumed-role session."
	case strings.Contains(strings.ToLower(wanted), "${aws:principaltag/"):
		return "A policy variable has no value here. Only Pod Identity sets session tags; IRSA sets none."
	}
	return ""
}
