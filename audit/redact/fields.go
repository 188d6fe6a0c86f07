package redact

import (
	"reflect"
	"strings"
	"time"
)

// A treatment is what becomes of the strings in a field.
type treatment string

const (
	// asWords is the default, so a field that is new to snapshots gives nothing away.
	asWords treatment = "words"
	// asDocument is for a policy or an event pattern.
	asDocument treatment = "document"
	// asMessage is for prose, of which only AWS's error code is kept.
	asMessage treatment = "message"
	// asOperation is for an IAM action, or else words.
	asOperation treatment = "operation"
	// kept is for values that AWS, Kubernetes or karpaudit chose, never the user.
	kept treatment = "kept"
	// keysKept and valuesKept are for maps of which only one side is such.
	keysKept   treatment = "keys kept"
	valuesKept treatment = "values kept"
	dropped    treatment = "dropped"
)

// treatments is by TYPE.FIELD. testdata/fields.txt shows the outcome for every field.
var treatments = byField(map[treatment]string{
	asDocument: `
		Account.TagPolicy Association.SessionPolicy EventRule.Pattern ListedRole.Trust Policy.Document
		QueueAttributes.Policy Role.Trust VPCEndpoint.Policy`,
	asMessage:   `Failure.Error Gap.Error Note.Message`,
	asOperation: `Failure.Operation Gap.Operation`,
	kept: `
		Account.Partition Scope.Regions Note.Region
		Lookup.State Failure.Refusal Gap.Kind Gap.Region Gap.Affects
		Addon.Version ControlPlane.AuthenticationMode ControlPlane.IPFamily ControlPlane.Version
		Metadata.Endpoint Metadata.Tags Metadata.Tokens
		Denial.Action Denial.Layer Event.Action Event.ErrorCode Event.InvokedBy EventTarget.Input
		Disk.Device Disk.Type Image.Architecture Resource.Zone
		Instance.Architecture Instance.State Instance.Tenancy Instance.Type Instance.Zone
		FailedLaunch.Reason KeyGrant.Operations KeyMetadata.Spec KeyMetadata.State VPCEndpoint.Region VPCEndpoint.Service
		Condition.Reason Condition.Status Credentials.Source
		NodeClaim.Conditions NodeClass.Conditions NodeClass.ImageFamily NodePool.CapacityTypes ObjectRef.Kind
		.FoundBy`,
	keysKept:   `Account.Regions`,
	valuesKept: `EKSCluster.AccessEntries EKSCluster.AccessPolicies`,
	dropped:    `Account.Simulations`,
})

func byField(fields map[treatment]string) map[string]treatment {
	all := map[string]treatment{}
	for how, names := range fields {
		for name := range strings.FieldsSeq(names) {
			all[name] = how
		}
	}
	return all
}

var timeType = reflect.TypeFor[time.Time]()

func fieldName(owner reflect.Type, field int) string {
	name, _, _ := strings.Cut(owner.Name(), "[")
	return name + "." + owner.Field(field).Name
}

// treatmentOf gives a look-up's value the treatment of the look-up. No other field inherits one.
func treatmentOf(owner reflect.Type, field int, outer treatment) treatment {
	name := fieldName(owner, field)
	if name == "Lookup.Value" {
		return outer
	}
	if how, listed := treatments[name]; listed {
		return how
	}
	return asWords
}

func (how treatment) ofKeys() treatment {
	if how == kept || how == keysKept {
		return kept
	}
	return asWords
}

func (how treatment) ofValues() treatment {
	switch how {
	case valuesKept:
		return kept
	case keysKept:
		return asWords
	default:
		return how
	}
}
