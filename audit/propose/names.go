package propose

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// arn returns the ARN that r has after apply, or "" if that cannot be told.
func (a *applier) arn(r *tfplan.Resource) string {
	if arn := r.After.TextOf("arn"); arn != "" {
		return arn
	}
	path := cmp.Or(r.After.TextOf("path"), "/")
	switch r.Type {
	case tfplan.Role:
		return a.globalARN(r, "role"+path+r.Name())
	case "data." + tfplan.Role:
		// Its name does not give its path, but a role that was listed does.
		return a.roleARN(r.Name())
	case tfplan.Policy:
		return a.globalARN(r, "policy"+path+r.Name())
	case tfplan.InstanceProfile:
		return a.globalARN(r, "instance-profile"+path+r.Name())
	case tfplan.OIDCProvider:
		if url := r.After.TextOf("url"); url != "" {
			return a.globalARN(r, "oidc-provider/"+strings.TrimPrefix(url, "https://"))
		}
	case tfplan.Queue:
		return a.regionalARN(r, "sqs", r.Name())
	case tfplan.Key:
		return a.regionalARN(r, "kms", "key/"+r.Name())
	case tfplan.KeyAlias:
		return a.regionalARN(r, "kms", "alias/"+strings.TrimPrefix(r.Name(), "alias/"))
	case tfplan.EventRule:
		return a.ruleARN(r, r.After, r.Name())
	}
	return ""
}

func (a *applier) globalARN(r *tfplan.Resource, resource string) string {
	return fmt.Sprintf("arn:%s:iam::%s:%s", a.account.Partition, a.accountOf(r), resource)
}

func (a *applier) regionalARN(r *tfplan.Resource, service, resource string) string {
	region := a.regionOf(r)
	if region == "" {
		return ""
	}
	return fmt.Sprintf("arn:%s:%s:%s:%s:%s", a.account.Partition, service, region, a.accountOf(r), resource)
}

func (a *applier) ruleARN(r *tfplan.Resource, attributes tfplan.Value, name string) string {
	if bus := customBus(attributes); bus != "" {
		name = bus + "/" + name
	}
	return a.regionalARN(r, "events", "rule/"+name)
}

// customBus returns the name of a rule's or target's bus, unless it is the default.
func customBus(attributes tfplan.Value) string {
	if bus := iam.NameOf(attributes.TextOf("event_bus_name")); bus != "default" {
		return bus
	}
	return ""
}

func (a *applier) accountOf(r *tfplan.Resource) string {
	return cmp.Or(a.plan.LocationOf(r).Account, a.account.ID)
}

func (a *applier) regionOf(r *tfplan.Resource) string {
	return cmp.Or(a.plan.LocationOf(r).Region, a.defaultRegion)
}

// onlyRegionInUse returns the one region with Karpenter's nodes or launch
// templates or, if none has any, with an EKS cluster. If there are several, it is "".
func onlyRegionInUse(account *snapshot.Account) string {
	regions := lists.Prefer(lists.Keys(account.Regions), func(name string) bool {
		region := account.Regions[name]
		return len(region.Nodes.Value)+len(region.LaunchTemplates.Value)+len(region.Format1Clusters) > 0
	})
	regions = lists.Prefer(regions, func(name string) bool { return len(account.Regions[name].EKS) > 0 })
	if len(regions) != 1 {
		return ""
	}
	return regions[0]
}

// arnIn returns an attribute that holds the ARN of a resource of the given
// type. It reports false if the attribute stays unknown.
func (a *applier) arnIn(r *tfplan.Resource, attribute, kind string) (string, bool) {
	return a.resolve(r, attribute, kind, a.arn)
}

// nameIn is arnIn for an attribute that holds a name.
func (a *applier) nameIn(r *tfplan.Resource, attribute, kind string) (string, bool) {
	return a.resolve(r, attribute, kind, (*tfplan.Resource).Name)
}

func (a *applier) resolve(r *tfplan.Resource, attribute, kind string, identify func(*tfplan.Resource) string) (string, bool) {
	if v := r.After.Get(attribute); !v.Unknown {
		return v.Text, true
	}
	if referent := a.plan.Referent(r, attribute, kind); referent != nil {
		if id := identify(referent); id != "" {
			return id, true
		}
	}
	if lookup := a.plan.Referent(r, attribute, "data."+kind); lookup != nil && lookup.HasKnownName() {
		if id := identify(lookup); id != "" {
			return id, true
		}
	}
	a.warnUnknown(r, attribute)
	return "", false
}

// resolveList returns what is known of a list of names or ARNs, and whether
// that is all of it.
func (a *applier) resolveList(r *tfplan.Resource, attribute, kind string, identify func(*tfplan.Resource) string) ([]string, bool) {
	list := r.After.Get(attribute)
	ids := list.Texts()
	if !list.HasUnknown() {
		return ids, true
	}
	sources, ok := a.plan.Trace(r, attribute, kind).Exactly(list.CountUnknown())
	// A list that is unknown as a whole may hold constants that the plan omits.
	if list.Unknown || !ok {
		a.warnUnknown(r, attribute)
		return ids, false
	}
	for _, s := range sources {
		ids = append(ids, identify(s.Resource))
	}
	return ids, true
}

// document returns an attribute that holds a JSON document, or "" if it stays
// unknown. A sensitive one stays unknown, since findings quote documents.
func (a *applier) document(r *tfplan.Resource, attribute string) string {
	v := r.After.Get(attribute)
	if v.Sensitive {
		a.warnSensitive(r, attribute)
		return ""
	}
	if !v.Unknown {
		return v.Text
	}
	text := a.renderer.Render(r, attribute)
	if text == "" {
		a.warnUnknown(r, attribute)
		return ""
	}
	if strings.Contains(text, tfplan.UnknownValue) {
		a.warnUnknown(r, "a part of "+attribute)
	}
	if a.plan.MayAlterDocument(r, attribute) {
		a.pendingAssumptions = append(a.pendingAssumptions, install.Doubt{
			Cause: r.Address + "." + attribute, IsUnlikely: true,
			Message: fmt.Sprintf("%s: %s was judged as the aws_iam_policy_document that it refers to. The plan would not show a function around that, such as replace().", r.Address, attribute),
			Remedy:  "If there is one, build the result in the document itself, with override_policy_documents if need be. If not, there is nothing to do.",
		})
	}
	return text
}
