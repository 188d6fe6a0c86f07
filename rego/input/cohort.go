package input

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// A cohort is nodes that get the same answer from IAM and from the built-in
// rules, so that judging the first judges them all. It is why a fleet of 100,000
// takes no longer to judge than one of ten.
type cohort struct {
	first *snapshot.Instance
	ids   []string
}

type classOf func(*snapshot.Cluster, *snapshot.Instance) []byte

// group splits each cluster's nodes into cohorts of equal class.
func (v *View) group(class classOf) {
	v.cohorts = map[clusterKey][]cohort{}
	v.pools = map[clusterKey][]pool{}
	v.members = map[string][]string{}
	v.profilesInUse = map[string]bool{}
	for _, c := range v.account.Clusters {
		var cohorts []cohort
		index := map[string]int{}
		for i := range c.Nodes.Value {
			node := &c.Nodes.Value[i]
			key := class(c, node)
			at, seen := index[string(key)]
			if !seen {
				at, index[string(key)] = len(cohorts), len(cohorts)
				cohorts = append(cohorts, cohort{first: node})
				v.profilesInUse[node.Profile] = true
			}
			cohorts[at].ids = append(cohorts[at].ids, node.ID)
		}
		for _, cohort := range cohorts {
			v.members[cohort.first.ID] = cohort.ids
		}
		v.cohorts[keyOf(c)] = cohorts
		v.pools[keyOf(c)] = distinctPools(c, class)
	}
}

type classifier struct {
	view  *View
	sieve *iam.Classifier
	// blind says that SCPs are unread, and so may look at anything.
	blind bool
	// ownership holds the values that rules and fixes compare Karpenter's tags with.
	ownership map[string]bool

	keys []string
	buf  bytes.Buffer
}

func newClassifier(v *View) *classifier {
	ownership := map[string]bool{"owned": true}
	for _, c := range v.account.Clusters {
		ownership[c.Name] = true
	}
	return &classifier{view: v, sieve: iam.NewClassifier(v.allPolicies()), blind: v.account.SCPsUnread(), ownership: ownership}
}

// class is equal for two nodes only if they are alike. It is valid until the next call.
func (k *classifier) class(c *snapshot.Cluster, node *snapshot.Instance) []byte {
	k.buf.Reset()
	k.write(node.Profile, node.Metadata.Tokens, strconv.FormatBool(node.Spot),
		strconv.FormatBool(node.CapacityReservation != ""), strconv.FormatBool(node.PlacementGroup != ""),
		strconv.Itoa(k.sieve.Resource(k.view.instanceARN(c, node.ID))))
	for key, value := range conditionKeys(node) {
		k.write(strconv.Itoa(k.sieve.Value(key, value)))
	}
	if k.blind {
		k.write(node.Type, node.Zone, node.Tenancy)
	}

	k.keys = k.keys[:0]
	for key := range node.Tags {
		k.keys = append(k.keys, key)
	}
	slices.Sort(k.keys)
	for _, key := range k.keys {
		value := node.Tags[key]
		class := strconv.Itoa(k.sieve.Tag(key, value))
		switch {
		case k.blind && !identifiesNode(key), k.ownership[value] && !karpenter.IsUserTag(key):
			k.write(key, "="+value)
		case class != "0" || !karpenter.IsUserTag(key):
			k.write(key, class)
		}
	}
	return k.buf.Bytes()
}

func (k *classifier) write(parts ...string) {
	for _, part := range parts {
		k.buf.WriteString(part)
		k.buf.WriteByte(0)
	}
}

// identifiesNode reports whether a tag's value differs from launch to launch.
func identifiesNode(key string) bool {
	return key == karpenter.NameTag || key == karpenter.NodeClaimTag || strings.HasPrefix(key, "aws:ec2")
}

// allPolicies returns every policy that may be asked about one of the account's nodes.
func (v *View) allPolicies() []*iam.Policy {
	var documents []string
	for _, policy := range v.account.Policies {
		documents = append(documents, policy.Value.Document)
	}
	for _, role := range v.account.Roles {
		for _, policy := range role.Value.Inline.Value {
			documents = append(documents, policy.Document)
		}
	}
	for _, level := range v.account.Organization.Value.SCPs.Value {
		for _, policy := range level.Policies {
			documents = append(documents, policy.Document)
		}
	}
	for _, c := range v.account.Clusters {
		for _, association := range c.EKS.Value.Associations.Value {
			documents = append(documents, association.SessionPolicy)
		}
	}

	var policies []*iam.Policy
	for _, document := range documents {
		if policy, _ := v.parser.Parse(iam.Identity, document); policy != nil {
			policies = append(policies, policy)
		}
	}
	return policies
}
