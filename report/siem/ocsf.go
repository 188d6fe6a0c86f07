package siem

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/describe"
)

// OCSFFinding is an OCSF 1.3 Compliance Finding with the cloud profile.
type OCSFFinding struct {
	CategoryUID  int             `json:"category_uid"`
	CategoryName string          `json:"category_name"`
	ClassUID     int             `json:"class_uid"`
	ClassName    string          `json:"class_name"`
	ActivityID   int             `json:"activity_id"`
	ActivityName string          `json:"activity_name"`
	TypeUID      int             `json:"type_uid"`
	TypeName     string          `json:"type_name"`
	Time         int64           `json:"time"`
	SeverityID   int             `json:"severity_id"`
	Severity     string          `json:"severity"`
	StatusID     int             `json:"status_id"`
	Status       string          `json:"status"`
	StatusDetail string          `json:"status_detail,omitempty"`
	Message      string          `json:"message"`
	Metadata     ocsfMetadata    `json:"metadata"`
	Info         ocsfInfo        `json:"finding_info"`
	Compliance   ocsfCompliance  `json:"compliance"`
	Cloud        ocsfCloud       `json:"cloud"`
	Resources    []ocsfResource  `json:"resources"`
	Remediation  ocsfRemediation `json:"remediation,omitzero"`
	Unmapped     ocsfUnmapped    `json:"unmapped"`
}

type ocsfMetadata struct {
	Version  string      `json:"version"`
	Profiles []string    `json:"profiles"`
	Product  ocsfProduct `json:"product"`
}

type ocsfProduct struct {
	Name       string `json:"name"`
	VendorName string `json:"vendor_name"`
	Version    string `json:"version,omitempty"`
}

type ocsfInfo struct {
	UID           string `json:"uid"`
	Title         string `json:"title"`
	Desc          string `json:"desc,omitempty"`
	FirstSeenTime int64  `json:"first_seen_time"`
}

type ocsfCompliance struct {
	Standards    []string `json:"standards"`
	Control      string   `json:"control"`
	Requirements []string `json:"requirements,omitempty"`
	StatusID     int      `json:"status_id"`
	Status       string   `json:"status"`
	StatusDetail string   `json:"status_detail,omitempty"`
}

type ocsfCloud struct {
	Provider string      `json:"provider"`
	Region   string      `json:"region,omitempty"`
	Account  ocsfAccount `json:"account"`
}

type ocsfAccount struct {
	UID    string `json:"uid"`
	Name   string `json:"name,omitempty"`
	TypeID int    `json:"type_id"`
	Type   string `json:"type"`
}

type ocsfResource struct {
	UID  string `json:"uid"`
	Type string `json:"type"`
}

type ocsfRemediation struct {
	Desc string `json:"desc"`
}

type ocsfUnmapped struct {
	Cluster string        `json:"cluster"`
	Status  report.Status `json:"status"`
	Change  report.Change `json:"change,omitempty"`
	Actions []string      `json:"actions"`
	// OCSF has no record for a gap. ScanComplete is false if there is one anywhere,
	// and ClusterComplete only if one bears on this finding's cluster.
	ScanComplete    bool `json:"scan_complete"`
	ClusterComplete bool `json:"cluster_complete"`
}

// ocsfEnum is a value of one of OCSF's enumerations, with its caption.
type ocsfEnum struct {
	id      int
	caption string
}

const ocsfClass = 2003

// OCSF returns a record for each open and each resolved finding.
func OCSF(r *report.Report) []OCSFFinding {
	events := make([]OCSFFinding, 0, len(r.Findings)+len(r.Resolved))
	for _, findings := range [][]report.Finding{r.Findings, r.Resolved} {
		for i := range findings {
			events = append(events, toOCSF(r, &findings[i]))
		}
	}
	return events
}

func toOCSF(r *report.Report, f *report.Finding) OCSFFinding {
	rule, account := r.Rule(f.Rule), accountOf(r, f.Account)
	activity, status, compliance := ocsfState(f)
	event := OCSFFinding{
		CategoryUID: 2, CategoryName: "Findings",
		ClassUID: ocsfClass, ClassName: "Compliance Finding",
		ActivityID: activity.id, ActivityName: activity.caption,
		TypeUID: ocsfClass*100 + activity.id, TypeName: "Compliance Finding: " + activity.caption,
		SeverityID: f.Severity.Rank() + 1, Severity: text.Capitalize(string(f.Severity)),
		StatusID: status.id, Status: status.caption,
		Time:    r.ScannedAt.UnixMilli(),
		Message: f.Message,
		Metadata: ocsfMetadata{
			Version: "1.3.0", Profiles: []string{"cloud"},
			Product: ocsfProduct{Name: "karpaudit", VendorName: "karpaudit", Version: r.ToolVersion},
		},
		Info: ocsfInfo{
			UID: f.ID, Title: titleOf(f, rule), Desc: text.JoinLines(rule.Description),
			FirstSeenTime: cmp.Or(f.FirstSeen, r.ScannedAt).UnixMilli(),
		},
		Compliance: ocsfCompliance{
			Standards: []string{"karpaudit"}, Control: f.Rule, Requirements: requirementsOf(rule),
			StatusID: compliance.id, Status: compliance.caption, StatusDetail: describe.Evidence(f),
		},
		Cloud: ocsfCloud{
			Provider: "AWS", Region: f.Region,
			Account: ocsfAccount{UID: f.Account, Name: account.Name, TypeID: 10, Type: "AWS Account"},
		},
		Remediation: ocsfRemediation{Desc: text.JoinLines(cmp.Or(f.Fix.Summary, rule.Remedy))},
		Unmapped: ocsfUnmapped{
			Cluster: f.Cluster, Status: f.Status, Change: f.Change, Actions: f.Evidence.Actions,
			ScanComplete: r.Complete, ClusterComplete: !r.HasGap(f.ClusterKey()),
		},
	}
	if slices.ContainsFunc(rule.Controls, report.IsNISTControl) {
		event.Compliance.Standards = append(event.Compliance.Standards, report.NISTStandard)
	}
	if f.Status == report.Waived {
		event.StatusDetail = describe.Waiver(f.Waiver)
	}
	for res := range resourcesOf(f, account.Partition) {
		event.Resources = append(event.Resources, ocsfResource{UID: res.id, Type: res.kind.cloudFormation})
	}
	return event
}

func ocsfState(f *report.Finding) (activity, status, compliance ocsfEnum) {
	if f.Change == report.Resolved {
		return ocsfEnum{3, "Close"}, ocsfEnum{4, "Resolved"}, ocsfEnum{1, "Pass"}
	}
	activity, status, compliance = ocsfEnum{2, "Update"}, ocsfEnum{1, "New"}, ocsfEnum{3, "Fail"}
	if f.Change == "" || f.Change == report.New {
		activity = ocsfEnum{1, "Create"}
	}
	if f.Status == report.Waived {
		status = ocsfEnum{3, "Suppressed"}
	}
	if f.StatusBeforeWaiver() == report.Unknown && f.LastKnown != report.Fail {
		compliance = ocsfEnum{2, "Warning"}
	}
	return activity, status, compliance
}
