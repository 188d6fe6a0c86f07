package awstest

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

var kmsHandlers = map[string]handler{
	"DescribeKey": onKey(func(_ *request, arn string, key snapshot.Key) any {
		metadata := key.Metadata.Value
		manager := map[bool]string{true: "AWS", false: "CUSTOMER"}[metadata.AWSManaged]
		return object{"KeyMetadata": object{"Arn": arn, "KeyId": iam.NameOf(arn), "KeyState": metadata.State, "KeySpec": metadata.Spec, "KeyManager": manager}}
	}),
	"ListKeyPolicies": onKey(func(_ *request, _ string, key snapshot.Key) any {
		return object{"PolicyNames": lists.Map(key.Policies.Value, func(p snapshot.Policy) string { return p.Name })}
	}),
	"GetKeyPolicy": onKey(func(r *request, _ string, key snapshot.Key) any {
		if policy, ok := lists.Find(key.Policies.Value, func(p snapshot.Policy) bool { return p.Name == r.Params.Get("PolicyName") }); ok {
			return object{"Policy": policy.Document}
		}
		return refusal{http.StatusBadRequest, "NotFoundException", "No such policy exists"}
	}),
	"ListAliases": onKey(func(r *request, _ string, key snapshot.Key) any {
		return kmsPage(r, "Aliases", lists.Map(key.Aliases.Value, func(name string) object { return object{"AliasName": name} }))
	}),
	"ListResourceTags": onKey(func(r *request, _ string, key snapshot.Key) any {
		return kmsPage(r, "Tags", lists.Map(lists.Keys(key.Tags.Value), func(name string) object {
			return object{"TagKey": name, "TagValue": key.Tags.Value[name]}
		}))
	}),
	"ListGrants": onKey(func(r *request, _ string, key snapshot.Key) any {
		grantee := r.Params.Get("GranteePrincipal")
		return kmsPage(r, "Grants", lists.Map(key.Grants[grantee].Value, func(grant snapshot.KeyGrant) object {
			entry := object{"GrantId": grant.ID, "GranteePrincipal": grantee, "Operations": grant.Operations}
			if grant.EncryptionContext != nil {
				entry["Constraints"] = object{"EncryptionContextSubset": grant.EncryptionContext}
			}
			return entry
		}))
	}),
}

// onKey finds the key by its ARN or, for DescribeKey alone, by an alias's.
func onKey(answer func(r *request, arn string, key snapshot.Key) any) handler {
	return func(r *request) any {
		held, arn := r.region().Encryption, r.Params.Get("KeyId")
		if !strings.Contains(arn, ":"+r.Account+":") {
			return r.refuse(Deny)
		}
		if r.operation == "DescribeKey" {
			arn = cmp.Or(held.AliasTargets[arn].Value, arn)
		}
		if !held.Keys[arn].Metadata.Found() {
			return refusal{http.StatusBadRequest, "NotFoundException", arn + " is not found."}
		}
		return answer(r, arn, held.Keys[arn])
	}
}

func kmsPage(r *request, name string, all []object) object {
	items, next := page(r, all, "Marker", "Limit")
	return object{name: items, "Truncated": next != "", "NextMarker": next}
}
