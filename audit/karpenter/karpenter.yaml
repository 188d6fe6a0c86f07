# What each version of Karpenter tags and calls, read from its source.
# Versions are inclusive: "0.32..0.37", "1.7..", or none for all of them.
# In tags and names, {cluster}, {region}, {pool}, {class} and {node} are filled in.

known: 0.27..1.14

global_settings: ..0.32 # read the ConfigMap karpenter-global-settings
assume_role: 0.30..0.37 # can be set to work as another role
claims: 0.28..          # keep a NodeClaim or Machine for each instance

# The releases that serve each API version of node classes and pools.
api_versions:
  v1alpha1: [..0.32]
  v1alpha5: [..0.32]
  v1beta1: [0.32..1.0]
  v1: [0.33.6..0.33, 0.34.7..0.34, 0.35.6..0.35, 0.36.3..0.36, 0.37.1..]

# The disks, in GiB, of a class that lists none, by amiFamily.
default_disks:
  AL2: &linux [{device: /dev/xvda, size: 20}]
  AL2023: *linux
  Bottlerocket: [{device: /dev/xvda, size: 4}, {device: /dev/xvdb, size: 20}]
  Ubuntu: [{device: /dev/sda1, size: 20}]
  Windows2019: &windows [{device: /dev/sda1, size: 50}]
  Windows2022: *windows
  Windows2025: *windows

# Every tag key that karpaudit knows, apart from kubernetes.io/cluster/{cluster}.
# writer         karpenter, aws or user. Keys that are not listed are users'
# names_cluster  its value is a cluster's name. On a resource with several, the first counts
# ownership      a policy may rely on it to tell Karpenter's own resources
tags:
  - {key: "eks:eks-cluster-name", writer: karpenter, names_cluster: true, ownership: true}
  - {key: karpenter.sh/managed-by, writer: karpenter, names_cluster: true, ownership: true}
  - {key: karpenter.k8s.aws/cluster, writer: karpenter, names_cluster: true}
  - {key: karpenter.sh/nodepool, writer: karpenter, ownership: true}
  - {key: karpenter.sh/provisioner-name, writer: karpenter, ownership: true}
  - {key: karpenter.k8s.aws/ec2nodeclass, writer: karpenter, ownership: true}
  - {key: karpenter.sh/nodeclaim, writer: karpenter, ownership: true}
  - {key: topology.kubernetes.io/region, writer: karpenter}
  - {key: Name, writer: karpenter}
  - {key: "aws:eks:cluster-name", writer: aws, names_cluster: true}
  - {key: "eks:kubernetes-node-pool-name", writer: aws}
  - {key: "eks:kubernetes-node-class-name", writer: aws}
  - {key: karpenter.sh/discovery, writer: user, names_cluster: true}
  - {key: KubernetesCluster, writer: user, names_cluster: true} # kOps

# Why a resource may lack a tag that a policy asks for. Findings quote these in hints.
tag_notes:
  karpenter.sh/provisioner-name:
    counterpart: karpenter.sh/nodepool
    history: only provisioners, up to 0.32, write karpenter.sh/provisioner-name
  karpenter.sh/nodepool:
    counterpart: karpenter.sh/provisioner-name
    history: only node pools, from 0.32, write karpenter.sh/nodepool
  karpenter.sh/managed-by:
    counterpart: eks:eks-cluster-name
    history: karpenter.sh/managed-by is not written from 1.0
  eks:eks-cluster-name:
    counterpart: karpenter.sh/managed-by
    history: eks:eks-cluster-name is written only from 1.0
  Name:
    why_absent: Karpenter adds Name only once a node has joined the cluster. A node that fails to join never gets it.
  karpenter.sh/nodeclaim:
    why_absent: Karpenter adds karpenter.sh/nodeclaim only once a node has joined the cluster.
  karpenter.sh/discovery:
    why_absent: Karpenter never writes karpenter.sh/discovery. It is there only if the node class's tags set it.

# The tags that each era writes. Where eras overlap the later one is the default,
# and the earlier one applies to pools that still use it.
eras:
  - versions: ..0.27
    pool_key: karpenter.sh/provisioner-name
    launch:
      kubernetes.io/cluster/{cluster}: owned
      karpenter.sh/provisioner-name: "{pool}"
      Name: karpenter.sh/provisioner-name/{pool}
    template: &cluster
      karpenter.k8s.aws/cluster: "{cluster}"

  - versions: 0.28..0.32
    pool_key: karpenter.sh/provisioner-name
    launch:
      kubernetes.io/cluster/{cluster}: owned
      karpenter.sh/provisioner-name: "{pool}"
      karpenter.sh/managed-by: "{cluster}"
      Name: karpenter.sh/provisioner-name/{pool}
    template: *cluster
    adoption:
      karpenter.sh/provisioner-name: "{pool}"
      karpenter.sh/managed-by: "{cluster}"

  - versions: 0.32..0.37
    pool_key: karpenter.sh/nodepool
    launch:
      kubernetes.io/cluster/{cluster}: owned
      karpenter.sh/nodepool: "{pool}"
      karpenter.k8s.aws/ec2nodeclass: "{class}"
      karpenter.sh/managed-by: "{cluster}"
    template: *cluster
    later:
      Name: "{node}"
      karpenter.sh/nodeclaim: "{pool}-abcde"
    profile:
      kubernetes.io/cluster/{cluster}: owned
      karpenter.sh/managed-by: "{cluster}"
      karpenter.k8s.aws/ec2nodeclass: "{class}"
      topology.kubernetes.io/region: "{region}"

  - &v1
    versions: "1.0"
    pool_key: karpenter.sh/nodepool
    launch:
      kubernetes.io/cluster/{cluster}: owned
      karpenter.sh/nodepool: "{pool}"
      karpenter.k8s.aws/ec2nodeclass: "{class}"
      eks:eks-cluster-name: "{cluster}"
    template: *cluster
    later:
      Name: "{node}"
      karpenter.sh/nodeclaim: "{pool}-abcde"
      eks:eks-cluster-name: "{cluster}"
    profile:
      kubernetes.io/cluster/{cluster}: owned
      eks:eks-cluster-name: "{cluster}"
      karpenter.k8s.aws/ec2nodeclass: "{class}"
      topology.kubernetes.io/region: "{region}"

  - <<: *v1
    versions: 1.1..1.6
    template: {}

  - <<: *v1
    versions: 1.7..
    template: {}
    profile_path: karpenter/{region}/{cluster}/

# The versions that a resource's tags point to. The first row that matches counts.
# A profile under an era's profile_path also shows that era or a later one.
# has, has_any, lacks  keys of which it has all, at least one, or none
# empty                keys that it has with an empty value
version_markers:
  # Left by the validation of a node class.
  - {template_only: true, empty: [karpenter.sh/nodepool], versions: 1.3.5..}
  - {template_only: true, has: [karpenter.sh/nodepool, "eks:eks-cluster-name"], lacks: [karpenter.k8s.aws/cluster], versions: 1.1..}
  - {has: [karpenter.sh/provisioner-name, karpenter.sh/managed-by], lacks: [karpenter.sh/nodepool], versions: 0.28..0.32}
  - {has: [karpenter.sh/provisioner-name], lacks: [karpenter.sh/nodepool], versions: "0.27"}
  - {has_any: &pool_or_class [karpenter.sh/nodepool, karpenter.k8s.aws/ec2nodeclass], has: ["eks:eks-cluster-name"], versions: 1.0..}
  - {has_any: *pool_or_class, has: [karpenter.sh/managed-by], versions: 0.32..0.37}
  - {has_any: *pool_or_class, versions: 0.32..}

# With nothing launched, a policy is judged at the versions that it was written for.
assumed_versions:
  - {policy_tag: karpenter.sh/nodepool, versions: 1.0..}
  - {versions: 0.28..0.32}

# Garbage collection sees an instance only if it has all of these tags.
listing:
  - {key: karpenter.sh/nodepool, versions: 0.33..}
  - {key: karpenter.k8s.aws/ec2nodeclass, versions: 0.34..}
  - {key: "kubernetes.io/cluster/{cluster}", versions: ..1.0}
  - {key: karpenter.sh/managed-by, versions: 0.28..0.37}
  - {key: "eks:eks-cluster-name", value: "{cluster}", versions: 1.1..}

# These turn instance metadata tags off in their launch templates. The others leave
# them to the account's default.
disables_metadata_tags: 1.1..

# A call that names a feature is needed only where rego/lib/features sees that
# feature in use. Each text completes "needed only if".
features:
  capacity-reservation: a node class selects capacity reservations
  cluster-lookup: the cluster's endpoint is not set in Karpenter's settings
  default-ami: a node class uses an AMI alias or family
  eks: the cluster is on EKS
  managed-profile: a node class sets spec.role
  own-parameter: a node class takes its AMI from an SSM parameter that it names
  placement-group: a node class selects a placement group
  pricing: Karpenter can reach the pricing API
  queue: an interruption queue is set
  spot: a node pool launches spot instances
  zonal-shift: zonal shift is turned on

# job      which rule judges the call
# on       its resource, one of those in rego/lib/targets; * if left out
# creates  resource types that it creates with tags, which also takes ec2:CreateTags
# uses     resource types that it refers to
# image_disks  it sends no volume settings, so the disks are the image's: not encrypted
# effect   of a denial: fatal (exits at start), launch, termination or degraded
# without  what a degraded Karpenter loses
# unless   a setting, which AWS cannot show, under which the call is not made
# exception, exception_versions  the name of such a setting, and where it counts
calls:
  - {job: launch, action: "ec2:CreateLaunchTemplate", creates: [launch-template], effect: launch}
  - {job: launch, action: "ec2:CreateFleet", creates: [fleet, instance, volume], uses: [launch-template, subnet, image], effect: launch}
  # An instant fleet runs its instances with the caller's rights.
  - {job: launch, action: "ec2:RunInstances", creates: [instance, volume, network-interface], uses: [launch-template, subnet, security-group, image], effect: launch}
  - {job: launch, action: "ec2:RunInstances", uses: [spot-instances-request], feature: spot, effect: launch, versions: ..0.32}
  - {job: launch, action: "ec2:RunInstances", creates: [spot-instances-request], feature: spot, effect: launch, versions: 0.33..}
  # Tags cannot tell 0.32 from 0.33, and this much is certain of both.
  - {job: launch, action: "ec2:RunInstances", creates: [spot-instances-request], maybe_untagged: true, feature: spot, effect: launch, versions: 0.32..0.37}
  - {job: launch, action: "ec2:RunInstances", uses: [capacity-reservation], feature: capacity-reservation, effect: launch, versions: 1.3..}
  - {job: launch, action: "ec2:RunInstances", uses: [placement-group], feature: placement-group, effect: launch, versions: 1.11..}

  # Each node class is validated with these: on demand, and under an empty node pool name.
  - {job: validate, action: "ec2:CreateLaunchTemplate", creates: [launch-template], effect: launch, exception: no-dry-run, exception_versions: 1.6.2.., versions: 1.3..}
  - {job: validate, action: "ec2:CreateFleet", creates: [fleet, instance, volume], effect: launch, exception: no-dry-run, exception_versions: 1.6.2.., versions: 1.3..}
  - {job: validate, action: "ec2:RunInstances", creates: [instance, volume, network-interface], uses: [subnet, security-group, image], effect: launch, exception: no-dry-run, exception_versions: 1.6.2.., versions: 1.3..}
  - {job: validate, action: "ec2:RunInstances", creates: [volume], image_disks: true, effect: launch, versions: 1.3.0..1.3.1}
  # Early patches name a template that does not exist, and AWS checks the request against launch-template/*.
  - &made-up {job: validate, action: "ec2:CreateFleet", creates: [launch-template], maybe_untagged: true, effect: launch, versions: 1.3.0..1.3.4}
  - {<<: *made-up, versions: 1.4.0}
  - {<<: *made-up, versions: 1.5.0..1.5.4}
  - {<<: *made-up, versions: 1.6.0..1.6.3}
  # Later patches make a real one.
  - &run {job: validate, action: "ec2:RunInstances", uses: [launch-template], effect: launch, exception: no-dry-run, exception_versions: 1.6.2.., versions: 1.6.4..}
  - {<<: *run, versions: 1.3.5..1.3}
  - {<<: *run, versions: 1.4.1..1.4}
  - {<<: *run, versions: 1.5.5..1.5}
  - &fleet {job: validate, action: "ec2:CreateFleet", uses: [launch-template, subnet, image], effect: launch, exception: no-dry-run, exception_versions: 1.6.2.., versions: 1.6.4..}
  - {<<: *fleet, versions: 1.3.5..1.3}
  - {<<: *fleet, versions: 1.4.1..1.4}
  - {<<: *fleet, versions: 1.5.5..1.5}

  - {job: read, action: "ec2:DescribeInstanceTypes", effect: fatal}
  - {job: read, action: "ec2:DescribeInstanceTypeOfferings", effect: launch}
  - {job: read, action: "ec2:DescribeInstanceTypeOfferings", effect: fatal, versions: 1.7..}
  - {job: read, action: "ec2:DescribeSubnets", effect: launch}
  - {job: read, action: "ec2:DescribeSecurityGroups", effect: launch}
  - {job: read, action: "ec2:DescribeImages", effect: launch}
  - {job: read, action: "ec2:DescribeLaunchTemplates", effect: launch}
  - {job: read, action: "ec2:DescribeInstances", effect: termination}
  - {job: read, action: "ec2:DescribeAvailabilityZones", effect: launch, versions: 0.32.0..0.32.3}
  - {job: read, action: "ec2:DescribeAvailabilityZones", effect: launch, versions: 0.33.0}
  - {job: read, action: "ec2:DescribeCapacityReservations", feature: capacity-reservation, effect: launch, versions: 1.3..}
  - {job: read, action: "ec2:DescribePlacementGroups", feature: placement-group, effect: launch, versions: 1.11..}
  - {job: read, action: "ec2:DescribeInstanceStatus", effect: degraded, without: instance health checks stop until it restarts, versions: 1.12..}
  - {job: read, action: "ec2:DescribeSpotPriceHistory", effect: degraded, without: it chooses instances by built-in prices}
  - {job: read, action: "pricing:GetProducts", on: pricing, feature: pricing, effect: degraded, without: it chooses instances by built-in prices, unless: isolatedVPC is set, exception: isolated-vpc}
  - {job: read, action: "ssm:GetParameter", on: ami-parameter, feature: default-ami, effect: launch, unless: "every node class selects its AMIs by ID, name or tag", exception: own-images}
  - {job: read, action: "ssm:GetParameter", on: own-parameter, feature: own-parameter, effect: launch, versions: 1.4..}
  - {job: read, action: "eks:DescribeCluster", on: cluster, feature: cluster-lookup, effect: fatal, versions: ..0.32}
  # Installers stopped setting the endpoint, and from 0.35 the AL2023 family needs the call regardless.
  - {job: read, action: "eks:DescribeCluster", on: cluster, feature: eks, effect: fatal, unless: clusterEndpoint is set and no node class uses AL2023, exception: no-cluster-read, versions: 0.32..}
  - {job: read, action: "arc-zonal-shift:GetManagedResource", on: zonal-shift, feature: zonal-shift, effect: fatal, versions: 1.12..}

  - {job: profile, action: "iam:GetInstanceProfile", on: profile-name, feature: managed-profile, effect: launch, versions: 0.32..}
  - {job: profile, action: "iam:GetInstanceProfile", on: made-profile, feature: managed-profile, effect: launch, versions: 0.32..}
  - {job: profile, action: "iam:CreateInstanceProfile", on: new-profile, feature: managed-profile, effect: launch, versions: 0.32..}
  - {job: profile, action: "iam:TagInstanceProfile", on: new-profile-tags, feature: managed-profile, effect: launch, versions: 0.32..}
  - {job: profile, action: "iam:AddRoleToInstanceProfile", on: next-profile, feature: managed-profile, effect: launch, versions: 0.32..}
  - {job: profile, action: "iam:TagInstanceProfile", on: live-profile-tags, feature: managed-profile, effect: launch, versions: "1.0"}
  # Deleting any node class looks for its profiles, even with spec.instanceProfile.
  - &get {job: profile, action: "iam:GetInstanceProfile", on: profile-name, effect: degraded, without: deleting a node class hangs, unless: &isolated isolatedVPC is set on 1.8.3 or later, exception: isolated-vpc, exception_versions: 1.8.3.., versions: 1.7..}
  - &list {job: profile, action: "iam:ListInstanceProfiles", on: class-profile-path, effect: degraded, without: deleting a node class hangs, unless: *isolated, exception: isolated-vpc, exception_versions: 1.8.3.., versions: 1.7..}
  - &collect {<<: *list, on: profile-path, without: unused instance profiles pile up}
  # Earlier patches make these calls in an isolated VPC too.
  - {<<: *get, unless: "", versions: 1.7..1.8.2}
  - {<<: *list, unless: "", versions: 1.7..1.8.2}
  - {<<: *collect, unless: "", versions: 1.7..1.8.2}

  - {job: interruption, action: "sqs:GetQueueUrl", on: queue, feature: queue, effect: degraded, without: nodes are interrupted without being drained}
  - {job: interruption, action: "sqs:GetQueueUrl", on: queue, feature: queue, effect: fatal, versions: 0.33..1.3}
  - {job: interruption, action: "sqs:ReceiveMessage", on: queue, feature: queue, effect: degraded, without: nodes are interrupted without being drained}
  - {job: interruption, action: "sqs:DeleteMessage", on: queue, feature: queue, effect: degraded, without: events stay in the queue}

# Calls with the same fields, on the node role and on what the controller made.
lifecycle_calls:
  # Needed even when the instance profile is ready-made.
  - {job: pass-role, action: "iam:PassRole", on: node-role, effect: launch}
  - {job: pass-role, action: "iam:PassRole", on: role-for-profile, feature: managed-profile, effect: launch, versions: 0.32..}
  # The era says which tags are missing. In an era that adds none, there is no request.
  - {job: tag, action: "ec2:CreateTags", on: node-missing-tags, effect: degraded, without: nodes never get their later tags}
  - {job: terminate, action: "ec2:TerminateInstances", on: node, effect: termination}
  - {job: delete-template, action: "ec2:DeleteLaunchTemplate", on: launch-template, effect: degraded, without: launch templates pile up}
  - {job: delete-profile, action: "iam:RemoveRoleFromInstanceProfile", on: profile, effect: degraded, without: deleting a node class hangs}
  - {job: delete-profile, action: "iam:DeleteInstanceProfile", on: profile, effect: degraded, without: deleting a node class hangs}

# The events that must reach the interruption queue. A rebalance recommendation is
# not among them: Karpenter only writes a Kubernetes event for it.
events:
  - {source: aws.health, type: AWS Health Event, details: [{service: [EC2], eventTypeCategory: [scheduledChange]}]}
  - {source: aws.ec2, type: EC2 Spot Instance Interruption Warning, feature: spot}
  - {source: aws.ec2, type: EC2 Instance State-change Notification, details: [{state: [stopping, stopped]}, {state: [shutting-down, terminated]}]}
  - {source: aws.ec2, type: EC2 Capacity Reservation Instance Interruption Warning, feature: capacity-reservation, versions: 1.10..}
