package input

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// policySignatures hold all that the account's policies or the built-in rules can
// tell of a node or launch. TestEveryFieldIsInASignature keeps them complete.
type policySignatures struct {
	view       *View
	classifier *iam.Classifier
	// scpsUnread means that some policy may look at anything.
	scpsUnread bool
	// ownership holds the values that rules and fixes compare Karpenter's tags with.
	ownership map[string]bool

	keys []string
	buf  bytes.Buffer
}

func newPolicySignatures(v *View, policies []*iam.Policy) *policySignatures {
	ownership := map[string]bool{karpenter.OwnedValue: true}
	for _, c := range v.resolved.Installs {
		ownership[c.NameSetting] = true
	}
	return &policySignatures{view: v, classifier: iam.NewClassifier(policies), scpsUnread: v.account.SCPsUnread(), ownership: ownership}
}

// ofNode works on the instance, because building a Node for each of a large fleet
// would take most of a scan's time.
func (s *policySignatures) ofNode(c *install.Install, node *snapshot.Instance) []byte {
	s.buf.Reset()
	s.write(node.Profile, node.Metadata.Tokens, strconv.FormatBool(node.Spot), strconv.FormatBool(c.IsUnclaimed(node.ID)), strconv.FormatBool(node.Windows), strconv.FormatBool(c.Unjoined[node.ID]),
		strconv.FormatBool(node.CapacityReservation != ""), strconv.FormatBool(node.PlacementGroup != ""),
		strconv.FormatBool(s.view.resolved.Settings.IsStarting(node)), strconv.Itoa(s.classifier.Resource(s.view.instanceARN(c, node.ID))))
	for key, value := range conditionKeys(node) {
		s.write(strconv.Itoa(s.classifier.Value(key, value)))
	}
	if s.scpsUnread {
		s.write(node.Type, node.Zone, node.Tenancy)
	}
	s.writeTags(node.Tags)
	if era := eraOf(c, node); !c.OutOfScope && !era.IsComplete(node.Tags) {
		s.writeTags(era.Missing(node.Tags, namesOf(c, node)))
	}
	return s.buf.Bytes()
}

func (s *policySignatures) ofLaunch(launch Launch, resources map[string]Resource) []byte {
	var used []string
	for _, id := range slices.Concat(launch.Subnets, launch.SecurityGroups, launch.Images) {
		s.buf.Reset()
		s.writeResource(resources[id])
		used = append(used, s.buf.String())
	}

	s.buf.Reset()
	s.write(lists.Set(used)...)
	node := launch.Node
	// A request's keys count even if no condition names them: aws:TagKeys sees them all.
	fmt.Fprintf(&s.buf, "%q", [][]string{lists.Keys(launch.Tags), launch.UnconfirmedTags, launch.UnknownTags})
	fmt.Fprint(&s.buf, launch.TagsGuessed, launch.Features, node.Spot, node.CapacityReservation != "", node.PlacementGroup != "")
	s.write(string(node.ProfileState), strconv.FormatBool(node.Role == ""))
	for _, keys := range append(slices.Clip(launch.Volumes), launch.NetworkInterface) {
		s.writeContext(keys)
	}
	s.write(node.Context["ec2:MetadataHttpTokens"]...)
	s.writeTags(launch.Tags)
	s.writeTags(node.MissingTags)
	s.writeResource(node.Resource)
	s.writeResource(launch.Template)
	if launch.Profile != nil {
		s.writeResource(*launch.Profile)
	}
	return s.buf.Bytes()
}

func (s *policySignatures) writeResource(r Resource) {
	arn, _ := iam.ParseARN(r.ARN)
	s.write(arn.Type(), arn.Account, strconv.Itoa(s.classifier.Resource(r.ARN)))
	s.write(r.UnknownTags...)
	s.writeContext(r.Context)
	s.writeTags(r.Tags)
}

func (s *policySignatures) writeContext(context iam.Context) {
	for _, key := range lists.Keys(context) {
		s.write(key)
		for _, value := range context[key] {
			s.write(strconv.Itoa(s.classifier.Value(key, value)))
			// The evaluator derives the owner's organization from its account.
			if s.scpsUnread || key == "aws:ResourceAccount" {
				s.write(value)
			}
		}
	}
	s.write("end of keys")
}

func (s *policySignatures) writeTags(tags map[string]string) {
	s.keys = s.keys[:0]
	for key := range tags {
		s.keys = append(s.keys, key)
	}
	slices.Sort(s.keys)
	for _, key := range s.keys {
		value := tags[key]
		class := s.classifier.Tag(key, value)
		switch {
		case s.scpsUnread && !differsByLaunch(key), s.ownership[value] && !karpenter.IsUserTag(key):
			s.write(key, "="+value)
		case class != 0 || !karpenter.IsUserTag(key):
			s.write(key, strconv.Itoa(class))
		}
	}
	s.write("end of tags")
}

func (s *policySignatures) write(parts ...string) {
	for _, part := range parts {
		s.buf.WriteString(part)
		s.buf.WriteByte(0)
	}
}

func differsByLaunch(tagKey string) bool {
	return tagKey == karpenter.NameTag || tagKey == karpenter.NodeClaimTag || strings.HasPrefix(tagKey, "aws:ec2")
}

// allPolicies returns every policy of a role that rules can ask about a node.
func (v *View) allPolicies() []*iam.Policy {
	var policies []*iam.Policy
	seen := map[*iam.Policy]bool{nil: true}
	for _, c := range v.resolved.Installs {
		for _, role := range c.Roles() {
			for _, layer := range v.Principal(c, role).Layers {
				for _, named := range v.parser.Layer(layer).Policies {
					if !seen[named.Policy] {
						seen[named.Policy], policies = true, append(policies, named.Policy)
					}
				}
			}
		}
	}
	return policies
}
