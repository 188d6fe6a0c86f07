package audit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/internal/kubetest"
)

func autoModeClass(name string, spec ...string) string {
	return fmt.Sprintf("apiVersion: eks.amazonaws.com/v1\nkind: NodeClass\nmetadata: {name: %s}\nspec:\n  snatPolicy: Random\n  %s\n", name, kubetest.WithSelectors(spec))
}

func autoModePool(name, class string) string {
	return strings.Replace(kubetest.Pool(name, class), "karpenter.k8s.aws, kind: EC2NodeClass", "eks.amazonaws.com, kind: NodeClass", 1)
}

const autoModeRole = "role: staging-auto-node"

func TestAutoModeClassInManifests(t *testing.T) {
	for name, test := range map[string]struct {
		spec, want []string
	}{
		"like the built-in one":  {[]string{autoModeRole}, nil},
		"with a tag":             {[]string{autoModeRole, "tags: {team: data}"}, []string{"fail cannot-launch"}},
		"with a closed key":      {[]string{autoModeRole, "ephemeralStorage: {size: 80Gi, kmsKeyID: alias/closed}"}, []string{keyClosed}},
		"with Karpenter's role":  {[]string{"role: staging-node"}, []string{"fail node-cannot-join"}},
		"with a missing profile": {[]string{"instanceProfile: eks-gone"}, []string{"fail cannot-launch"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newStaging().TurnOnAutoMode()
			m.AddCluster(m.RegionName, "without-auto-mode")
			m.PutKey(m.RegionName, "closed")
			serve(t, m.Cluster)
			r := scan(t, Options{Manifests: manifests(autoModeClass("data", test.spec...), autoModePool("data", "data"))})
			wantVerdicts(t, r, test.want...)
			wantExit(t, r, len(test.want))
		})
	}
}

func TestAutoModeClassForAClusterWithoutItIsAGap(t *testing.T) {
	o := offline(newStaging())
	o.Manifests = manifests(autoModeClass("data", autoModeRole))
	wantTexts(t, scan(t, o).Gaps, "NodeClass data", "EKS Auto Mode")
}

func TestEachControllerGetsItsOwnObjects(t *testing.T) {
	b := newBothSides()
	m := b.TurnOnAutoMode()
	m.AddNode("data", "data", teamTag) // its class shows that the tag came later
	b.objects["auto class"], b.objects["auto pool"] = autoModeClass("default", autoModeRole), autoModePool("general-purpose", "default")
	b.objects["data class"], b.objects["data pool"] = autoModeClass("data", autoModeRole), autoModePool("data", "data")
	b.serve(t)
	wantVerdicts(t, scan(t, Options{}))

	b.objects["refused claim"] = `apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: data-1}
spec: {nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass, name: data}}
status: {conditions: [{type: Launched, status: "False", reason: Unauthorized}]}
`
	b.serve(t)
	r := scan(t, Options{})
	if wantVerdicts(t, r, "unknown unexplained-refusal"); r.Findings[0].Role != m.ClusterRole {
		t.Errorf("the refusal is laid on %s", r.Findings[0].Role)
	}

	b.objects["data class"] = autoModeClass("data", autoModeRole, "tags: {team: data}")
	b.serve(t)
	wantVerdicts(t, scan(t, Options{}), "fail cannot-launch")
}

func TestAutoModeClassGoesToTheClusterThatHasIt(t *testing.T) {
	m := newAutoMode()
	m.AddCluster(m.RegionName, "with-karpenter")
	o := offline(m.Cluster)
	o.Clusters, o.Manifests = nil, manifests(autoModeClass("data", autoModeRole, "tags: {team: data}"))
	wantVerdicts(t, scan(t, o), "fail cannot-launch")
}
