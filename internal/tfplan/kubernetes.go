package tfplan

import (
	"cmp"
	"path"
	"regexp"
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
}

// HelmRelease is one that a plan installs or changes.
type HelmRelease struct {
	Address string
	// Chart is the chart's name, without its repository.
	Chart string
	// Version is empty if the plan leaves it as it is, or if VersionUnknown is set.
	Version        string
	VersionUnknown bool
	ChangesValues  bool
	// ClusterName is the value of that name, if it has one. No other is kept.
	ClusterName string
}

// kubernetesValues holds the attributes of kubernetes_manifest, kubectl_manifest and
// helm_release that are read.
type kubernetesValues struct {
	Manifest jsontext.Value `json:"manifest"`
	// The provider shows this form of yaml_body in a plan, with sensitive fields hidden.
	ParsedBody looseString    `json:"yaml_body_parsed"`
	Body       looseString    `json:"yaml_body"`
	Chart      looseString    `json:"chart"`
	Version    looseString    `json:"version"`
	Values     jsontext.Value `json:"values"`
	Set        jsontext.Value `json:"set"`
}

func (v kubernetesValues) text() []byte {
	if v.Manifest.Kind() == '{' {
		return v.Manifest
	}
	return []byte(cmp.Or(v.ParsedBody, v.Body))
}

// clusterNameValue finds it in the JSON of a YAML or JSON values file, or of a set block.
var clusterNameValue = regexp.MustCompile(`clusterName(?:\\?"?:\s*\\?["']?|"[^{}]*?"value":\s*")([\w.-]+)`)

// readKubernetes sets r.manifest or r.release, if r is one that the plan changes.
func (r *Resource) readKubernetes(data jsontext.Value, options json.Options) error {
	isManifest := r.Type == "kubernetes_manifest" || r.Type == "kubectl_manifest"
	writes := r.Creates || r.Updates
	if wanted := (isManifest && (writes || r.Destroys)) || (r.Type == "helm_release" && writes); !wanted {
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
		r.manifest = &Manifest{Address: r.Address, Before: before.text(), After: after.text(), Unknown: unknown("manifest") || unknown("yaml_body")}
		return nil
	}
	settings := string(after.Values) + string(after.Set)
	r.release = &HelmRelease{
		Address: r.Address, Chart: path.Base(strings.TrimSuffix(string(after.Chart), "/")), VersionUnknown: unknown("version"),
		ChangesValues: settings != string(before.Values)+string(before.Set) || unknown("values") || unknown("set"),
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
		for _, field := range mask {
			if marksAny(field) {
				return true
			}
		}
	case []any:
		for _, item := range mask {
			if marksAny(item) {
				return true
			}
		}
	}
	return mask == true
}

func (p *Plan) addKubernetes(r *Resource) {
	if r.manifest != nil {
		p.Manifests = append(p.Manifests, *r.manifest)
	}
	if r.release != nil {
		p.HelmReleases = append(p.HelmReleases, *r.release)
	}
}
