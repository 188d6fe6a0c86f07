AWSTemplateFormatVersion: "2010-09-09"
Description: The read-only role that karpaudit assumes in an audited account. Deploy it as a StackSet, to one region.

Parameters:
  ScannerRoleArn:
    Type: String
    Description: The role that runs karpaudit. It need not exist yet.
    AllowedPattern: ^arn:[a-z-]+:iam::\d{12}:role/[\w+=,.@/-]+$
  RoleName:
    Type: String
    Default: karpaudit-reader
    AllowedPattern: ^[\w+=,.@-]{1,64}$
  ExternalId:
    Type: String
    Default: ""
    Description: If set, the scanner must present it.
  PermissionsBoundaryName:
    Type: String
    Default: ""
    AllowedPattern: ^([\w+=,.@-][\w+=,.@/-]*)?$
    Description: The name, with any path, of a policy in each account to set as the role's permissions boundary.

Conditions:
  HasExternalId: !Not [!Equals [!Ref ExternalId, ""]]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryName, ""]]

Resources:
  Reader:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Ref RoleName
      Description: Lets karpaudit read what it needs to audit Karpenter
      PermissionsBoundary: !If
        - HasBoundary
        - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundaryName}
        - !Ref AWS::NoValue
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Naming the role as the principal would break if it were ever recreated.
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              AWS: !Select [4, !Split [":", !Ref ScannerRoleArn]]
            Condition:
              ArnEquals:
                aws:PrincipalArn: !Ref ScannerRoleArn
              StringEquals: !If [HasExternalId, {"sts:ExternalId": !Ref ExternalId}, !Ref AWS::NoValue]
      Policies:
        - PolicyName: scan
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Resource: "*"
                Action:
                  - cloudtrail:LookupEvents
                  - ec2:DescribeImages
                  - ec2:DescribeInstanceAttribute
                  - ec2:DescribeInstances
                  - ec2:DescribeLaunchTemplateVersions
                  - ec2:DescribeLaunchTemplates
                  - ec2:DescribeRegions
                  - ec2:DescribeSecurityGroups
                  - ec2:DescribeSnapshots
                  - ec2:DescribeSubnets
                  - ec2:DescribeVolumes
                  - ec2:DescribeVpcEndpoints
                  - ec2:GetEbsDefaultKmsKeyId
                  - ec2:GetEbsEncryptionByDefault
                  - ec2:GetInstanceMetadataDefaults
                  - eks:DescribeAccessEntry
                  - eks:DescribeAddon
                  - eks:DescribeCluster
                  - eks:DescribePodIdentityAssociation
                  - eks:ListAssociatedAccessPolicies
                  - eks:ListClusters
                  - eks:ListPodIdentityAssociations
                  - events:DescribeRule
                  - events:ListRuleNamesByTarget
                  - events:ListTargetsByRule
                  - iam:GetAccountAuthorizationDetails
                  - iam:GetAccountSummary
                  - iam:GetInstanceProfile
                  - iam:GetOpenIDConnectProvider
                  - iam:GetPolicy
                  - iam:GetPolicyVersion
                  - iam:GetRole
                  - iam:GetRolePolicy
                  - iam:ListAttachedRolePolicies
                  - iam:ListInstanceProfiles
                  - iam:ListPolicies
                  - iam:ListRolePolicies
                  - iam:ListRoles
                  - iam:SimulatePrincipalPolicy
                  - kms:DescribeKey
                  - kms:GetKeyPolicy
                  - kms:ListAliases
                  - kms:ListGrants
                  - kms:ListKeyPolicies
                  - kms:ListResourceTags
                  - organizations:DescribeEffectivePolicy
                  - organizations:DescribeOrganization
                  - organizations:DescribePolicy
                  - organizations:ListParents
                  - organizations:ListPoliciesForTarget
                  - organizations:ListRoots
                  - sqs:GetQueueAttributes
                  - sts:GetCallerIdentity

Outputs:
  RoleArn:
    Value: !GetAtt Reader.Arn
