package least

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

const (
	createAction    = "ec2:CreateAction"
	passedToService = "iam:PassedToService"
	viaService      = "kms:ViaService"
)

// A setting is one of Karpenter's that names a resource, and that AWS may show no
// sign of. Today's grants are then the only clue, so they are kept.
type setting struct {
	sid     string
	actions []string
	// limitKey is limited to limitValues, in place of today's conditions on it.
	limitKey    string
	limitValues []string
	// onlyOn, if set, takes the place of today's resources.
	onlyOn string
	// risk says what may break if a grant is too broad to keep.
	risk string
}

func (p *Policy) settings(installs []*install.Install) []setting {
	var keyUsers []string
	for _, in := range installs {
		keyUsers = append(keyUsers, p.endpoints("ec2", in.Region)...)
		if in.Queue.Value.Attributes.Value.KMSKey != "" {
			keyUsers = append(keyUsers, p.endpoints("sqs", in.Region)...)
		}
	}
	var parameterRisk, queueRisk string
	if slices.ContainsFunc(installs, func(in *install.Install) bool { return in.Version.Era.PoolKey == karpenter.NodePoolTag }) {
		parameterRisk = "if a node class selects its AMI by a parameter of your own, allow ssm:GetParameter on that parameter"
	}
	if slices.ContainsFunc(installs, func(in *install.Install) bool { return in.Queue.State != snapshot.Found }) {
		queueRisk = "no interruption queue was found; if Karpenter has one, allow reading it"
	}
	const spot = "spot.amazonaws.com"
	return []setting{
		{
			sid: "PassOtherNodeRoles", actions: []string{"iam:PassRole"}, limitKey: passedToService, limitValues: ec2Services(p.account),
			risk: "if a node class without nodes has a role of its own, allow iam:PassRole on that role",
		},
		{sid: "ReadOwnImageParameters", actions: []string{"ssm:GetParameter"}, risk: parameterRisk},
		{sid: "ReadOtherInterruptionQueues", actions: karpenter.QueueActions(), risk: queueRisk},
		{
			sid: "UseKeys", limitKey: viaService, limitValues: lists.Set(keyUsers),
			actions: []string{
				"kms:CreateGrant", "kms:Decrypt", "kms:DescribeKey", "kms:Encrypt", "kms:GenerateDataKey",
				"kms:GenerateDataKeyWithoutPlaintext", "kms:ReEncryptFrom", "kms:ReEncryptTo",
			},
			risk: "if disks are encrypted with a key of your own, allow using that key",
		},
		{
			sid: "CreateSpotServiceRole", actions: []string{"iam:CreateServiceLinkedRole"}, limitKey: "iam:AWSServiceName", limitValues: []string{spot},
			onlyOn: p.account.ARN("iam", "", "role/aws-service-role/"+spot+"/AWSServiceRoleForEC2Spot"),
		},
	}
}

// keepGrants gives each resource a statement of its own, so that the proof can give
// up a broad one and keep the named ones beside it.
func (p *Policy) keepGrants(installs []*install.Install, today *iam.Principal) {
	for _, setting := range p.settings(installs) {
		for i := range p.today {
			from := &p.today[i]
			if actions := lists.Filter(setting.actions, from.Covers); !from.deny && len(actions) > 0 {
				for _, s := range setting.narrow(from.copy(setting.sid, actions), today) {
					if !p.hasResourceOf(s) {
						p.add(part{Statement: s, from: from, risk: setting.risk})
					}
				}
			}
		}
	}
}

func (s setting) narrow(statement fix.Statement, today *iam.Principal) []fix.Statement {
	if s.limitKey != "" {
		for operator, keys := range statement.Condition {
			for key := range keys {
				if strings.EqualFold(key, s.limitKey) {
					delete(keys, key)
				}
			}
			if len(keys) == 0 {
				delete(statement.Condition, operator)
			}
		}
		statement.Require("StringEquals", s.limitKey, s.limitValues...)
	}
	if s.onlyOn != "" {
		statement.Resource, statement.NotResource = []string{s.onlyOn}, nil
	}
	if len(statement.NotResource) > 0 {
		return []fix.Statement{statement}
	}
	var single []fix.Statement
	for _, resource := range statement.Resource {
		if s.isUsableToday(statement.Action, resource, today) {
			statement.Resource = []string{resource}
			single = append(single, statement)
		}
	}
	return single
}

// isUsableToday is false for a resource of another service, and for a grant that is
// meant for another use than Karpenter's, such as passing a role to Lambda.
func (s setting) isUsableToday(actions []string, resource string, today *iam.Principal) bool {
	service, _, _ := strings.Cut(actions[0], ":")
	if arn, ok := iam.ParseARN(resource); ok && !iam.Match(arn.Service, service) {
		return false
	}
	return s.limitKey == "" || slices.ContainsFunc(actions, func(action string) bool {
		return slices.ContainsFunc(s.limitValues, func(value string) bool {
			request := iam.Request{Action: action, Resource: resource, ResourceTagsUnread: true, Context: iam.Context{s.limitKey: {value}}}
			if strings.Contains(resource, "${") {
				request.Resource = ""
			}
			return !today.Refuses(request)
		})
	})
}

// hasResourceOf reports whether a statement that is needed anyway names the same resource.
func (p *Policy) hasResourceOf(s fix.Statement) bool {
	if len(s.Resource) == 0 {
		return false
	}
	kept, _ := iam.ParseARN(s.Resource[0])
	return slices.ContainsFunc(p.parts, func(needed part) bool {
		return needed.from == nil && slices.Contains(needed.Action, s.Action[0]) && slices.ContainsFunc(needed.Resource, func(resource string) bool {
			arn, ok := iam.ParseARN(resource)
			return ok && iam.Match(arn.Resource, kept.Resource)
		})
	})
}

// keepDenies keeps each Deny for the actions that the draft allows.
func (p *Policy) keepDenies() {
	allowed := p.Actions()
	for i := range p.today {
		from := &p.today[i]
		if actions := lists.Filter(allowed, from.Covers); from.deny && len(actions) > 0 {
			p.add(part{Statement: from.copy("KeptDeny", actions), from: from})
		}
	}
}

// copy returns the statement for other actions.
func (s *source) copy(sid string, actions []string) fix.Statement {
	statement := fix.Statement{Sid: sid, Effect: "Allow", Action: actions, Resource: s.Resources}
	if s.deny {
		statement.Effect = "Deny"
	}
	if s.NotResource {
		statement.Resource, statement.NotResource = nil, s.Resources
	}
	for _, c := range s.Conditions {
		statement.Require(c.Operator, c.Key, c.Values...)
	}
	return statement
}

// ec2Services returns the names under which roles are passed to EC2.
func ec2Services(account *snapshot.Account) []string { return serviceNames(account, "ec2") }

func (p *Policy) endpoints(service, region string) []string {
	return serviceNames(p.account, service+"."+region)
}

// serviceNames gives both spellings in China, where services use either.
func serviceNames(account *snapshot.Account, prefix string) []string {
	if account.Partition == "aws-cn" {
		return []string{prefix + ".amazonaws.com", prefix + ".amazonaws.com.cn"}
	}
	return []string{prefix + ".amazonaws.com"}
}
