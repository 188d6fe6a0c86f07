package siem

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/describe"
)

// Security Hub's limits. Lengths are applied in bytes, the stricter reading.
const (
	asffMaxID           = 512
	asffMaxTitle        = 256
	asffMaxDescription  = 1024
	asffMaxRemedy       = 512
	asffMaxField        = 2048
	asffMaxResources    = 32
	asffMaxRequirements = 32
	asffTime            = "2006-01-02T15:04:05.000Z"
	asffType            = "Software and Configuration Checks/AWS Security Best Practices"
)

// ASFFOptions names the Security Hub that imports the findings. An empty field
// stands for each finding's own partition, region or account.
type ASFFOptions struct {
	Partition, Region, Account string
	// Now is the findings' UpdatedAt, by default the time of the scan. Security
	// Hub ignores an update that is not later than the last.
	Now time.Time
}

// ASFFFinding is a finding in the AWS Security Finding Format.
type ASFFFinding struct {
	SchemaVersion         string             `json:"SchemaVersion"`
	ID                    string             `json:"Id"`
	ProductARN            string             `json:"ProductArn"`
	ProductName           string             `json:"ProductName"`
	CompanyName           string             `json:"CompanyName"`
	GeneratorID           string             `json:"GeneratorId"`
	AWSAccountID          string             `json:"AwsAccountId"`
	CreatedAt             string             `json:"CreatedAt"`
	UpdatedAt             string             `json:"UpdatedAt"`
	Title                 string             `json:"Title"`
	Description           string             `json:"Description"`
	Types                 []string           `json:"Types"`
	Severity              ASFFSeverity       `json:"Severity"`
	FindingProviderFields ASFFProviderFields `json:"FindingProviderFields"`
	Remediation           *ASFFRemediation   `json:"Remediation,omitempty"`
	ProductFields         map[string]string  `json:"ProductFields"`
	Resources             []ASFFResource     `json:"Resources"`
	Compliance            ASFFCompliance     `json:"Compliance"`
	RecordState           string             `json:"RecordState"`
}

// ASFFProviderFields holds the fields that a user's edits do not replace.
type ASFFProviderFields struct {
	Severity ASFFSeverity `json:"Severity"`
	Types    []string     `json:"Types"`
}

// ASFFSeverity is Security Hub's label beside ours.
type ASFFSeverity struct {
	Label    string `json:"Label"`
	Original string `json:"Original"`
}

// ASFFRemediation is how to repair a finding.
type ASFFRemediation struct {
	Recommendation ASFFRecommendation `json:"Recommendation"`
}

// ASFFRecommendation is the text of a repair.
type ASFFRecommendation struct {
	Text string `json:"Text"`
}

// ASFFResource is a resource in the audited account.
type ASFFResource struct {
	Type      string `json:"Type"`
	ID        string `json:"Id"`
	Partition string `json:"Partition"`
	Region    string `json:"Region,omitempty"`
}

// ASFFCompliance is the outcome of a check: PASSED, WARNING or FAILED.
type ASFFCompliance struct {
	Status string `json:"Status"`
	// RelatedRequirements are the controls that the rule tests.
	RelatedRequirements []string `json:"RelatedRequirements,omitempty"`
}

// ASFF returns the report's findings as active records and its resolved
// findings as archived ones.
func ASFF(r *report.Report, opts ASFFOptions) []ASFFFinding {
	records := make([]ASFFFinding, 0, len(r.Findings)+len(r.Resolved))
	for _, f := range r.Findings {
		records = append(records, toASFF(r, &f, opts))
	}
	for _, f := range r.Resolved {
		record := toASFF(r, &f, opts)
		record.RecordState, record.Compliance.Status = "ARCHIVED", "PASSED"
		records = append(records, record)
	}
	return records
}

func toASFF(r *report.Report, f *report.Finding, opts ASFFOptions) ASFFFinding {
	audited := accountOf(r, f.Account)
	importer := cmp.Or(opts.Account, f.Account)
	// A finding about a whole account has no region of its own.
	region := cmp.Or(opts.Region, f.Region, cmp.Or(audited.Regions...), "us-east-1")
	rule := r.Rule(f.Rule)
	requirements := requirementsOf(rule)

	severity := ASFFSeverity{Label: strings.ToUpper(string(f.Severity)), Original: string(f.Severity)}
	if f.Status == report.Waived {
		// An import cannot undo the workflow status SUPPRESSED, so that would outlive the waiver.
		severity.Label = "INFORMATIONAL"
	}
	record := ASFFFinding{
		SchemaVersion: "2018-10-08",
		ID:            text.Truncate("karpaudit/"+f.ID, asffMaxID),
		ProductARN: fmt.Sprintf("arn:%s:securityhub:%s:%s:product/%[3]s/default",
			cmp.Or(opts.Partition, audited.Partition), region, importer),
		ProductName:           "karpaudit",
		CompanyName:           "karpaudit",
		GeneratorID:           text.Truncate("karpaudit/"+f.Rule, asffMaxID),
		AWSAccountID:          importer,
		CreatedAt:             cmp.Or(f.FirstSeen, r.ScannedAt).UTC().Format(asffTime),
		UpdatedAt:             cmp.Or(opts.Now, r.ScannedAt).UTC().Format(asffTime),
		Title:                 text.Truncate(titleOf(f, rule), asffMaxTitle),
		Description:           text.Truncate(cmp.Or(text.Escape(f.Message), titleOf(f, rule)), asffMaxDescription),
		Types:                 []string{asffType},
		Severity:              severity,
		FindingProviderFields: ASFFProviderFields{Severity: severity, Types: []string{asffType}},
		ProductFields:         asffFields(f),
		Resources:             asffResources(f, audited.Partition),
		Compliance:            ASFFCompliance{Status: "WARNING", RelatedRequirements: requirements[:min(len(requirements), asffMaxRequirements)]},
		RecordState:           "ACTIVE",
	}
	if f.LastDecidedStatus() == report.Fail {
		record.Compliance.Status = "FAILED"
	}
	if remedy := cmp.Or(f.Fix.Summary, rule.Remedy); remedy != "" {
		record.Remediation = &ASFFRemediation{ASFFRecommendation{Text: text.Truncate(text.Escape(remedy), asffMaxRemedy)}}
	}
	return record
}

func asffFields(f *report.Finding) map[string]string {
	fields := map[string]string{
		"karpaudit/Account":       f.Account,
		"karpaudit/Region":        f.Region,
		"karpaudit/Cluster":       f.Cluster,
		"karpaudit/Rule":          f.Rule,
		"karpaudit/Status":        string(f.Status),
		"karpaudit/Change":        string(f.Change),
		"karpaudit/Actions":       strings.Join(f.Evidence.Actions, ", "),
		"karpaudit/Evidence":      describe.Evidence(f),
		"karpaudit/ResourceCount": strconv.Itoa(len(f.Resources)),
		"karpaudit/WaiverReason":  f.Waiver.Reason,
		"karpaudit/WaiverOwner":   f.Waiver.Owner,
		"karpaudit/WaiverExpires": f.Waiver.Expires,
	}
	maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	for key, value := range fields {
		fields[key] = text.Truncate(text.Escape(value), asffMaxField)
	}
	return fields
}

func asffResources(f *report.Finding, partition string) []ASFFResource {
	var resources []ASFFResource
	for res := range resourcesOf(f, partition) {
		resources = append(resources, ASFFResource{
			Type: res.kind.asff, ID: text.Truncate(text.Escape(res.id), asffMaxID), Partition: partition, Region: f.Region,
		})
		if len(resources) == asffMaxResources-1 {
			break
		}
	}
	account := ASFFResource{Type: "AwsAccount", ID: "AWS::::Account:" + f.Account, Partition: partition, Region: f.Region}
	return append(resources, account)
}
