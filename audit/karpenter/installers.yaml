# The installers that write the controller's policy, and the releases and settings of
# each that cure a denial. This is advice only: no verdict depends on it.
#
# policy_names  patterns for the names that it gives its policies
# has, lacks    texts that its policies have, or lack
# cures         in order of release, so that each holds those before it
#   actions     those that it allows
#   on          the types of resource, if not all
#   tags        keys that a request must carry, on its resource or for a new one
#   has, lacks  texts of the policies that are without the cure
#   advice      what to do

- name: the karpenter module of terraform-aws-eks
  policy_names: [KarpenterIRSA-*, KarpenterController-*]
  cures:
    - actions: &profile_actions
        - iam:AddRoleToInstanceProfile
        - iam:CreateInstanceProfile
        - iam:DeleteInstanceProfile
        - iam:GetInstanceProfile
        - iam:RemoveRoleFromInstanceProfile
        - iam:TagInstanceProfile
      lacks: [iam:CreateInstanceProfile]
      advice: set enable_karpenter_instance_profile_creation = true in v19.21, or upgrade to v20 (v21 for Karpenter 1.0 and later)
    - actions: [ec2:TerminateInstances, ec2:DeleteLaunchTemplate, ec2:RunInstances]
      on: [instance, launch-template]
      tags: &owned_by_pool ["kubernetes.io/cluster/{cluster}", karpenter.sh/nodepool]
      has: [karpenter.sh/discovery]
      advice: upgrade to v20 (v21 for Karpenter 1.0 and later), which tests Karpenter's own tags in place of karpenter.sh/discovery
    - &v1_tags
      actions: [ec2:CreateTags]
      on: [instance]
      tags: *owned_by_pool
      has: [karpenter.sh/nodeclaim]
      lacks: ["eks:eks-cluster-name"]
      advice: set enable_v1_permissions = true in v20.24 or later, or upgrade to v21
    - &reservation_launch
      actions: [ec2:RunInstances, ec2:CreateFleet]
      on: [capacity-reservation]
      lacks: [capacity-reservation/]
      advice: upgrade to v21
    - &list_profiles
      actions: [iam:ListInstanceProfiles]
      lacks: [iam:ListInstanceProfiles]
      advice: upgrade to v21.2 or later
    - &reservation_read
      actions: [ec2:DescribeCapacityReservations]
      lacks: [ec2:DescribeCapacityReservations]
      advice: upgrade to v21.3.1 or later
    - &placement_launch
      actions: [ec2:RunInstances, ec2:CreateFleet]
      on: [placement-group]
      lacks: [placement-group/]
      advice: &v21_19 upgrade to v21.19 or later
    - &placement_read
      actions: [ec2:DescribePlacementGroups]
      lacks: [ec2:DescribePlacementGroups]
      advice: *v21_19
    - &instance_status
      actions: [ec2:DescribeInstanceStatus]
      lacks: [ec2:DescribeInstanceStatus]
      advice: *v21_19

- name: Karpenter's CloudFormation template
  policy_names: [KarpenterController*Policy-*]
  # The guide for migrating from Cluster Autoscaler gives its own policy the same name.
  lacks: [ConditionalEC2Termination]
  cures:
    - actions: [ec2:CreateFleet, ec2:RunInstances, ec2:CreateLaunchTemplate, ec2:CreateTags, ec2:TerminateInstances, ec2:DeleteLaunchTemplate]
      tags: *owned_by_pool
      has: [karpenter.sh/provisioner-name]
      lacks: [karpenter.sh/nodepool]
      advice: deploy that of your Karpenter version (0.32 or later), and keep the old policy until the provisioners' nodes are gone
    - actions: *profile_actions
      lacks: [iam:CreateInstanceProfile]
      advice: deploy that of your Karpenter version (0.32 or later), and keep the old policy until the provisioners' nodes are gone
    - {<<: *v1_tags, advice: deploy that of your Karpenter version (1.0 or later)}
    - {<<: *reservation_launch, advice: deploy that of your Karpenter version (1.3 or later)}
    - {<<: *reservation_read, advice: deploy that of your Karpenter version (1.3 or later)}
    - {<<: *list_profiles, advice: deploy that of your Karpenter version (1.7 or later)}
    - {<<: *placement_launch, advice: &v1_11 "deploy that of your Karpenter version (1.11 or later), and attach all of its policies"}
    - {<<: *placement_read, advice: *v1_11}
    - {<<: *instance_status, advice: "deploy that of your Karpenter version (1.12 or later), and attach all of its policies"}

- name: terraform-aws-eks-blueprints-addons
  policy_names: ["*"]
  has: [ec2:ResourceTag/Name, '"*karpenter*"']
  lacks: [ConditionalEC2Termination]
  cures:
    - actions: [ec2:TerminateInstances]
      tags: ["kubernetes.io/cluster/{cluster}"]
      advice: upgrade to v1.13 or later, which tests the cluster's tag in place of Name
