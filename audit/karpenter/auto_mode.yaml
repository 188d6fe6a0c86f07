# EKS Auto Mode is Karpenter run by AWS. Its source is closed, so this is read from the
# EKS User Guide and from AmazonEKSComputePolicy. karpenter.yaml explains the fields.
#
# Only the calls of the cluster role are here. EKS terminates nodes, deletes launch
# templates, creates and deletes profiles and makes most reads with its service-linked
# role, which no policy of the account or its organization can limit.

auto_mode:
  service: eks.amazonaws.com
  session_tags: {"eks:eks-cluster-name": "{cluster}"}
  policy_prefix: AmazonEKS
  launch_policy: AmazonEKSComputePolicy
  node_entry_type: EC2
  node_access_policy: AmazonEKSAutoNodePolicy

eras:
  - pool_key: "eks:kubernetes-node-pool-name"
    launch:
      kubernetes.io/cluster/{cluster}: owned
      eks:eks-cluster-name: "{cluster}"
      eks:kubernetes-node-class-name: "{class}"
      eks:kubernetes-node-pool-name: "{pool}"
    profile:
      eks:eks-cluster-name: "{cluster}"
    profile_prefix: eks-{region}-{cluster}-

features:
  capacity-reservation: a node class selects capacity reservations
  managed-profile: a node class sets spec.role
  placement-group: a node class selects a placement group
  spot: a node pool launches spot instances

calls:
  - {job: launch, action: "ec2:CreateLaunchTemplate", creates: [launch-template], effect: launch}
  - {job: launch, action: "ec2:CreateFleet", creates: [fleet, instance, volume], uses: [launch-template, subnet, image], effect: launch}
  - {job: launch, action: "ec2:RunInstances", creates: [instance, volume, network-interface], uses: [launch-template, subnet, security-group, image], effect: launch}
  - {job: launch, action: "ec2:RunInstances", creates: [spot-instances-request], feature: spot, effect: launch}
  - {job: launch, action: "ec2:RunInstances", uses: [capacity-reservation], feature: capacity-reservation, effect: launch}
  - {job: launch, action: "ec2:RunInstances", uses: [placement-group], feature: placement-group, effect: launch}
  - {job: profile, action: "iam:AddRoleToInstanceProfile", on: next-profile, feature: managed-profile, effect: launch}

lifecycle_calls:
  - {job: pass-role, action: "iam:PassRole", on: node-role, effect: launch}
  - {job: pass-role, action: "iam:PassRole", on: role-for-profile, feature: managed-profile, effect: launch}
