package awstest

import (
	"encoding/hex"
	"net/http"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

const noSuchResource = "ResourceNotFoundException"

// eksOperation reads a path such as clusters/NAME/addons/NAME.
func eksOperation(method string, path []string) string {
	switch {
	case method != http.MethodGet:
		return method
	case len(path) == 1:
		return "ListClusters"
	case len(path) == 2:
		return "DescribeCluster"
	case len(path) == 5 && path[4] == "access-policies":
		return "ListAssociatedAccessPolicies"
	case len(path) == 3:
		return map[string]string{"pod-identity-associations": "ListPodIdentityAssociations"}[path[2]]
	}
	return map[string]string{"pod-identity-associations": "DescribePodIdentityAssociation", "addons": "DescribeAddon", "access-entries": "DescribeAccessEntry"}[path[2]]
}

var eksHandlers = map[string]handler{
	"ListClusters": func(r *request) any {
		clusters := r.region().EKS
		names, next := page(r, lists.Filter(lists.Keys(clusters), func(name string) bool { return clusters[name].ControlPlane.Found() }), "nextToken", "maxResults")
		return object{"clusters": names, "nextToken": next}
	},
	"DescribeCluster": withCluster(func(r *request, c *snapshot.EKSCluster, name string) any {
		plane := c.ControlPlane.Value
		return object{"cluster": object{
			"name": name, "version": plane.Version, "createdAt": plane.CreatedAt.Unix(), "identity": object{"oidc": object{"issuer": "https://" + plane.Issuer}},
			"kubernetesNetworkConfig": object{"ipFamily": plane.IPFamily}, "accessConfig": object{"authenticationMode": plane.AuthenticationMode},
			"endpoint": r.Endpoints[name].URL, "certificateAuthority": object{"data": r.Endpoints[name].Authority},
			"computeConfig":      object{"enabled": plane.AutoMode, "nodePools": plane.AutoModeConfig.BuiltInPools, "nodeRoleArn": plane.AutoModeConfig.NodeRole},
			"roleArn":            plane.AutoModeConfig.ClusterRole,
			"resourcesVpcConfig": object{"vpcId": plane.VPC, "subnetIds": plane.Subnets, "clusterSecurityGroupId": plane.SecurityGroup},
		}}
	}),
	"ListPodIdentityAssociations": withCluster(func(r *request, c *snapshot.EKSCluster, _ string) any {
		associations, next := page(r, values(c.Associations), "nextToken", "maxResults")
		return object{"nextToken": next, "associations": lists.Map(associations, func(a snapshot.Association) object {
			return object{"associationId": associationID(a), "namespace": a.Namespace, "serviceAccount": a.ServiceAccount}
		})}
	}),
	"DescribePodIdentityAssociation": withCluster(func(_ *request, c *snapshot.EKSCluster, id string) any {
		a, exists := lists.Find(values(c.Associations), func(a snapshot.Association) bool { return associationID(a) == id })
		if !exists {
			return notFound(noSuchResource, id)
		}
		return object{"association": object{
			"namespace": a.Namespace, "serviceAccount": a.ServiceAccount, "roleArn": a.Role,
			"targetRoleArn": a.TargetRole, "disableSessionTags": a.DisableSessionTags, "policy": a.SessionPolicy,
		}}
	}),
	"ListAssociatedAccessPolicies": withCluster(func(r *request, c *snapshot.EKSCluster, _ string) any {
		role := r.Params["path"][3]
		if !c.AccessEntries[role].Found() {
			return notFound(noSuchResource, role)
		}
		names, next := page(r, c.AccessPolicies[role].Value, "nextToken", "maxResults")
		return object{"nextToken": next, "associatedAccessPolicies": lists.Map(names, func(name string) object {
			return object{"policyArn": "arn:aws:eks::aws:cluster-access-policy/" + name, "accessScope": object{"type": "cluster"}}
		})}
	}),
	"DescribeAddon": withCluster(func(_ *request, c *snapshot.EKSCluster, name string) any {
		if addon := c.Addons[name]; addon.Found() {
			return object{"addon": object{"addonName": name, "addonVersion": addon.Value.Version, "serviceAccountRoleArn": addon.Value.Role}}
		}
		return notFound(noSuchResource, name)
	}),
	"DescribeAccessEntry": withCluster(func(_ *request, c *snapshot.EKSCluster, role string) any {
		if c.ControlPlane.Value.AuthenticationMode == snapshot.ConfigMapMode {
			return refusal{http.StatusBadRequest, "InvalidRequestException", "The cluster's authentication mode has no access entries."}
		}
		if entry := c.AccessEntries[role]; entry.Found() {
			return object{"accessEntry": object{"principalArn": role, "type": entry.Value}}
		}
		return notFound(noSuchResource, role)
	}),
}

func associationID(a snapshot.Association) string {
	return "a-" + hex.EncodeToString([]byte(a.Subject()))
}

// withCluster passes on the cluster in the path, and the path's last part.
func withCluster(answer func(r *request, c *snapshot.EKSCluster, last string) any) handler {
	return func(r *request) any {
		path := r.Params["path"]
		if c := r.region().EKS[path[1]]; c != nil && c.ControlPlane.Found() {
			return answer(r, c, path[len(path)-1])
		}
		return notFound(noSuchResource, path[1])
	}
}
