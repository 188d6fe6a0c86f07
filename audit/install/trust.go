package install

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// trust is whom a trust policy means to admit. Whether it really does is for the
// rules to judge: a role with a broken trust policy must still be found.
type trust struct {
	podIdentity bool
	// onlyInstances says that EC2 may assume the role and pods may not.
	onlyInstances bool
	// principals are the accounts, roles and users that it names.
	principals []string
	// issuers are those of OIDC providers, without the scheme.
	issuers []string
	// serviceAccounts may hold wildcards.
	serviceAccounts []snapshot.ServiceAccount
}

func (r *Resolver) trustOf(document string) trust {
	t, _ := r.trusts.Get(document, func() (trust, error) { return parseTrust(document), nil })
	return t
}

func parseTrust(document string) trust {
	var t trust
	var instances bool
	policy, _ := iam.ParseResourcePolicy([]byte(document))
	for _, grant := range policy.Grants() {
		for _, caller := range grant.Callers {
			_, issuer, federated := strings.Cut(caller.ID, ":oidc-provider/")
			switch {
			case federated:
				t.issuers = append(t.issuers, issuer)
			case caller.Type == "AWS":
				t.principals = append(t.principals, caller.ID)
			case strings.HasPrefix(caller.ID, "pods.eks."):
				t.podIdentity = true
			case strings.HasPrefix(caller.ID, "ec2.amazonaws."):
				instances = true
			}
		}
		for _, condition := range grant.Conditions {
			for _, value := range condition.Values {
				subject, isServiceAccount := strings.CutPrefix(value, "system:serviceaccount:")
				if isServiceAccount && !isNegated(condition) {
					t.serviceAccounts = append(t.serviceAccounts, snapshot.ServiceAccount(subject))
				}
			}
		}
	}
	t.onlyInstances = instances && !t.podIdentity && len(t.issuers) == 0
	return t
}

func isNegated(condition iam.Condition) bool { return strings.Contains(condition.Operator, "Not") }

// admits reports whether the policy's conditions leave room for a service account.
func (t trust) admits(serviceAccount snapshot.ServiceAccount) bool {
	return len(t.serviceAccounts) == 0 || slices.ContainsFunc(t.serviceAccounts, func(pattern snapshot.ServiceAccount) bool {
		return iam.Match(string(pattern), string(serviceAccount))
	})
}

// onlyEKS reports whether nothing but a pod on EKS can assume the role.
func (t trust) onlyEKS() bool {
	otherIssuer := slices.ContainsFunc(t.issuers, func(issuer string) bool { return !isEKSIssuer(issuer) })
	return (t.podIdentity || len(t.issuers) > 0) && !otherIssuer && len(t.principals) == 0
}

func isEKSIssuer(issuer string) bool {
	return strings.HasPrefix(issuer, "oidc.eks.") || strings.HasPrefix(issuer, "oidc-eks.")
}
