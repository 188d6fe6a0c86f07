package karpenter

// Call is an AWS call that the controller makes. karpenter.yaml explains the fields.
type Call struct {
	Job     Job      `json:"job" yaml:"job"`
	Action  string   `json:"action" yaml:"action"`
	On      Target   `json:"on" yaml:"on"`
	Creates []string `json:"creates" yaml:"creates"`
	Uses    []string `json:"uses" yaml:"uses"`
	Feature Feature  `json:"feature" yaml:"feature"`
	Effect  Effect   `json:"effect" yaml:"effect"`
	Without string   `json:"without" yaml:"without"`
	Unless  string   `json:"unless" yaml:"unless"`
	// Exception is a setting that spares the call. It counts only in ExceptionVersions.
	Exception         Exception `json:"-" yaml:"exception"`
	ExceptionVersions Range     `json:"-" yaml:"exception_versions"`
	// MaybeUntagged says that creating may not take ec2:CreateTags.
	MaybeUntagged bool `json:"maybe_untagged" yaml:"maybe_untagged"`
	// ImageDisks says that the call sends no volume settings.
	ImageDisks bool  `json:"image_disks" yaml:"image_disks"`
	Versions   Range `json:"-" yaml:"versions"`
}

// Job is what the controller makes a call for. One rule judges each job.
type Job string

// The jobs of Release.Calls, then those of Release.LifecycleCalls.
const (
	JobLaunch       Job = "launch"
	JobValidate     Job = "validate"
	JobRead         Job = "read"
	JobProfile      Job = "profile"
	JobInterruption Job = "interruption"

	JobPassRole       Job = "pass-role"
	JobTag            Job = "tag"
	JobTerminate      Job = "terminate"
	JobDeleteTemplate Job = "delete-template"
	JobDeleteProfile  Job = "delete-profile"
)

// Target names the resources of a call. rego/lib/targets builds the requests
// for each one, and the empty Target is the resource *.
type Target string

// Effect is what happens when IAM denies a call.
type Effect string

// The effects of a denial, the worst first.
const (
	// EffectFatal means that the controller exits at start.
	EffectFatal Effect = "fatal"
	// EffectTermination means that instances keep running.
	EffectTermination Effect = "termination"
	// EffectLaunch means that no new node starts.
	EffectLaunch Effect = "launch"
	// EffectDegraded means that the controller loses what Call.Without says.
	EffectDegraded Effect = "degraded"
)

// Feature is an optional part of Karpenter. Its calls are needed only where it is in use.
type Feature string

// The features. karpenter.yaml says when each is in use.
const (
	FeatureCapacityReservation Feature = "capacity-reservation"
	FeatureClusterLookup       Feature = "cluster-lookup"
	FeatureDefaultAMI          Feature = "default-ami"
	FeatureEKS                 Feature = "eks"
	FeatureManagedProfile      Feature = "managed-profile"
	FeatureOwnParameter        Feature = "own-parameter"
	FeaturePlacementGroup      Feature = "placement-group"
	FeaturePricing             Feature = "pricing"
	FeatureQueue               Feature = "queue"
	FeatureSpot                Feature = "spot"
	FeatureZonalShift          Feature = "zonal-shift"
)
