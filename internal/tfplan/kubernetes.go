package tfplan

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Manifest is a Kubernetes object that a plan applies or deletes.
type Manifest struct {
	Address string
	// Before and After are YAML or JSON, and empty where there is no object.
	Before, After []byte
	// Unknown says that After, or a part of it, is known only after apply.
	Unknown bool
	// Deletes says that the old object is deleted, even if a new one then takes its name.
	Deletes bool
}

// HelmRelease is one that a plan installs, changes or uninstalls.
type HelmRelease struct {
	Address string
	// Chart is the name, without its repository, of the chart that is installed afterwards,
	// and Uninstalls that of the one that is uninstalled first. Either may be empty.
	Chart, Uninstalls string
	// Version is empty if the plan leaves it as it is, or if VersionUnknown is set.
	Version        string
	VersionUnknown bool
	ChangesValues  bool
	// ClusterName is the value of that name, if it has one. No other is kept.
	ClusterName string
}

// kubernetesValues holds the attributes that are read of the Kubernetes, kubectl and Helm
// providers' resources.
type kubernetesValues struct {
	Manifest jsontext.Value `json:"manifest"`
	// The provider shows this form of yaml_body in a plan, with sensitive fields hidden.
	ParsedBody   looseString    `json:"yaml_body_parsed"`
	Body         looseString    `json:"yaml_body"`
	Chart        looseString    `json:"chart"`
	Version      looseString    `json:"version"`
	Values       jsontext.Value `json:"values"`
	Set          jsontext.Value `json:"set"`
	SetList      jsontext.Value `json:"set_list"`
	SetSensitive jsontext.Value `json:"set_sensitive"`
	// ApplyOnly leaves a kubectl_manifest's object in the cluster when the resource is destroyed.
	ApplyOnly bool           `json:"apply_only"`
	Metadata  jsontext.Value `json:"metadata"`
	Data      struct {
		MapRoles *string `json:"mapRoles"`
	} `json:"data"`
}

// helmSettings leaves out the sensitive ones, so that nothing is taken from them.
func (v kubernetesValues) helmSettings() string {
	return string(v.Values) + string(v.Set) + string(v.SetList)
}

func (v kubernetesValues) chartName() string {
	if v.Chart == "" {
		return ""
	}
	return path.Base(string(v.Chart))
}

// objectMetadata is what is read of the metadata block of a ConfigMap or a service account.
type objectMetadata struct {
	Name        string `json:"name"`
	Namespace   string `json:"namespace"`
	Annotations struct {
		Role string `json:"eks.amazonaws.com/role-arn,omitempty"`
	} `json:"annotations"`
}

func (v kubernetesValues) metadata() objectMetadata {
	var blocks []objectMetadata
	if json.Unmarshal(v.Metadata, &blocks) != nil || len(blocks) != 1 {
		return objectMetadata{}
	}
	return blocks[0]
}

func (v kubernetesValues) isAWSAuth() bool { return v.metadata().Name == "aws-auth" }

func (v kubernetesValues) serviceAccountManifest() []byte {
	metadata, _ := json.Marshal(v.metadata()) // it was decoded from JSON
	return fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": %s}`, metadata)
}

// awsAuthManifest returns nil if the resource sets no mapRoles.
func (v kubernetesValues) awsAuthManifest() []byte {
	if !v.isAWSAuth() || v.Data.MapRoles == nil {
		return nil
	}
	rows, _ := json.Marshal(*v.Data.MapRoles) // it was decoded from JSON
	return fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "aws-auth"}, "data": {"mapRoles": %s}}`, rows)
}

func (v kubernetesValues) text() []byte {
	if v.Manifest.Kind() == '{' {
		return v.Manifest
	}
	return []byte(cmp.Or(v.ParsedBody, v.Body))
}

// clusterNameValue finds it in the JSON of a YAML or JSON values file, or of a set block.
var clusterNameValue = regexp.MustCompile(`clusterName(?:\\?"?:\s*\\?["']?|"[^{}]*?"value":\s*")([\w.-]+)`)

// readKubernetes sets r.manifest, r.awsAuth or r.release, if r is one that the plan changes.
func (r *Resource) readKubernetes(data jsontext.Value, options json.Options) error {
	isManifest := r.Type == "kubernetes_manifest" || r.Type == "kubectl_manifest"
	isConfigMap := strings.HasPrefix(r.Type, "kubernetes_config_map")
	isServiceAccount := strings.HasPrefix(r.Type, "kubernetes_service_account")
	isRead, changes := isManifest || isConfigMap || isServiceAccount || r.Type == "helm_release", r.Creates || r.Updates || r.Destroys
	if !isRead || !changes {
		return nil
	}
	var values struct {
		Change struct {
			Before  kubernetesValues `json:"before"`
			After   kubernetesValues `json:"after"`
			Unknown any              `json:"after_unknown"`
		} `json:"change"`
	}
	if err := json.Unmarshal(data, &values, options); err != nil {
		return err
	}
	before, after := values.Change.Before, values.Change.After
	unknown := func(attribute string) bool { return marksAny(maskField(values.Change.Unknown, attribute)) }
	if isManifest {
		r.manifest = &Manifest{
			Address: r.Address, Before: before.text(), After: after.text(),
			Unknown: unknown("manifest") || unknown("yaml_body"), Deletes: r.Destroys && !before.ApplyOnly,
		}
		return nil
	}
	if isServiceAccount {
		// A role that is known only after apply is a new one, which is judged where the plan creates it.
		roleUnknown := marksAny(maskField(maskItem(maskField(values.Change.Unknown, "metadata"), 0), "annotations"))
		if r.Updates && !roleUnknown && after.metadata() != before.metadata() {
			r.manifest = &Manifest{Address: r.Address, After: after.serviceAccountManifest()}
		}
		return nil
	}
	if isConfigMap {
		if before.isAWSAuth() || after.isAWSAuth() {
			r.awsAuth = &Manifest{
				Address: r.Address, Before: before.awsAuthManifest(), After: after.awsAuthManifest(),
				Unknown: maskField(maskField(values.Change.Unknown, "data"), "mapRoles") == true, Deletes: r.Destroys,
			}
		}
		return nil
	}
	settings, oldSettings := after.helmSettings(), before.helmSettings()
	r.release = &HelmRelease{
		Address: r.Address, Chart: after.chartName(), VersionUnknown: unknown("version"),
		ChangesValues: settings != oldSettings || !bytes.Equal(after.SetSensitive, before.SetSensitive) ||
			slices.ContainsFunc([]string{"values", "set", "set_list", "set_sensitive"}, unknown),
	}
	if r.Destroys {
		r.release.Uninstalls = before.chartName()
	}
	if !r.remains {
		settings = oldSettings
	}
	if r.Creates || after.Version != before.Version {
		r.release.Version = string(after.Version)
	}
	if match := clusterNameValue.FindStringSubmatch(settings); match != nil {
		r.release.ClusterName = match[1]
	}
	return nil
}

// marksAny reports whether a mask is true anywhere.
func marksAny(mask any) bool {
	switch mask := mask.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(mask)), marksAny)
	case []any:
		return slices.ContainsFunc(mask, marksAny)
	}
	return mask == true
}

func (p *Plan) addKubernetes(r *Resource) {
	if r.manifest != nil {
		p.Manifests = append(p.Manifests, *r.manifest)
	}
	if r.awsAuth != nil {
		p.AWSAuth = append(p.AWSAuth, *r.awsAuth)
	}
	if r.release != nil {
		p.HelmReleases = append(p.HelmReleases, *r.release)
	}
}
