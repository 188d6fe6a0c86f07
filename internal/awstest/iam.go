package awstest

import (
	"net/url"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

const (
	noSuchEntity   = "NoSuchEntity"
	formerVersion  = "v2"
	defaultVersion = "v3"
)

var stsHandlers = map[string]handler{
	"GetCallerIdentity": func(r *request) any {
		return join(field("Account", r.Account), field("Arn", r.arn("sts", "assumed-role/scanner/test")))
	},
	"AssumeRole": func(r *request) any {
		role, _ := iam.ParseARN(r.Params.Get("RoleArn"))
		if r.world.Account(role.Account) == nil {
			return r.refuse(Deny)
		}
		return element("Credentials", field("AccessKeyId", keyPrefix+role.Account), field("SecretAccessKey", Secret),
			field("SessionToken", "test-token"), field("Expiration", "2099-01-01T00:00:00Z"))
	},
}

var iamHandlers = map[string]handler{
	"ListRoles": func(r *request) any { return iamPage(r, "Roles", found(r.caller.Roles), r.roleSummary) },
	"GetRole": func(r *request) any {
		if name := r.Params.Get("RoleName"); name == snapshot.SpotRoleName && r.caller.SpotRole.Found() {
			return element("Role", r.roleSummary(r.arn("iam", "role/aws-service-role/spot.amazonaws.com/"+name)))
		}
		return withRole(func(r *request, arn string, _ snapshot.Role) any { return element("Role", r.roleHead(arn)) })(r)
	},
	"GetAccountSummary": func(r *request) any {
		return element("SummaryMap", element("entry", field("key", "InstanceProfilesQuota"), field("value", r.caller.ProfileQuota.Value)))
	},
	"GetAccountAuthorizationDetails": authorizationDetails,
	"ListAttachedRolePolicies": withRole(func(r *request, _ string, role snapshot.Role) any {
		return iamPage(r, "AttachedPolicies", role.Attached.Value, func(arn string) xml { return field("PolicyArn", arn) })
	}),
	"ListRolePolicies": withRole(func(r *request, _ string, role snapshot.Role) any {
		return iamPage(r, "PolicyNames", role.Inline.Value, func(policy snapshot.Policy) xml { return text(policy.Name) })
	}),
	"GetRolePolicy": withRole(func(r *request, _ string, role snapshot.Role) any {
		name := r.Params.Get("PolicyName")
		if i := slices.IndexFunc(role.Inline.Value, func(p snapshot.Policy) bool { return p.Name == name }); i >= 0 {
			return field("PolicyDocument", url.PathEscape(role.Inline.Value[i].Document))
		}
		return notFound(noSuchEntity, name)
	}),
	"GetPolicy": func(r *request) any {
		if arn := r.Params.Get("PolicyArn"); !r.caller.Policies[arn].Found() {
			return notFound(noSuchEntity, arn)
		}
		return element("Policy", field("DefaultVersionId", defaultVersion))
	},
	"GetPolicyVersion": func(r *request) any {
		policy := r.caller.Policies[r.Params.Get("PolicyArn")]
		version := r.Params.Get("VersionId")
		if policy.Found() && version == formerVersion {
			return element("PolicyVersion", field("Document", "%7B%7D"), field("IsDefaultVersion", "false"))
		}
		if !policy.Found() || version != defaultVersion {
			return notFound(noSuchEntity, version)
		}
		return element("PolicyVersion", field("Document", url.PathEscape(policy.Value.Document)), field("IsDefaultVersion", true))
	},
	"ListPolicies": func(r *request) any {
		local := lists.Filter(found(r.caller.Policies), func(arn string) bool {
			return r.Params.Get("Scope") != "Local" || !strings.Contains(arn, ":iam::aws:policy/")
		})
		version := defaultVersion
		if r.StalePolicyListing {
			version = formerVersion
		}
		return iamPage(r, "Policies", local, func(arn string) xml { return join(field("Arn", arn), field("DefaultVersionId", version)) })
	},
	"ListInstanceProfiles": func(r *request) any {
		return iamPage(r, "InstanceProfiles", found(r.caller.Profiles), r.profileSummary)
	},
	"GetInstanceProfile": func(r *request) any {
		name := r.Params.Get("InstanceProfileName")
		arn := named(r.caller.Profiles, name)
		if arn == "" {
			return notFound(noSuchEntity, name)
		}
		return element("InstanceProfile", r.profileSummary(arn), iamTags(r.caller.Profiles[arn].Value.Tags.Value))
	},
	"GetOpenIDConnectProvider": func(r *request) any {
		arn := r.Params.Get("OpenIDConnectProviderArn")
		if provider := r.caller.OIDCProviders[arn]; provider.Found() {
			return list("ClientIDList", "member", provider.Value.ClientIDs, text)
		}
		return notFound(noSuchEntity, arn)
	},
	"SimulatePrincipalPolicy": simulate,
}

// found returns the ARNs of the entities that exist.
func found[T any](entities map[string]snapshot.Lookup[T]) []string {
	return slices.DeleteFunc(lists.Keys(entities), func(arn string) bool { return !entities[arn].Found() })
}

// values returns the entities that exist.
func values[T any](entities map[string]snapshot.Lookup[T]) []T {
	return lists.Map(found(entities), func(key string) T { return entities[key].Value })
}

func named[T any](entities map[string]snapshot.Lookup[T], name string) string {
	for arn, entity := range entities {
		if entity.Found() && strings.EqualFold(iam.NameOf(arn), name) {
			return arn
		}
	}
	return ""
}

func withRole(answer func(r *request, arn string, role snapshot.Role) any) handler {
	return func(r *request) any {
		name := r.Params.Get("RoleName")
		if arn := named(r.caller.Roles, name); arn != "" {
			return answer(r, arn, r.caller.Roles[arn].Value)
		}
		return notFound(noSuchEntity, name)
	}
}

func iamPage[T any](r *request, name string, items []T, render func(T) xml) xml {
	items, next := page(r, items, "Marker", "MaxItems")
	return join(list(name, "member", items, render), field("IsTruncated", next != ""), field("Marker", next))
}

func iamTags(tags snapshot.Tags) xml {
	return list("Tags", "member", lists.Keys(tags), func(key string) xml { return join(field("Key", key), field("Value", tags[key])) })
}

func (r *request) roleSummary(arn string) xml {
	return join(field("Arn", arn), field("RoleName", iam.NameOf(arn)), field("AssumeRolePolicyDocument", url.PathEscape(r.caller.Roles[arn].Value.Trust)))
}

func (r *request) roleHead(arn string) xml {
	role := r.caller.Roles[arn].Value
	head := join(r.roleSummary(arn), iamTags(role.Tags.Value), element("PermissionsBoundary", field("PermissionsBoundaryArn", role.Boundary.Value)))
	if !role.LastUsed.IsZero() {
		return join(head, element("RoleLastUsed", field("LastUsedDate", role.LastUsed)))
	}
	return head
}

// authorizationDetails pages through the roles and then the account's own
// policies, each of which also has a version that is not the default.
func authorizationDetails(r *request) any {
	own := slices.DeleteFunc(found(r.caller.Policies), func(arn string) bool { return strings.Contains(arn, "::aws:") })
	arns, next := page(r, append(found(r.caller.Roles), own...), "Marker", "MaxItems")
	roles := slices.DeleteFunc(slices.Clone(arns), func(arn string) bool { return !r.caller.Roles[arn].Found() })
	return join(field("IsTruncated", next != ""), field("Marker", next),
		list("RoleDetailList", "member", roles, func(arn string) xml {
			role := r.caller.Roles[arn].Value
			return join(r.roleHead(arn),
				list("AttachedManagedPolicies", "member", role.Attached.Value, func(arn string) xml { return field("PolicyArn", arn) }),
				list("RolePolicyList", "member", role.Inline.Value, func(p snapshot.Policy) xml {
					return join(field("PolicyName", p.Name), field("PolicyDocument", url.PathEscape(p.Document)))
				}))
		}),
		list("Policies", "member", arns[len(roles):], func(arn string) xml {
			current := join(field("Document", url.PathEscape(r.caller.Policies[arn].Value.Document)), field("IsDefaultVersion", true))
			return join(field("Arn", arn), element("PolicyVersionList", element("member", field("Document", "{}")), element("member", current)))
		}))
}

func (r *request) profileSummary(arn string) xml {
	profile := r.caller.Profiles[arn].Value
	var roles []string
	if profile.Role != "" {
		roles = append(roles, profile.Role)
	}
	return join(field("Arn", arn), field("InstanceProfileName", iam.NameOf(arn)), field("CreateDate", profile.CreatedAt), list("Roles", "member", roles, r.roleSummary))
}
