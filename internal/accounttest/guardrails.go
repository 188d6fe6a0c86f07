package accounttest

import (
	"cmp"
	"fmt"
	"time"

	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// VPC is that of every cluster, and Organization the one that Join joins.
const (
	VPC          = "vpc-1"
	Organization = "o-1234567890"
)

// Join makes the account a member of an organization, with an RCP named perimeter of
// these statements if there are any.
func (a *Account) Join(rcp ...string) {
	membership := snapshot.Membership{
		ID: Organization, ManagementAccount: "999999999999", Path: Organization + "/r-1/",
		SCPs: snapshot.Missing[[]snapshot.PolicyLevel](), RCPs: snapshot.Missing[[]snapshot.PolicyLevel](),
	}
	if len(rcp) > 0 {
		membership.RCPs = snapshot.Have([]snapshot.PolicyLevel{{Target: "r-1", Policies: []snapshot.Policy{{Name: "perimeter", Document: Document(rcp...)}}}})
	}
	a.Organization = snapshot.Have(membership)
}

// AddEndpoint adds an endpoint, vpce-SERVICE, to the cluster's VPC.
func (c *Cluster) AddEndpoint(service string, statements ...string) {
	endpoint := snapshot.VPCEndpoint{ID: "vpce-" + service, Service: service, Region: c.RegionName, Policy: Document(statements...)}
	snapshot.Put(&c.Region.Endpoints, VPC, snapshot.Have(append(c.Region.Endpoints[VPC].Value, endpoint)))
}

// PutKey adds or replaces a key with the alias alias/NAME, and returns its ARN. Without
// statements, its policy leaves the decision to the account's IAM policies.
func (a *Account) PutKey(region, name string, statements ...string) string {
	if len(statements) == 0 {
		statements = []string{KeyStatement(a.ARN("iam", "", "root"))}
	}
	arn, held := a.ARN("kms", region, "key/"+name), &a.Regions[region].Encryption
	snapshot.Put(&held.AliasTargets, a.ARN("kms", region, "alias/"+name), snapshot.Have(arn))
	snapshot.Put(&held.Keys, arn, snapshot.Key{
		Metadata: snapshot.Have(snapshot.KeyMetadata{State: snapshot.KeyEnabled, Spec: snapshot.SymmetricKey}),
		Policies: snapshot.Have([]snapshot.Policy{{Name: "default", Document: Document(statements...)}}),
		Aliases:  snapshot.Have([]string{"alias/" + name}), Tags: snapshot.Have(snapshot.Tags{}),
	})
	return arn
}

// KeyStatement returns a key policy's statement that allows a principal everything.
func KeyStatement(principal string) string {
	return `{"Effect":"Allow","Principal":{"AWS":"` + principal + `"},"Action":"kms:*","Resource":"*"}`
}

// EditKey changes one of the keys in the cluster's region.
func (c *Cluster) EditKey(arn string, change func(*snapshot.Key)) {
	key := c.Region.Encryption.Keys[arn]
	change(&key)
	c.Region.Encryption.Keys[arn] = key
}

// AddFailedLaunch adds an instance that EC2 ended at launch. Add the newest first.
func (c *Cluster) AddFailedLaunch(reason string, age time.Duration) {
	launches := &c.Region.Encryption.FailedLaunches.Value
	*launches = append(*launches, snapshot.FailedLaunch{ID: fmt.Sprintf("i-f%016x", c.nextID()), LaunchedAt: Now.Add(-age), Reason: reason, Tags: c.LaunchTags()})
}

func (a *Account) answerEncryption(seen *snapshot.Encryption, q snapshot.Query) {
	switch held := a.Regions[q.Region].Encryption; {
	case q.Kind == snapshot.DefaultKeyQuery:
		seen.DefaultKey = outcome(a, q, snapshot.Have(cmp.Or(held.DefaultKey.Value, snapshot.DefaultEBSKey)))
	case q.Kind == snapshot.EncryptionByDefaultQuery:
		seen.ByDefault = outcome(a, q, snapshot.Have(held.ByDefault.Value))
	case q.Kind == snapshot.SnapshotKeyQuery:
		snapshot.Put(&seen.SnapshotKeys, q.Name, outcome(a, q, held.SnapshotKeys[q.Name]))
	case q.Kind == snapshot.InstancesQuery:
		seen.FailedLaunches = outcome(a, q, snapshot.Have(held.FailedLaunches.Value))
	case q.Kind == snapshot.KeyGrantsQuery:
		seen.PutGrants(q.Name, q.Grantee, outcome(a, q, snapshot.Have(held.Keys[q.Name].Grants[q.Grantee].Value)))
	case snapshot.IsAlias(q.Name):
		snapshot.Put(&seen.AliasTargets, q.Name, outcome(a, q, held.AliasTargets[q.Name]))
	default:
		key := held.Keys[q.Name]
		if key.Metadata = outcome(a, q, key.Metadata); !key.Metadata.Found() {
			key = snapshot.Key{Metadata: key.Metadata}
		}
		key.Grants = nil
		snapshot.Put(&seen.Keys, q.Name, key)
	}
}
