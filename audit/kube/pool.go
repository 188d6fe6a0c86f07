package kube

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// constraints holds the fields that a NodePool's template and a Provisioner share.
type constraints struct {
	Requirements []struct {
		Key       string   `json:"key"`
		Operator  string   `json:"operator"`
		Values    []string `json:"values"`
		MinValues ignored  `json:"minValues"`
	} `json:"requirements"`
	Taints        ignored `json:"taints"`
	StartupTaints ignored `json:"startupTaints"`
}

var allCapacityTypes = []snapshot.CapacityType{snapshot.OnDemand, snapshot.Spot, snapshot.Reserved}

// capacityTypes returns those that pass the label and every requirement, or byDefault
// if none of them speaks of the capacity type.
func (c constraints) capacityTypes(labels map[string]string, byDefault ...snapshot.CapacityType) []snapshot.CapacityType {
	allowed := allCapacityTypes
	labelled, constrained := labels[karpenter.CapacityTypeLabel]
	if constrained {
		allowed = []snapshot.CapacityType{snapshot.CapacityType(labelled)}
	}
	for _, requirement := range c.Requirements {
		if requirement.Key != karpenter.CapacityTypeLabel {
			continue
		}
		constrained = true
		allowed = lists.Filter(allowed, func(capacity snapshot.CapacityType) bool {
			listed := slices.Contains(requirement.Values, string(capacity))
			return map[string]bool{"In": listed, "NotIn": !listed, "Exists": true}[requirement.Operator]
		})
	}
	if !constrained {
		return byDefault
	}
	return allowed
}

// checkCapacityTypes keeps a misspelt type or operator from reading as a pool that needs less.
func (c constraints) checkCapacityTypes(at jsontext.Pointer) error {
	for i, requirement := range c.Requirements {
		for _, value := range requirement.Values {
			if requirement.Key == karpenter.CapacityTypeLabel && !slices.Contains(allCapacityTypes, snapshot.CapacityType(value)) {
				return &fieldError{at + jsontext.Pointer(fmt.Sprintf("/requirements/%d/values", i)), fmt.Sprintf("holds %q, which is no capacity type", value)}
			}
		}
	}
	if len(c.capacityTypes(nil, allCapacityTypes...)) == 0 {
		return &fieldError{at + "/requirements", "allow no capacity type; check their operators and values"}
	}
	return nil
}

type classReference struct {
	Group      string `json:"group"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// nodePoolSpec holds every field of v1beta1 and v1.
type nodePoolSpec struct {
	Template struct {
		Metadata struct {
			Labels      map[string]string `json:"labels"`
			Annotations ignored           `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			constraints
			Class classReference `json:"nodeClassRef"`

			ExpireAfter ignored `json:"expireAfter"`
			GracePeriod ignored `json:"terminationGracePeriod"`
			Kubelet     ignored `json:"kubelet"`
			Resources   ignored `json:"resources"`
		} `json:"spec"`
	} `json:"template"`

	Disruption struct {
		Budgets          ignored `json:"budgets"`
		ConsolidateAfter ignored `json:"consolidateAfter"`
		Policy           ignored `json:"consolidationPolicy"`
		ExpireAfter      ignored `json:"expireAfter"`
	} `json:"disruption"`
	Limits   ignored `json:"limits"`
	Replicas ignored `json:"replicas"`
	Weight   ignored `json:"weight"`
}

func (r classReference) isAutoMode() bool {
	return cmp.Or(r.Group, path.Dir(r.APIVersion)) == autoModeGroup
}

func (o *Objects) addNodePool(from object) error {
	var in struct {
		envelope
		Spec   nodePoolSpec `json:"spec"`
		Status ignored      `json:"status"`
	}
	if err := from.decodeAll(&in); err != nil {
		return err
	}
	template := in.Spec.Template
	pool := snapshot.NodePool{
		ObjectRef:     in.ref(from.kind),
		Class:         snapshot.ObjectRef{Kind: snapshot.KindEC2NodeClass, Name: template.Spec.Class.Name},
		CapacityTypes: template.Spec.capacityTypes(template.Metadata.Labels, allCapacityTypes...),
	}
	if template.Spec.Class.isAutoMode() {
		pool.Class.Kind = snapshot.KindAutoModeClass
	}
	o.Pools = append(o.Pools, pool)
	return from.ifManifest(func() error {
		const at = "/spec/template/spec"
		class, isBeta := template.Spec.Class, from.version == "v1beta1"
		return cmp.Or(
			require(at, "a nodeClassRef with a name", class.Name != ""),
			require(at+"/nodeClassRef", "group", class.Group != "" || isBeta), require(at+"/nodeClassRef", "kind", class.Kind != "" || isBeta),
			require(at, "requirements", template.Spec.Requirements != nil), template.Spec.checkCapacityTypes(at))
	})
}

type provisionerSpec struct {
	constraints
	Labels      map[string]string `json:"labels"`
	ProviderRef classReference    `json:"providerRef"`
	Provider    *nodeTemplateSpec `json:"provider"`

	Annotations   ignored `json:"annotations"`
	Consolidation ignored `json:"consolidation"`
	Kubelet       ignored `json:"kubeletConfiguration"`
	Limits        ignored `json:"limits"`
	AfterEmpty    ignored `json:"ttlSecondsAfterEmpty"`
	UntilExpired  ignored `json:"ttlSecondsUntilExpired"`
	Weight        ignored `json:"weight"`
}

func (o *Objects) addProvisioner(from object) error {
	var in struct {
		envelope
		Spec   provisionerSpec `json:"spec"`
		Status ignored         `json:"status"`
	}
	if err := from.decodeAll(&in); err != nil {
		return err
	}
	spec := in.Spec
	pool := snapshot.NodePool{ObjectRef: in.ref(from.kind), CapacityTypes: spec.capacityTypes(spec.Labels, snapshot.OnDemand)}
	if spec.Provider != nil {
		pool.InlineClass = new(spec.Provider.class(pool.ObjectRef))
	} else {
		pool.Class = snapshot.ObjectRef{Kind: snapshot.KindAWSNodeTemplate, Name: spec.ProviderRef.Name}
	}
	o.Pools = append(o.Pools, pool)
	return from.ifManifest(func() error {
		if spec.Provider != nil {
			return cmp.Or(spec.Provider.check("/spec/provider"), spec.checkCapacityTypes("/spec"))
		}
		return cmp.Or(require("/spec", "providerRef or provider", spec.ProviderRef.Name != ""), spec.checkCapacityTypes("/spec"))
	})
}

func (o *Objects) addClaim(from object) error {
	var in struct {
		envelope
		Spec struct {
			Class classReference `json:"nodeClassRef"`
		} `json:"spec"`
		Status struct {
			// ProviderID is aws:///ZONE/INSTANCE.
			ProviderID string      `json:"providerID"`
			Conditions []condition `json:"conditions"`
		} `json:"status"`
	}
	if err := from.decode(&in); err != nil {
		return err
	}
	_, instance := path.Split(in.Status.ProviderID)
	claim := snapshot.NodeClaim{ObjectRef: in.ref(from.kind), Instance: instance, DeletedAt: in.Metadata.value.DeletedAt.UTC()}
	claim.AutoMode = in.Spec.Class.isAutoMode()
	if claim.Instance == "" || !claim.DeletedAt.IsZero() {
		claim.Conditions = conditionsOf(in.Status.Conditions)
	}
	o.Claims = append(o.Claims, claim)
	return nil
}
