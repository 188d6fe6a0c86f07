package kube

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// chartName is the value of the label app.kubernetes.io/name, unless the chart's
// nameOverride is set.
const chartName = "karpenter"

type podSpec struct {
	ServiceAccountName string      `json:"serviceAccountName"`
	Containers         []container `json:"containers"`
}

// controller returns the container that runs Karpenter. Its name, its image and the
// chart's label can each be changed, so any one sign is enough.
func (s podSpec) controller(of metadata) (container, bool) {
	return lists.Find(s.Containers, func(c container) bool {
		repository, _ := c.splitImage()
		return c.has("KARPENTER_SERVICE") || strings.HasSuffix(repository, "karpenter/controller") ||
			(of.Labels.Name == chartName && c.Name == "controller")
	})
}

func (s podSpec) serviceAccount(namespace string) snapshot.ServiceAccount {
	return snapshot.NewServiceAccount(namespace, cmp.Or(s.ServiceAccountName, "default"))
}

// splitImage reads REPOSITORY:TAG@DIGEST, in which the repository may have a port.
func (c container) splitImage() (repository, tag string) {
	tagged, _, _ := strings.Cut(c.Image, "@")
	folder, last := path.Split(tagged)
	name, tag, _ := strings.Cut(last, ":")
	return folder + name, tag
}

// versionIn drops what else a tag or label holds, but for a placeholder, which is reported.
func versionIn(text string) string {
	if version, err := karpenter.ParseVersion(text); err == nil {
		return version.String()
	}
	return placeholder.FindString(text)
}

func (o *Objects) addDeployment(from object) error {
	var in struct {
		envelope
		Spec struct {
			Replicas *int `json:"replicas"`
			Selector struct {
				MatchLabels map[string]string `json:"matchLabels"`
			} `json:"selector"`
			Template struct {
				Spec podSpec `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
	}
	if err := from.decode(&in); err != nil {
		return err
	}
	meta, pod := in.Metadata.value, in.Spec.Template.Spec
	controller, isKarpenter := pod.controller(meta)
	if !isKarpenter {
		return nil
	}
	_, tag := controller.splitImage()
	o.Deployments = append(o.Deployments, snapshot.Deployment{
		Namespace: meta.Namespace, Name: meta.Name, ServiceAccount: pod.serviceAccount(meta.Namespace),
		ImageTag: versionIn(tag), VersionLabel: versionIn(meta.Labels.Version), ScaledToZero: in.Spec.Replicas != nil && *in.Spec.Replicas == 0,
		Settings: controller.settings(), Credentials: controller.credentials(),
		UsesKubeconfig: controller.has("KUBECONFIG") || controller.flag("kubeconfig").Found(),
	})
	labels := in.Spec.Selector.MatchLabels
	o.podSelectors = append(o.podSelectors, strings.Join(lists.Map(lists.Keys(labels), func(key string) string { return key + "=" + labels[key] }), ","))
	return nil
}

func (o *Objects) addPod(from object) error {
	var in struct {
		envelope
		Spec   podSpec `json:"spec"`
		Status struct {
			Phase string `json:"phase"`
		} `json:"status"`
	}
	if err := from.decode(&in); err != nil {
		return err
	}
	meta := in.Metadata.value
	ended := !meta.DeletedAt.IsZero() || slices.Contains([]string{"Succeeded", "Failed"}, in.Status.Phase)
	if controller, isKarpenter := in.Spec.controller(meta); isKarpenter && !ended {
		o.pods = append(o.pods, snapshot.Pod{
			Name: meta.Name, CreatedAt: meta.CreatedAt.UTC(), ServiceAccount: in.Spec.serviceAccount(meta.Namespace), Credentials: controller.credentials(),
		})
	}
	return nil
}

func (o *Objects) addServiceAccount(from object) error {
	var in envelope
	if err := from.decode(&in); err != nil {
		return err
	}
	meta := in.Metadata.value
	snapshot.Put(&o.ServiceAccountRoles, string(snapshot.NewServiceAccount(meta.Namespace, meta.Name)), meta.Annotations.Role)
	return nil
}
