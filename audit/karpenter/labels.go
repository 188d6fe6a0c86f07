package karpenter

// CapacityTypeLabel is the label by which a pool allows spot, on-demand or reserved nodes.
const CapacityTypeLabel = "karpenter.sh/capacity-type"
