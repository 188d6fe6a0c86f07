# The actions that the rules about excess access look for, and why.

# What the actions are tried on. {partition} and {account} are the controller's.
# own      how rego/lib/others tells the controller's own, which do not count
# unnamed  only a grant on any such resource counts, not one on a name, folder or tag.
#          The ARN is then one that no policy would name
# broad    matches the patterns in a policy that name nothing either, without the ARN's first five fields
# also     real resources to try as well, which rego/lib/others lists
resources:
  instance: {noun: instance, arn: "arn:{partition}:ec2:*:{account}:instance/i-*", own: instance}
  launch-template: {noun: launch template, arn: "arn:{partition}:ec2:*:{account}:launch-template/lt-*", own: launch-template}
  volume: {noun: volume, arn: "arn:{partition}:ec2:*:{account}:volume/vol-*", own: tagged}
  network-interface: {noun: network interface, arn: "arn:{partition}:ec2:*:{account}:network-interface/eni-*", own: tagged}
  fleet: {noun: fleet, arn: "arn:{partition}:ec2:*:{account}:fleet/fleet-*", own: tagged}
  subnet: {noun: subnet, arn: "arn:{partition}:ec2:*:{account}:subnet/subnet-*", own: tagged}
  security-group: {noun: security group, arn: "arn:{partition}:ec2:*:{account}:security-group/sg-*", own: tagged}
  route-table: {noun: route table, arn: "arn:{partition}:ec2:*:{account}:route-table/rtb-*", own: tagged}
  image: {noun: image, arn: "arn:{partition}:ec2:*::image/ami-*", own: tagged}
  snapshot: {noun: snapshot, arn: "arn:{partition}:ec2:*::snapshot/snap-*", own: tagged}
  instance-profile: {noun: instance profile, arn: "arn:{partition}:iam::{account}:instance-profile/*", own: instance-profile}
  queue: {noun: queue, arn: "arn:{partition}:sqs:*:{account}:*", own: queue}
  cluster: {noun: cluster, arn: "arn:{partition}:eks:*:{account}:cluster/*"}
  access-entry: {noun: access entry, arn: "arn:{partition}:eks:*:{account}:access-entry/*"}
  node-group: {noun: node group, arn: "arn:{partition}:eks:*:{account}:nodegroup/*"}
  association: {noun: Pod Identity association, arn: "arn:{partition}:eks:*:{account}:podidentityassociation/*"}
  user: {noun: user, arn: "arn:{partition}:iam::{account}:user/*"}
  group: {noun: group, arn: "arn:{partition}:iam::{account}:group/*"}
  saml-provider: {noun: SAML provider, arn: "arn:{partition}:iam::{account}:saml-provider/*"}
  role: {noun: role, arn: "arn:{partition}:iam::{account}:role/0unnamed", unnamed: true}
  role-or-own: {noun: role, arn: "arn:{partition}:iam::{account}:role/0unnamed", unnamed: true, also: roles}
  role-anywhere: {noun: role, arn: "arn:{partition}:iam::{account}:role/0unnamed", unnamed: true, broad: '^role.*[*?]', also: other-accounts}
  role-to-take: {noun: role, arn: "arn:{partition}:iam::{account}:role/0unnamed", unnamed: true, broad: '^role.*[*?]', also: roles}
  policy-or-own: {noun: policy, arn: "arn:{partition}:iam::{account}:policy/0unnamed", unnamed: true, also: policies}
  function: {noun: function, arn: "arn:{partition}:lambda:*:{account}:function:0unnamed", unnamed: true}
  stack: {noun: stack, arn: "arn:{partition}:cloudformation:*:{account}:stack/0unnamed/0", unnamed: true}
  scaling-group: {noun: Auto Scaling group, arn: "arn:{partition}:autoscaling:*:{account}:autoScalingGroup:0:autoScalingGroupName/0unnamed", unnamed: true}
  rule: {noun: EventBridge rule, arn: "arn:{partition}:events:*:{account}:rule/0unnamed", unnamed: true}
  key: {noun: key, arn: "arn:{partition}:kms:*:{account}:key/00000000-0000-0000-0000-000000000000", unnamed: true}
  parameter: {noun: parameter, arn: "arn:{partition}:ssm:*:{account}:parameter/0unnamed/0unnamed", unnamed: true}
  secret: {noun: secret, arn: "arn:{partition}:secretsmanager:*:{account}:secret:0unnamed-000000", unnamed: true, broad: '^secret:[*?]'}
  bucket: {noun: bucket, arn: "arn:{partition}:s3:::0unnamed", unnamed: true, broad: '^[*?][^/]*$'}
  object: {noun: object, arn: "arn:{partition}:s3:::0unnamed/0unnamed", unnamed: true, broad: '^[*?]'}
  database: {noun: database, arn: "arn:{partition}:rds:*:{account}:db:0unnamed", unnamed: true}
  database-cluster: {noun: database cluster, arn: "arn:{partition}:rds:*:{account}:cluster:0unnamed", unnamed: true}
  table: {noun: table, arn: "arn:{partition}:dynamodb:*:{account}:table/0unnamed", unnamed: true}
  repository: {noun: image repository, arn: "arn:{partition}:ecr:*:{account}:repository/0unnamed", unnamed: true}
  zone: {noun: hosted zone, arn: "arn:{partition}:route53:::hostedzone/0unnamed", unnamed: true}
  trail: {noun: trail, arn: "arn:{partition}:cloudtrail:*:{account}:trail/*"}
  job: {noun: Glue job, arn: "arn:{partition}:glue:*:{account}:job/0unnamed", unnamed: true}
  task-definition: {noun: task definition, arn: "arn:{partition}:ecs:*:{account}:task-definition/0unnamed:1", unnamed: true}
  project: {noun: CodeBuild project, arn: "arn:{partition}:codebuild:*:{account}:project/0unnamed", unnamed: true}

# name          goes into findings' IDs, so it must not change
# lets          completes "The controller can"
# reason        completes "and so"
# request_tags  may or must, for a request that carries tags
# absent        condition keys that a direct call lacks, or that would name the resource
# passes_role   the action counts only if any role may be passed to this service
abilities:
  - name: widen-rights
    rule: can-escalate
    lets: widen its own or a node's rights
    actions:
      - {action: "iam:AttachRolePolicy", on: [role-or-own], reason: attach an administrator's policy}
      - {action: "iam:PutRolePolicy", on: [role-or-own], reason: write an inline policy that allows anything}
      - {action: "iam:DetachRolePolicy", on: [role-or-own], reason: take off a policy that holds a Deny}
      - {action: "iam:DeleteRolePolicy", on: [role-or-own], reason: delete an inline policy that holds a Deny}
      - {action: "iam:PutRolePermissionsBoundary", on: [role-or-own], reason: swap a permissions boundary for a looser one}
      - {action: "iam:DeleteRolePermissionsBoundary", on: [role-or-own], reason: remove a permissions boundary}
      - {action: "iam:CreatePolicyVersion", on: [policy-or-own], reason: rewrite a policy to allow anything}
      - {action: "iam:SetDefaultPolicyVersion", on: [policy-or-own], reason: bring back a policy's looser version}

  - name: take-identity
    rule: can-escalate
    lets: act as another role or user
    actions:
      - {action: "sts:AssumeRole", on: [role-anywhere], reason: take any role that trusts the account}
      - {action: "iam:UpdateAssumeRolePolicy", on: [role-to-take], reason: make a role trust whomever it likes}
      - {action: "iam:CreateAccessKey", on: [user], reason: get that user's credentials}
      - {action: "iam:CreateLoginProfile", on: [user], reason: give that user a password and sign in}
      - {action: "iam:UpdateLoginProfile", on: [user], reason: change that user's password and sign in}
      - {action: "iam:UpdateSAMLProvider", on: [saml-provider], reason: sign in as any role that trusts the provider}
      - {action: "lambda:UpdateFunctionCode", on: [function], reason: run its own code with the function's role}
      - {action: "lambda:CreateFunction", on: [function], passes_role: lambda.amazonaws.com, reason: run its own code with any role that Lambda may assume}
      - {action: "cloudformation:CreateStack", on: [stack], passes_role: cloudformation.amazonaws.com, reason: act with any role that CloudFormation may assume}
      - {action: "eks:CreatePodIdentityAssociation", on: [cluster], passes_role: pods.eks.amazonaws.com, reason: give a pod any role that Pod Identity may assume}
      - {action: "eks:UpdatePodIdentityAssociation", on: [association], passes_role: pods.eks.amazonaws.com, reason: give a pod any role that Pod Identity may assume}
      - {action: "glue:CreateJob", on: [job], passes_role: glue.amazonaws.com, reason: run its own code with any role that Glue may assume}
      - {action: "ecs:RunTask", on: [task-definition], passes_role: ecs-tasks.amazonaws.com, reason: run its own command with any role that ECS may assume}
      - {action: "codebuild:StartBuild", on: [project], reason: run its own commands with the project's role}

  - name: widen-users
    rule: can-escalate
    lets: make a user an administrator
    actions:
      - {action: "iam:AttachUserPolicy", on: [user], reason: attach an administrator's policy}
      - {action: "iam:PutUserPolicy", on: [user], reason: write an inline policy that allows anything}
      - {action: "iam:AttachGroupPolicy", on: [group], reason: attach an administrator's policy}
      - {action: "iam:PutGroupPolicy", on: [group], reason: write an inline policy that allows anything}
      - {action: "iam:AddUserToGroup", on: [group], reason: give any user that group's rights}

  - name: run-code
    rule: can-escalate
    lets: run code on others' instances
    actions:
      - {action: "ssm:SendCommand", on: [instance], reason: run commands there as root}
      - {action: "ssm:StartSession", on: [instance], reason: open a shell there}
      - {action: "ssm:CreateAssociation", on: [instance], reason: run commands there as root}
      - {action: "ec2:CreateReplaceRootVolumeTask", on: [instance], reason: boot them from a disk of its own}
      - {action: "ec2-instance-connect:SendSSHPublicKey", on: [instance], reason: log in there}
      - {action: "ec2:ModifyInstanceAttribute", on: [instance], reason: replace the user data that runs at boot}
      - {action: "ec2:CreateLaunchTemplateVersion", on: [launch-template], reason: set the user data of the instances launched from it}

  - name: administer-cluster
    rule: can-escalate
    lets: make itself a cluster's administrator
    actions:
      - {action: "eks:CreateAccessEntry", on: [cluster], reason: put a role of its choice in a Kubernetes group of its choice}
      - {action: "eks:UpdateAccessEntry", on: [access-entry], reason: put that principal in a Kubernetes group of its choice}
      - {action: "eks:AssociateAccessPolicy", on: [access-entry], reason: make that principal the cluster's administrator}
      - {action: "eks:AssociateIdentityProviderConfig", on: [cluster], reason: have the cluster accept tokens that it issues itself}

  - name: change-instances
    rule: can-change-others
    lets: stop or alter others' instances
    actions:
      - {action: "ec2:StopInstances", on: [instance], reason: stop workloads that are not its own}
      - {action: "ec2:RebootInstances", on: [instance], reason: interrupt workloads that are not its own}
      - {action: "ec2:AssociateIamInstanceProfile", on: [instance], reason: give them a role of its own nodes}
      - {action: "ec2:ReplaceIamInstanceProfileAssociation", on: [instance], reason: swap the role that they run with}
      - {action: "ec2:DisassociateIamInstanceProfile", on: [instance], reason: take away the role that they run with}
      - {action: "ec2:DeleteFleets", on: [fleet], reason: terminate the instances of others' fleets}
      - {action: "autoscaling:TerminateInstanceInAutoScalingGroup", on: [scaling-group], reason: terminate the instances of node groups}
      - {action: "autoscaling:SetDesiredCapacity", on: [scaling-group], reason: scale a node group down}
      - {action: "autoscaling:UpdateAutoScalingGroup", on: [scaling-group], reason: scale a node group to zero}
      - {action: "autoscaling:DeleteAutoScalingGroup", on: [scaling-group], reason: delete a node group with its instances}

  - name: change-templates
    rule: can-change-others
    lets: delete or alter others' launch templates
    actions:
      - {action: "ec2:DeleteLaunchTemplate", on: [launch-template], reason: stop other clusters and node groups from launching}
      - {action: "ec2:DeleteLaunchTemplateVersions", on: [launch-template], reason: stop node groups from launching}
      - {action: "ec2:ModifyLaunchTemplate", on: [launch-template], reason: change the version that others launch}

  - name: change-profiles
    rule: can-change-others
    lets: empty or delete others' instance profiles
    actions:
      - {action: "iam:RemoveRoleFromInstanceProfile", on: [instance-profile], reason: cut others' instances off from AWS}
      - {action: "iam:AddRoleToInstanceProfile", on: [instance-profile], reason: give others' instances a role of its own nodes}
      - {action: "iam:DeleteInstanceProfile", on: [instance-profile], reason: stop others' instances from launching}
      - {action: "iam:DeleteRole", on: [role], reason: cut off whatever runs with the role}

  - name: retag
    rule: can-change-others
    lets: retag others' resources
    actions:
      - action: ec2:CreateTags
        on: &taggable [instance, launch-template, volume, network-interface, subnet, security-group, image, snapshot]
        request_tags: must
        reason: change what policies and selectors that rely on tags match
      - {action: "ec2:DeleteTags", on: *taggable, request_tags: may, reason: hide resources from those who find them by their tags}
      - {action: "iam:TagInstanceProfile", on: [instance-profile], request_tags: must, reason: change what policies that rely on tags match}
      - {action: "iam:UntagInstanceProfile", on: [instance-profile], request_tags: must, reason: lock other controllers out of their profiles}

  - name: change-events
    rule: can-change-others
    lets: drain or cut off others' queues
    actions:
      - {action: "sqs:ReceiveMessage", on: [queue], reason: read others' messages and keep them from their consumers}
      - {action: "sqs:DeleteMessage", on: [queue], reason: discard others' messages}
      - {action: "sqs:SendMessage", on: [queue], reason: forge messages such as the interruptions that drain other clusters' nodes}
      - {action: "sqs:PurgeQueue", on: [queue], reason: discard all of a queue's messages}
      - {action: "sqs:DeleteQueue", on: [queue], reason: delete others' queues}
      - {action: "sqs:SetQueueAttributes", on: [queue], reason: rewrite a queue's policy}
      - {action: "events:DeleteRule", on: [rule], reason: stop others' events}
      - {action: "events:DisableRule", on: [rule], reason: stop others' events}
      - {action: "events:RemoveTargets", on: [rule], reason: stop others' events}
      - {action: "events:PutRule", on: [rule], request_tags: may, reason: change which events others get}
      - {action: "events:PutTargets", on: [rule], reason: redirect others' events}

  - name: change-network
    rule: can-change-others
    lets: cut off, redirect or open up others' networks
    actions:
      - {action: "ec2:DeleteSubnet", on: [subnet], reason: delete a subnet that others launch into}
      - {action: "ec2:DeleteSecurityGroup", on: [security-group], reason: delete a group that others launch with}
      - {action: "ec2:AuthorizeSecurityGroupIngress", on: [security-group], reason: open others' ports}
      - {action: "ec2:RevokeSecurityGroupIngress", on: [security-group], reason: cut off others' traffic}
      - {action: "ec2:RevokeSecurityGroupEgress", on: [security-group], reason: cut off others' traffic}
      - {action: "ec2:ModifySecurityGroupRules", on: [security-group], reason: open or cut off others' traffic}
      - {action: "ec2:DeleteNetworkInterface", on: [network-interface], reason: delete others' network interfaces}
      - {action: "ec2:DetachNetworkInterface", on: [network-interface], reason: cut others' instances off from a network}
      - {action: "ec2:CreateRoute", on: [route-table], reason: redirect others' traffic}
      - {action: "ec2:ReplaceRoute", on: [route-table], reason: redirect others' traffic}
      - {action: "ec2:DeleteRoute", on: [route-table], reason: cut off others' traffic}
      - {action: "route53:ChangeResourceRecordSets", on: [zone], reason: redirect others' traffic}

  - name: destroy-data
    rule: can-change-others
    lets: destroy others' data, keys or clusters
    actions:
      - {action: "ec2:DeleteVolume", on: [volume], reason: destroy others' data}
      - {action: "ec2:DetachVolume", on: [volume], reason: pull a disk from others' instances}
      - {action: "ec2:AttachVolume", on: [volume], reason: read or overwrite others' disks from a node of its own}
      - {action: "ec2:ModifySnapshotAttribute", on: [snapshot], reason: share others' disks with any account}
      - {action: "ec2:DeleteSnapshot", on: [snapshot], reason: destroy others' backups}
      - {action: "ec2:DeregisterImage", on: [image], reason: stop others' instances from launching}
      - {action: "kms:ScheduleKeyDeletion", on: [key], absent: &any-key-directly ["kms:ViaService", "kms:GrantIsForAWSResource", "kms:ResourceAliases", "kms:RequestAlias"], reason: destroy all that the key protects}
      - {action: "kms:DisableKey", on: [key], absent: *any-key-directly, reason: make all that the key protects unreadable}
      - {action: "kms:PutKeyPolicy", on: [key], absent: *any-key-directly, reason: take over the key}
      - {action: "s3:PutObject", on: [object], reason: overwrite others' data}
      - {action: "s3:DeleteObject", on: [object], reason: destroy others' data}
      - {action: "s3:PutBucketPolicy", on: [bucket], reason: take over the bucket}
      - {action: "rds:DeleteDBInstance", on: [database], reason: destroy others' data}
      - {action: "rds:DeleteDBCluster", on: [database-cluster], reason: destroy others' data}
      - {action: "dynamodb:DeleteTable", on: [table], reason: destroy others' data}
      - {action: "ecr:PutImage", on: [repository], reason: overwrite the images that others run}
      - {action: "cloudtrail:StopLogging", on: [trail], reason: stop the record of what it does}
      - {action: "cloudtrail:DeleteTrail", on: [trail], reason: stop the record of what it does}
      - {action: "ssm:PutParameter", on: [parameter], request_tags: may, reason: overwrite others' settings}
      - {action: "ssm:DeleteParameter", on: [parameter], reason: delete others' settings}
      - {action: "secretsmanager:DeleteSecret", on: [secret], reason: delete others' secrets}
      - {action: "eks:DeleteCluster", on: [cluster], reason: delete a cluster}
      - {action: "eks:DeleteNodegroup", on: [node-group], reason: delete a node group with its instances}

  - name: read-secrets
    rule: can-read-secrets
    lets: read the account's parameters, secrets or objects
    actions:
      - {action: "ssm:GetParameter", on: [parameter], reason: &parameters read the passwords and tokens that are kept in Parameter Store}
      - {action: "ssm:GetParameters", on: [parameter], reason: *parameters}
      - {action: "ssm:GetParametersByPath", on: [parameter], reason: *parameters}
      - {action: "ssm:GetParameterHistory", on: [parameter], reason: *parameters}
      - {action: "secretsmanager:GetSecretValue", on: [secret], reason: read the account's passwords and tokens}
      - {action: "s3:GetObject", on: [object], reason: &objects "read the account's data, Terraform state included"}
      - {action: "s3:GetObjectVersion", on: [object], reason: *objects}

  # A node's disks need these only through EC2.
  - name: use-keys
    rule: can-read-secrets
    lets: decrypt with any of the account's keys
    actions:
      - {action: "kms:Decrypt", on: [key], absent: *any-key-directly, reason: read whatever a key that defers to IAM protects}
      - {action: "kms:CreateGrant", on: [key], absent: *any-key-directly, reason: let any principal use a key that defers to IAM}

# Actions that karpenter.yaml does not list as calls, and that are no surplus all the same.
expected:
  - {action: "ec2:CreateTags", reason: creating a resource with tags takes it}
  - {action: "ec2:DescribeAvailabilityZones", reason: "Karpenter's own policy grants it up to 1.0, and installers still do"}
  - {action: "sqs:GetQueueAttributes", reason: "Karpenter's own policy grants it up to 0.32, and installers still do"}
  - {action: "iam:CreateServiceLinkedRole", reason: the account's first spot launch creates EC2's role for it}
  - {action: "kms:CreateGrant", reason: &disks EC2 uses the key of a node's disks with the controller's rights}
  - {action: "kms:Decrypt", reason: *disks}
  - {action: "kms:DescribeKey", reason: *disks}
  - {action: "kms:Encrypt", reason: *disks}
  - {action: "kms:GenerateDataKey*", reason: *disks}
  - {action: "kms:ListGrants", reason: *disks}
  - {action: "kms:ReEncrypt*", reason: *disks}
  - {action: "kms:RevokeGrant", reason: *disks}
