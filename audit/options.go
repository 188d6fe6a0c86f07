// Package audit is karpaudit as a Go API: read AWS or a snapshot, apply a
// proposed change, run the rules, and prove the fixes.
package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/karpaudit/karpaudit/audit/collect"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// DefaultRole is the role that is assumed in other accounts.
const DefaultRole = collect.DefaultRole

// Member is an account to scan, with what its organization says of it.
type Member = snapshot.Member

// Options say what to read and how to judge it. The zero value scans every
// enabled region of the account that the environment's credentials are for.
type Options struct {
	Profile           string
	Regions, Clusters []string
	// ControllerRoles and Versions are by cluster name. Versions[""] is for all.
	ControllerRoles, Versions map[string]string
	// Context holds condition keys that AWS cannot show, such as aws:SourceVpc.
	Context  map[string][]string
	SkipSCPs bool
	// KubeContexts are read in place of the EKS clusters where the scanner has an access entry.
	KubeContexts   []string
	SkipKubernetes bool
	// Confirm checks verdicts against AWS's simulator.
	Confirm bool
	// Redact has Collect replace the snapshot's names.
	Redact bool

	Org                    bool
	Accounts               []string
	AssumeRole, ExternalID string
	// SharedSettings says that the settings by cluster also serve other scans, so
	// one for a cluster that this scan does not find is a warning and no gap.
	SharedSettings bool
	// Members are scanned without reading Organizations again.
	Members []Member

	// Snapshot is judged in place of AWS.
	Snapshot *File
	// Policies replace roles' identity policies, and AddedPolicies join them.
	Policies, AddedPolicies []RoleFile
	// Plan is the output of terraform show -json.
	Plan *File
	// Manifests hold Kubernetes objects, which are judged as if applied.
	Manifests []Manifest
	// Rules holds custom Rego.
	Rules fs.FS

	// Timeout bounds the reading of AWS. Judging goes on for JudgingTime after that, or
	// after the context ends: by default a second.
	Timeout, JudgingTime time.Duration
	// Progress is told what is being read.
	Progress func(string)
	// Log is told, at the debug level, of each call and of why each role was chosen.
	Log *slog.Logger

	// saves says that what is read goes into a snapshot, against which a change may be judged later.
	saves bool
	// early is set if accounts may be judged as soon as they are read.
	early *earlyVerdicts
	// ungrouped has the built-in rules judge each node singly, for tests.
	ungrouped bool
}

// RoleFile is a policy file for a role, given by name or ARN.
type RoleFile struct {
	Role string
	File
}

func (o Options) proposes() bool {
	return o.comparesWithLive() || len(o.Policies)+len(o.AddedPolicies) > 0
}

// comparesWithLive reports whether only what the change makes worse sets the exit code.
func (o Options) comparesWithLive() bool { return o.Plan != nil || len(o.Manifests) > 0 }

func (o Options) validate() error {
	switch {
	case o.Confirm && o.Snapshot != nil:
		return errors.New("--confirm asks AWS, so it cannot be used with --snapshot")
	case o.Confirm && o.proposes():
		return errors.New("--confirm checks the live policies, so it cannot be used with --plan, --manifests, --policy or --add-policy")
	case len(o.KubeContexts) > 0 && (o.SkipKubernetes || o.Snapshot != nil):
		return errors.New("--kube-context reads a cluster, so it cannot be used with --skip-kubernetes or --snapshot")
	case o.Timeout < 0:
		return errors.New("--timeout cannot be negative")
	case o.ControllerRoles[""] != "":
		return fmt.Errorf("--controller-role takes CLUSTER=ROLE, not just %q", o.ControllerRoles[""])
	}
	return nil
}

func (o Options) parseVersions() (map[string]karpenter.Range, error) {
	parsed := map[string]karpenter.Range{}
	for cluster, text := range o.Versions {
		versions, err := karpenter.ParseVersion(text)
		if err != nil {
			return nil, fmt.Errorf("--karpenter-version: %w", err)
		}
		if nearest := karpenter.Nearest(versions); versions.Before(nearest) {
			return nil, fmt.Errorf("--karpenter-version: %s is older than %s, the first that karpaudit knows", text, nearest)
		}
		parsed[cluster] = versions
	}
	return parsed, nil
}
