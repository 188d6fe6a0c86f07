package kube

import (
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/karpaudit/karpaudit/internal/lists"
)

//go:embed rbac.yaml.tmpl
var rbacTemplate string

// WriteRBAC writes the least roles that Client.Read needs for a Karpenter in the
// namespace, bound to the group karpaudit.
func WriteRBAC(w io.Writer, namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("%q is not the name of a namespace", namespace)
	}
	listed := map[string]string{}
	everywhere := slices.Concat([]resource{deployments}, classResources, poolResources, claimResources)
	for group, resources := range lists.GroupBy(everywhere, func(r resource) string { return r.group }) {
		listed[group] = strings.Join(lists.Map(resources, func(r resource) string { return r.plural }), ", ")
	}
	return template.Must(template.New("").Parse(rbacTemplate)).Execute(w, struct {
		Listed    map[string]string
		Namespace string
	}{listed, namespace})
}
