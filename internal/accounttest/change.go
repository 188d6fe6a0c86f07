package accounttest

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Change is how an account differs from the healthy one of AddCluster, as data that a
// file can hold.
type Change struct {
	// Each of these statements replaces the one with its Sid in controller.json or
	// node.json, or else is added.
	ControllerPolicy Statements `json:"controllerPolicy"`
	NodePolicy       Statements `json:"nodePolicy"`

	// Each of these is a whole policy. The key is the region's default for disks.
	SecondControllerPolicy Statements `json:"secondControllerPolicy"`
	ControllerTrust        Statements `json:"controllerTrust"`
	QueuePolicy            Statements `json:"queuePolicy"`
	KeyPolicy              Statements `json:"keyPolicy"`

	// These are added: healthy clusters by name, instances by ID, instance profiles by
	// path and name, and calls by the controller.
	OtherClusters    []string                 `json:"otherClusters"`
	Instances        map[string]addedInstance `json:"instances"`
	InstanceProfiles map[string]addedProfile  `json:"instanceProfiles"`
	CloudTrail       []addedCall              `json:"cloudTrail"`

	// Missing names what does not exist: a key of removals, or a policy's ARN.
	Missing []string `json:"missing"`
}

// Statements are those of a policy, by Sid.
type Statements map[string]Statement

// Statement is an IAM statement. Most of its elements have several forms, which are left
// to the parser under test.
type Statement struct {
	Sid, Effect                            string          `json:",omitempty"`
	Principal, Action, Resource, Condition json.RawMessage `json:",omitempty"`
}

type addedInstance struct {
	Tags snapshot.Tags `json:"tags"`
}

type addedProfile struct {
	Role string        `json:"role"`
	Tags snapshot.Tags `json:"tags"`
}

type addedCall struct {
	Action     string `json:"action"`
	MinutesAgo int    `json:"minutesAgo"`
	ErrorCode  string `json:"errorCode"`
}

var removals = map[string]func(*Cluster){
	"podIdentityAssociation":   func(c *Cluster) { c.RemoveAssociation() },
	"controllerRole":           func(c *Cluster) { c.RemoveController() },
	"controllerActivity":       func(c *Cluster) { c.RemoveActivity() },
	"AWSServiceRoleForEC2Spot": func(c *Cluster) { c.SpotRole = snapshot.Missing[struct{}]() },
}

// Apply makes the change.
func (c *Cluster) Apply(change Change) error {
	c.changePolicies(change)
	c.addResources(change)
	for _, name := range change.Missing {
		switch {
		case removals[name] != nil:
			removals[name](c)
		case strings.Contains(name, ":policy/"):
			snapshot.Put(&c.Policies, name, snapshot.Missing[snapshot.Policy]())
		default:
			return fmt.Errorf("missing: %s is neither a policy's ARN nor one of %v", name, lists.Keys(removals))
		}
	}
	return nil
}

func (c *Cluster) changePolicies(change Change) {
	c.Policy = c.mergeStatements(c.Controller, change.ControllerPolicy)
	c.mergeStatements(c.NodeRole, change.NodePolicy)
	if change.SecondControllerPolicy != nil {
		arn := c.PutPolicy(iam.NameOf(c.Controller)+"-2", Document(change.SecondControllerPolicy.texts()...))
		c.EditRole(c.Controller, func(role *snapshot.Role) { role.Attached.Value = append(role.Attached.Value, arn) })
	}
	if change.ControllerTrust != nil {
		c.EditRole(c.Controller, func(role *snapshot.Role) { role.Trust = Document(change.ControllerTrust.texts()...) })
	}
	if change.QueuePolicy != nil {
		queue := c.Region.Queues[c.Queue]
		queue.Attributes.Value.Policy = Document(change.QueuePolicy.texts()...)
		c.Region.Queues[c.Queue] = queue
	}
	if change.KeyPolicy != nil {
		c.Region.Encryption.DefaultKey = snapshot.Have(c.PutKey(c.RegionName, "disks", change.KeyPolicy.texts()...))
	}
}

// mergeStatements changes the policy that PutRole gave a role, and returns its document.
func (c *Cluster) mergeStatements(role string, changed Statements) string {
	policy := c.Policies[c.Roles[role].Value.Attached.Value[0]].Value
	var healthy struct{ Statement []Statement }
	if err := json.Unmarshal([]byte(policy.Document), &healthy); err != nil {
		panic(err)
	}
	merged := Statements{}
	for _, statement := range healthy.Statement {
		merged[statement.Sid] = statement
	}
	maps.Copy(merged, changed)
	document := Document(merged.texts()...)
	c.PutPolicy(policy.Name, document)
	return document
}

func (s Statements) texts() []string {
	return lists.Map(lists.Keys(s), func(sid string) string {
		statement := s[sid]
		statement.Sid = sid
		text, err := json.Marshal(statement)
		if err != nil {
			panic(err)
		}
		return string(text)
	})
}

func (c *Cluster) addResources(change Change) {
	for _, name := range change.OtherClusters {
		c.AddCluster(c.RegionName, name)
	}
	for _, id := range lists.Keys(change.Instances) {
		node := c.AddNode(10 * Day)
		node.ID, node.Tags = id, change.Instances[id].Tags
	}
	for name, profile := range change.InstanceProfiles {
		c.PutProfile(name, c.RoleARN(profile.Role), 60*Day, profile.Tags)
	}
	for _, call := range change.CloudTrail {
		event := c.AddCall(c.Controller, time.Duration(call.MinutesAgo)*time.Minute)
		event.Action, event.ErrorCode = call.Action, call.ErrorCode
	}
}
