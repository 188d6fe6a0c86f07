package tfplan

import (
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The resource types that other resources refer to.
const (
	Role            = "aws_iam_role"
	Policy          = "aws_iam_policy"
	InlinePolicy    = "aws_iam_role_policy"
	InstanceProfile = "aws_iam_instance_profile"
	OIDCProvider    = "aws_iam_openid_connect_provider"
	Cluster         = "aws_eks_cluster"
	Queue           = "aws_sqs_queue"
	EventRule       = "aws_cloudwatch_event_rule"
	EventTarget     = "aws_cloudwatch_event_target"
	Key             = "aws_kms_key"
	KeyAlias        = "aws_kms_alias"
	PolicyDocument  = "data.aws_iam_policy_document"
)

// The resource types that only refer to others.
const (
	Attachment              = "aws_iam_role_policy_attachment"
	SharedAttachment        = "aws_iam_policy_attachment"
	ExclusiveAttachments    = "aws_iam_role_policy_attachments_exclusive"
	ExclusiveInlinePolicies = "aws_iam_role_policies_exclusive"
	AccessEntry             = "aws_eks_access_entry"
	AccessPolicy            = "aws_eks_access_policy_association"
	Association             = "aws_eks_pod_identity_association"
	Addon                   = "aws_eks_addon"
	QueuePolicy             = "aws_sqs_queue_policy"
	KeyPolicy               = "aws_kms_key_policy"
	KeyGrant                = "aws_kms_grant"
	DefaultKey              = "aws_ebs_default_kms_key"
	EncryptionByDefault     = "aws_ebs_encryption_by_default"
	Endpoint                = "aws_vpc_endpoint"
	EndpointPolicy          = "aws_vpc_endpoint_policy"
	ReplicaKey              = "aws_kms_replica_key"
	ExternalKey             = "aws_kms_external_key"
	NodeGroup               = "aws_eks_node_group"
	LinkedRole              = "aws_iam_service_linked_role"
	Subnet                  = "aws_subnet"
	SecurityGroup           = "aws_security_group"
	Tag                     = "aws_ec2_tag"
	Image                   = "aws_ami"
	CopiedImage             = "aws_ami_copy"
	InstanceImage           = "aws_ami_from_instance"
	Parameter               = "aws_ssm_parameter"
)

// keptAttributes lists the only attributes that are kept of a plan, by resource type.
var keptAttributes = map[string][]string{
	Role: {
		"arn", "id", "name", "name_prefix", "path", "assume_role_policy", "permissions_boundary",
		"managed_policy_arns", "inline_policy", "tags", "tags_all",
	},
	Policy:                  {"arn", "id", "name", "name_prefix", "path", "policy"},
	InlinePolicy:            {"name", "name_prefix", "role", "policy"},
	Attachment:              {"role", "policy_arn"},
	SharedAttachment:        {"roles", "policy_arn"},
	ExclusiveAttachments:    {"role_name", "policy_arns"},
	ExclusiveInlinePolicies: {"role_name", "policy_names"},
	InstanceProfile:         {"arn", "id", "name", "name_prefix", "path", "role", "tags", "tags_all"},
	OIDCProvider:            {"arn", "url", "client_id_list"},
	Cluster:                 {"arn", "id", "name", "region", "role_arn", "access_config", "compute_config", "kubernetes_network_config"},
	NodeGroup:               {"arn", "region", "cluster_name", "node_role_arn"},
	Endpoint:                {"id", "region", "service_name", "policy"},
	EndpointPolicy:          {"vpc_endpoint_id", "policy"},
	ReplicaKey:              {"arn"},
	ExternalKey:             {"arn"},
	LinkedRole:              {"aws_service_name"},
	Subnet:                  {"id", "tags", "tags_all"},
	SecurityGroup:           {"id", "tags", "tags_all"},
	Tag:                     {"resource_id", "key", "value"},
	Image:                   {"id"},
	CopiedImage:             {"id"},
	InstanceImage:           {"id"},
	Parameter:               {"arn"},
	AccessEntry:             {"access_entry_arn", "region", "cluster_name", "principal_arn", "type"},
	AccessPolicy:            {"region", "cluster_name", "principal_arn", "policy_arn", "access_scope"},
	Association: {
		"association_arn", "region", "cluster_name", "namespace", "service_account",
		"role_arn", "target_role_arn", "disable_session_tags", "policy",
	},
	Addon:               {"arn", "region", "cluster_name", "addon_name", "addon_version", "configuration_values", "preserve", "service_account_role_arn", "pod_identity_association"},
	Queue:               {"arn", "id", "url", "region", "name", "name_prefix", "policy", "kms_master_key_id"},
	QueuePolicy:         {"region", "queue_url", "policy"},
	EventRule:           {"arn", "id", "region", "name", "name_prefix", "event_bus_name", "event_pattern", "state", "is_enabled"},
	EventTarget:         {"arn", "region", "rule", "event_bus_name", "target_id", "role_arn", "input", "input_path", "input_transformer"},
	Key:                 {"arn", "id", "key_id", "region", "policy", "is_enabled", "customer_master_key_spec", "tags", "tags_all"},
	KeyAlias:            {"arn", "region", "name", "name_prefix", "target_key_id"},
	KeyPolicy:           {"region", "key_id", "policy"},
	KeyGrant:            {"region", "key_id", "grant_id", "grantee_principal", "operations", "constraints"},
	DefaultKey:          {"region", "key_arn"},
	EncryptionByDefault: {"region", "enabled"},
	// Of a look-up that is put off until apply, the plan still shows the name.
	"data." + Role:    {"name"},
	"data." + Cluster: {"name"},
	PolicyDocument: {
		"json", "minified_json", "version", "statement",
		"source_policy_documents", "override_policy_documents", "source_json", "override_json",
	},
	// Of the awscc provider's resources, only the attributes that say what they bear on are kept.
	"awscc_eks_access_entry":             {"principal_arn"},
	"awscc_eks_addon":                    {"addon_name"},
	"awscc_eks_cluster":                  {"name"},
	"awscc_eks_nodegroup":                {"node_role"},
	"awscc_eks_pod_identity_association": {"role_arn", "service_account"},
	"awscc_events_rule":                  {"targets"},
	"awscc_iam_instance_profile":         {"instance_profile_name", "roles"},
	"awscc_iam_managed_policy":           {"managed_policy_name", "roles"},
	"awscc_iam_oidc_provider":            {"url"},
	"awscc_iam_role":                     {"role_name"},
	"awscc_iam_role_policy":              {"role_name"},
	"awscc_iam_service_linked_role":      {"aws_service_name"},
	"awscc_kms_alias":                    {"target_key_id"},
	"awscc_kms_key":                      {"key_id"},
	"awscc_kms_replica_key":              {"key_id"},
	"awscc_sqs_queue":                    {"queue_name"},
	"awscc_sqs_queue_inline_policy":      {"queue"},
}

var errUnknownAction = errors.New("the plan holds an action that this release does not know; upgrade karpaudit")

// Resource is one instance of a resource block, and what the plan does to it.
type Resource struct {
	// Address is module, block and key together, as in
	// module.a["x"].aws_iam_role.b[0].
	Address, Module, block, key string
	// Type is the type, after "data." for a data source.
	Type string
	// A replacement both destroys and creates. A deferred read counts as creating.
	Creates, Updates, Destroys bool
	// CreatesBeforeDestroy is set by the lifecycle argument create_before_destroy.
	CreatesBeforeDestroy bool
	// MovedAccount is the ID of the account that an aws_organizations_account moves to another parent.
	MovedAccount string
	// remains says that Terraform manages the instance after apply.
	remains       bool
	Before, After Value
	// location is where the resource's own ARN says that it is, if it has one yet.
	location Location
	config   resourceConfig
	// manifest, awsAuth and release are set only if the plan changes one in Kubernetes.
	manifest, awsAuth *Manifest
	release           *HelmRelease
}

// Changes reports whether the plan writes the attribute.
func (r *Resource) Changes(attribute string) bool {
	return r.Creates || !r.Before.Get(attribute).Equal(r.After.Get(attribute))
}

// Sets is Changes for an attribute that the provider computes when the
// configuration leaves it out.
func (r *Resource) Sets(attribute string) bool {
	_, configured := r.config.Expressions[attribute]
	return r.Changes(attribute) && (configured || !r.After.Get(attribute).Unknown)
}

// Name returns the name that r has after apply. One that Terraform has yet to
// generate gets a stand-in for its suffix, the same wherever it is referred to.
func (r *Resource) Name() string {
	if name := r.After.TextOf("name"); name != "" {
		return name
	}
	return fmt.Sprintf("%sknown-after-apply-%08x", r.After.TextOf("name_prefix"), crc32.ChecksumIEEE([]byte(r.Address)))
}

// HasKnownName reports whether enough of r's name is known to match patterns against.
func (r *Resource) HasKnownName() bool {
	return r.After.TextOf("name") != "" || r.After.TextOf("name_prefix") != ""
}

// resourceChange decodes an element of resource_changes.
type resourceChange struct {
	resource    *Resource
	unsupported bool
}

// changeHeader is what is decoded of every resource.
type changeHeader struct {
	Address string `json:"address"`
	Mode    string `json:"mode"`
	Type    string `json:"type"`
	Change  struct {
		Actions []string `json:"actions"`
		Before  struct {
			ARN looseString `json:"arn"`
		} `json:"before"`
	} `json:"change"`
}

// changeValues is decoded only for the types in keptAttributes.
type changeValues struct {
	Change struct {
		Before         map[string]any `json:"before"`
		After          map[string]any `json:"after"`
		AfterUnknown   any            `json:"after_unknown"`
		AfterSensitive any            `json:"after_sensitive"`
	} `json:"change"`
}

func (c *resourceChange) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	data, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	var header changeHeader
	if err := json.Unmarshal(data, &header, decoder.Options()); err != nil {
		return err
	}
	r := &Resource{Address: header.Address, Type: header.Type}
	r.Module, r.block, r.key = SplitAddress(header.Address)
	if header.Mode == "data" {
		r.Type = "data." + r.Type
	}
	c.resource = r

	known := r.setActions(header.Change.Actions)
	// A target's arn is that of what it sends to, which may be anywhere.
	if strings.HasPrefix(r.Type, "aws_") && r.Type != EventTarget {
		r.location = Locate(string(header.Change.Before.ARN))
	}
	attributes, supported := keptAttributes[r.Type]
	if !supported {
		c.unsupported = r.isUnsupported(data)
		return r.readKubernetes(data, decoder.Options())
	}
	if !known {
		return errUnknownAction
	}

	var values changeValues
	if err := json.Unmarshal(data, &values, decoder.Options()); err != nil {
		return err
	}
	change := values.Change
	r.After = newObject(change.After, change.AfterUnknown, change.AfterSensitive, attributes)
	if r.Destroys || r.Updates {
		r.Before = newObject(change.Before, nil, nil, attributes)
	}
	r.location = r.location.or(locationIn(r.After)).or(locationIn(r.Before))
	return nil
}

// setActions reports whether it knew them all.
func (r *Resource) setActions(actions []string) bool {
	for _, action := range actions {
		switch action {
		case "create", "read":
			r.Creates, r.remains = true, true
		case "update":
			r.Updates, r.remains = true, true
		case "delete":
			r.Destroys, r.CreatesBeforeDestroy = true, r.Creates
		case "no-op":
			r.remains = true
		case "forget":
			// The object leaves Terraform's state and stays in AWS.
		default:
			return false
		}
	}
	return len(actions) > 0
}
