// Package kube reads Karpenter's objects from a Kubernetes API or from manifests,
// with one decoder for both. It keeps only chosen fields, so that no user data,
// annotation or unrelated variable leaves it, and it concludes nothing.
package kube

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// Objects are what was decoded, in the order in which it was met.
type Objects struct {
	Deployments []snapshot.Deployment
	Classes     []snapshot.NodeClass
	Pools       []snapshot.NodePool
	Claims      []snapshot.NodeClaim
	// ServiceAccountRoles and GlobalSettings are as in snapshot.Kubernetes.
	ServiceAccountRoles map[string]string
	GlobalSettings      map[string]snapshot.ControllerSettings
	// AWSAuth is Found if the ConfigMap was among the objects.
	AWSAuth snapshot.Lookup[[]snapshot.RoleMapping]
	// Versions holds the API version in which a manifest writes each class and pool, by kind and name.
	Versions map[string]string

	pods []snapshot.Pod
	// podSelectors holds the label selector of each of Deployments.
	podSelectors []string
}

// A resource is a kind of object that the package reads.
type resource struct {
	group  string
	kind   snapshot.Kind
	plural string
	// versions are those that decode understands, the preferred first.
	versions []string
	// decode adds what is kept of an object to the objects.
	decode func(*Objects, object) error
}

const (
	coreGroup     = "karpenter.sh"
	providerGroup = "karpenter.k8s.aws"
	autoModeGroup = "eks.amazonaws.com"
)

var (
	deployments     = resource{"apps", "Deployment", "deployments", []string{"v1"}, (*Objects).addDeployment}
	pods            = resource{"", "Pod", "pods", []string{"v1"}, (*Objects).addPod}
	serviceAccounts = resource{"", "ServiceAccount", "serviceaccounts", []string{"v1"}, (*Objects).addServiceAccount}
	configMaps      = resource{"", "ConfigMap", "configmaps", []string{"v1"}, (*Objects).addConfigMap}
)

// A row in one of these is all that the reader, the manifests and the printed RBAC
// need in order to take in another kind.
var (
	classResources = []resource{
		{providerGroup, snapshot.KindEC2NodeClass, "ec2nodeclasses", []string{"v1", "v1beta1"}, (*Objects).addEC2NodeClass},
		{providerGroup, snapshot.KindAWSNodeTemplate, "awsnodetemplates", []string{"v1alpha1"}, (*Objects).addNodeTemplate},
		{autoModeGroup, snapshot.KindAutoModeClass, "nodeclasses", []string{"v1"}, (*Objects).addAutoModeClass},
	}
	poolResources = []resource{
		{coreGroup, snapshot.KindNodePool, "nodepools", []string{"v1", "v1beta1"}, (*Objects).addNodePool},
		{coreGroup, snapshot.KindProvisioner, "provisioners", []string{"v1alpha5"}, (*Objects).addProvisioner},
	}
	claimResources = []resource{
		{coreGroup, snapshot.KindNodeClaim, "nodeclaims", []string{"v1", "v1beta1"}, (*Objects).addClaim},
		{coreGroup, snapshot.KindMachine, "machines", []string{"v1alpha5"}, (*Objects).addClaim},
	}
)

// An object is one Kubernetes object as JSON.
type object struct {
	kind    snapshot.Kind
	version string
	json    jsontext.Value
	// isManifest says that no API server has checked it.
	isManifest bool
}

// decode ignores the fields that into lacks.
func (o object) decode(into any) error { return json.Unmarshal(o.json, into) }

// decodeAll is decode for a type that lists every field of its kind, so that any
// other in a manifest is a mistake. A server may be newer, and is believed.
func (o object) decodeAll(into any) error {
	return json.Unmarshal(o.json, into, json.RejectUnknownMembers(o.isManifest))
}

// ifManifest makes a check that an API server has already made of any other object.
func (o object) ifManifest(check func() error) error {
	if !o.isManifest {
		return nil
	}
	return check()
}

// ignored is a field that may have any value, and is not kept.
type ignored struct{}

func (*ignored) UnmarshalJSONFrom(decoder *jsontext.Decoder) error { return decoder.SkipValue() }

// lenient is a field whose own unknown fields are never a mistake.
type lenient[T any] struct{ value T }

func (l *lenient[T]) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &l.value) }

// envelope is what surrounds the spec and status of every object.
type envelope struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   lenient[metadata] `json:"metadata"`
}

type metadata struct {
	Name      string    `json:"name"`
	Namespace string    `json:"namespace"`
	CreatedAt time.Time `json:"creationTimestamp"`
	DeletedAt time.Time `json:"deletionTimestamp"`
	Labels    struct {
		Name    string `json:"app.kubernetes.io/name"`
		Version string `json:"app.kubernetes.io/version"`
	} `json:"labels"`
	Annotations struct {
		Role string `json:"eks.amazonaws.com/role-arn"`
	} `json:"annotations"`
}

func (e envelope) ref(kind snapshot.Kind) snapshot.ObjectRef {
	return snapshot.ObjectRef{Kind: kind, Name: e.Metadata.value.Name}
}

// splitAPIVersion returns an empty group for the core API.
func splitAPIVersion(apiVersion string) (group, version string) {
	if group, version, found := strings.Cut(apiVersion, "/"); found {
		return group, version
	}
	return "", apiVersion
}

type condition struct {
	Type   string    `json:"type"`
	Status string    `json:"status"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"lastTransitionTime"`
}

func conditionsOf(conditions []condition) (byType snapshot.Conditions) {
	for _, c := range conditions {
		snapshot.Put((*map[string]snapshot.Condition)(&byType), c.Type, snapshot.Condition{Status: c.Status, Reason: c.Reason, Since: c.Since.UTC()})
	}
	return byType
}

// A fieldError is a value that the API server would refuse.
type fieldError struct {
	field   jsontext.Pointer
	problem string
}

func (e *fieldError) Error() string { return fieldName(e.field) + " " + e.problem }

func require(parent jsontext.Pointer, field string, has bool) error {
	if has {
		return nil
	}
	return &fieldError{parent, "must have " + field}
}

// fieldName writes a pointer as Kubernetes names a field.
func fieldName(field jsontext.Pointer) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(field), "/"), "/", ".")
}
