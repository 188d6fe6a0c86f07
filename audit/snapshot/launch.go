package snapshot

// TemplateData is what the latest version of a launch template asks for. User data
// may hold secrets, and is never kept.
type TemplateData struct {
	// Profile is an instance profile's name or ARN.
	Profile string `json:"profile,omitempty"`
	// Image and SecurityGroups hold IDs.
	Image          string   `json:"image,omitempty"`
	SecurityGroups []string `json:"securityGroups,omitempty"`
	Disks          []Disk   `json:"disks,omitempty"`
	Metadata       Metadata `json:"metadata,omitzero"`
	// PublicIP is nil if the subnet decides.
	PublicIP *bool `json:"publicIp,omitempty"`
}

// Disk is an EBS volume, or a request for one. A request leaves its zero fields to
// the image and the account's defaults.
type Disk struct {
	Device    string `json:"device,omitempty"`
	Type      string `json:"type,omitempty"`
	Encrypted *bool  `json:"encrypted,omitempty"`
	// KMSKey is a key's ID, alias or ARN. That of a volume is an ARN.
	KMSKey     string `json:"kmsKey,omitempty"`
	SizeGiB    int    `json:"sizeGiB,omitzero"`
	IOPS       int    `json:"iops,omitzero"`
	Throughput int    `json:"throughput,omitzero"`
}
