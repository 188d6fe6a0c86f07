AWSTemplateFormatVersion: "2010-09-09"
Description: Runs karpaudit on a schedule and publishes its findings.

Metadata:
  cfn-lint:
    config:
      # The local paths below are for `aws cloudformation package`.
      ignore_checks: [W3002]

Parameters:
  Schedule:
    Type: String
    Default: rate(6 hours)
    Description: An EventBridge rate or cron expression.
  AlarmAfterHours:
    Type: Number
    Default: 13
    MinValue: 2
    MaxValue: 168
    Description: Hours without a successful run before the alarm sounds. Keep it above the schedule's interval.
  Organization:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Scan every account. Deploy in the management account or a delegated administrator.
  Accounts:
    Type: String
    Default: ""
    AllowedPattern: ^(\d{12}(,\d{12})*)?$
    Description: Account IDs to scan instead, separated by commas.
  BatchSize:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Above 0, a state machine scans this many accounts in each invocation.
  ReaderRole:
    Type: String
    Default: karpaudit-reader
    AllowedPattern: ^[\w+=,.@-]{1,64}$
    Description: The role to assume in other accounts.
  ExternalId:
    Type: String
    Default: ""
  Regions:
    Type: String
    Default: ""
    Description: Separated by commas. Empty means every enabled region.
  ControllerRoles:
    Type: String
    Default: ""
    Description: CLUSTER=ROLE pairs, separated by commas.
  KarpenterVersions:
    Type: String
    Default: ""
    Description: A version, or CLUSTER=VERSION pairs, separated by commas.
  Context:
    Type: String
    Default: ""
    Description: KEY=VALUE pairs for condition keys that AWS cannot show, separated by commas.
  SkipSCPs:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  Waivers:
    Type: String
    Default: ""
    AllowedPattern: ^([a-z0-9.-]+/.+)?$
    Description: BUCKET/KEY of a waiver file.
  Rules:
    Type: String
    Default: ""
    AllowedPattern: ^([a-z0-9.-]+/.+/)?$
    Description: BUCKET/FOLDER/ of custom rules.
  SecurityHub:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Import findings into Security Hub CSPM, which must be enabled in this account and region.
  RetentionDays:
    Type: Number
    Default: 400
    MinValue: 1
    Description: How long the dated reports are kept.
  PermissionsBoundary:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:iam::(\d{12}|aws):policy/.+)?$
    Description: The ARN of a permissions boundary for every role.
  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/.+)?$
    Description: A key, not an alias, for the bucket, topic, log and environment. Its policy must admit CloudWatch and CloudWatch Logs.
  Dashboard:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]

Conditions:
  ScansOtherAccounts: !Or [!Equals [!Ref Organization, "true"], !Not [!Equals [!Ref Accounts, ""]]]
  InBatches: !Not [!Equals [!Ref BatchSize, "0"]]
  InOneInvocation: !Not [!Condition InBatches]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  HasKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  HasDashboard: !Equals [!Ref Dashboard, "true"]
  HasWaivers: !Not [!Equals [!Ref Waivers, ""]]
  HasRules: !Not [!Equals [!Ref Rules, ""]]
  UsesSecurityHub: !Equals [!Ref SecurityHub, "true"]

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - !If
            - HasKey
            - ServerSideEncryptionByDefault: {SSEAlgorithm: "aws:kms", KMSMasterKeyID: !Ref KmsKeyArn}
              BucketKeyEnabled: true
            - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules:
          - {Id: reports, Status: Enabled, Prefix: reports/, ExpirationInDays: !Ref RetentionDays}
          - {Id: batches, Status: Enabled, Prefix: batches/, ExpirationInDays: 7}
          - Id: old-versions
            Status: Enabled
            NoncurrentVersionExpiration: {NoncurrentDays: 30}
            ExpiredObjectDeleteMarker: true

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {"aws:SecureTransport": "false"}

  # Without a key it is not encrypted: CloudWatch alarms cannot publish under the AWS-managed one.
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      KmsMasterKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 90
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  Scanner:
    Type: AWS::IAM::Role
    Properties:
      # Reader roles trust this name, so it must be known ahead and outlast the stack.
      RoleName: !Sub ${AWS::StackName}-scanner
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {Service: lambda.amazonaws.com}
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
                  - organizations:ListAccounts
                  - organizations:ListParents
                  - organizations:ListPoliciesForTarget
                  - organizations:ListRoots
                  - sqs:GetQueueAttributes
                  - sts:GetCallerIdentity
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt Logs.Arn
              # Without it, S3 answers a missing baseline with a denial.
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource:
                  - !Sub ${Bucket.Arn}/latest/*
                  - !Sub ${Bucket.Arn}/state/*
                  - !Sub ${Bucket.Arn}/batches/*
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${Bucket.Arn}/reports/*
              - Effect: Allow
                Action: sns:Publish
                Resource: !Ref Topic
              - !If
                - HasKey
                - Effect: Allow
                  Action: [kms:Decrypt, kms:GenerateDataKey]
                  Resource: !Ref KmsKeyArn
                - !Ref AWS::NoValue
              - !If
                - ScansOtherAccounts
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource: !Sub arn:${AWS::Partition}:iam::*:role/${ReaderRole}
                - !Ref AWS::NoValue
              - !If
                - UsesSecurityHub
                - Effect: Allow
                  Action: securityhub:BatchImportFindings
                  Resource: !Sub arn:${AWS::Partition}:securityhub:${AWS::Region}:${AWS::AccountId}:product/${AWS::AccountId}/default
                - !Ref AWS::NoValue
              - !If
                - HasWaivers
                - Effect: Allow
                  Action: s3:GetObject
                  Resource: !Sub arn:${AWS::Partition}:s3:::${Waivers}
                - !Ref AWS::NoValue
              - !If
                - HasRules
                - Effect: Allow
                  Action: [s3:GetObject, s3:ListBucket]
                  Resource:
                    - !Sub arn:${AWS::Partition}:s3:::${Rules}*
                    - !Sub
                      - arn:${AWS::Partition}:s3:::${Name}
                      - Name: !Select [0, !Split [/, !Ref Rules]]
                - !Ref AWS::NoValue

  Function:
    Type: AWS::Lambda::Function
    Properties:
      Description: Audits whether IAM lets Karpenter do its job
      Code: ../../dist/karpaudit-lambda_arm64.zip
      Architectures: [arm64]
      Runtime: provided.al2023
      Handler: bootstrap
      MemorySize: 2048
      Timeout: 900
      Role: !GetAtt Scanner.Arn
      KmsKeyArn: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      LoggingConfig:
        LogGroup: !Ref Logs
      Environment:
        Variables:
          KARPAUDIT_ORG: !Ref Organization
          KARPAUDIT_ACCOUNTS: !Ref Accounts
          KARPAUDIT_BATCH_SIZE: !Ref BatchSize
          KARPAUDIT_ASSUME_ROLE: !Ref ReaderRole
          KARPAUDIT_EXTERNAL_ID: !Ref ExternalId
          KARPAUDIT_REGIONS: !Ref Regions
          KARPAUDIT_CONTROLLER_ROLES: !Ref ControllerRoles
          KARPAUDIT_KARPENTER_VERSIONS: !Ref KarpenterVersions
          KARPAUDIT_CONTEXT: !Ref Context
          KARPAUDIT_SKIP_SCPS: !Ref SkipSCPs
          KARPAUDIT_WAIVERS: !If [HasWaivers, !Sub "s3://${Waivers}", ""]
          KARPAUDIT_RULES: !If [HasRules, !Sub "s3://${Rules}", ""]
          KARPAUDIT_REPORTS: !Sub s3://${Bucket}
          KARPAUDIT_SECURITY_HUB: !Ref SecurityHub
          KARPAUDIT_TOPIC_ARN: !Ref Topic
          KARPAUDIT_METRICS_NAMESPACE: !Ref AWS::StackName

  Batches:
    Type: AWS::StepFunctions::StateMachine
    Condition: InBatches
    Properties:
      StateMachineName: !Ref AWS::StackName
      DefinitionS3Location: ../terraform/batches.asl.json
      DefinitionSubstitutions:
        FunctionArn: !GetAtt Function.Arn
      RoleArn: !GetAtt BatchesRole.Arn

  BatchesRole:
    Type: AWS::IAM::Role
    Condition: InBatches
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {Service: states.amazonaws.com}
            Condition:
              StringEquals: {"aws:SourceAccount": !Ref AWS::AccountId}
      Policies:
        - PolicyName: batches
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt Function.Arn
              # A Distributed Map runs each batch as an execution of its own.
              - Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}
              - Effect: Allow
                Action: [states:DescribeExecution, states:StopExecution]
                Resource:
                  - !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:${AWS::StackName}:*
                  - !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:${AWS::StackName}/*

  Timer:
    Type: AWS::Events::Rule
    Properties:
      ScheduleExpression: !Ref Schedule
      Targets:
        - Id: karpaudit
          Arn: !If [InBatches, !Ref Batches, !GetAtt Function.Arn]
          RoleArn: !If [InBatches, !GetAtt TimerRole.Arn, !Ref AWS::NoValue]
          Input: "{}"

  # In China, a rule may not use a role to invoke a function.
  TimerPermission:
    Type: AWS::Lambda::Permission
    Condition: InOneInvocation
    Properties:
      FunctionName: !Ref Function
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt Timer.Arn

  TimerRole:
    Type: AWS::IAM::Role
    Condition: InBatches
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {Service: events.amazonaws.com}
            Condition:
              StringEquals: {"aws:SourceAccount": !Ref AWS::AccountId}
      Policies:
        - PolicyName: start
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: "states:StartExecution", Resource: !Ref Batches}

  FailedRun:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A karpaudit run failed. The function's log says why.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Function}]
      Statistic: Sum
      # Lambda dates an error at the start of the invocation, up to 15 minutes back.
      Period: 300
      EvaluationPeriods: 5
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  # A batch that Lambda throttled fails the execution without a function error.
  FailedExecution:
    Type: AWS::CloudWatch::Alarm
    Condition: InBatches
    Properties:
      AlarmDescription: karpaudit did not publish every batch. The state machine's execution says which.
      Namespace: AWS/States
      MetricName: ExecutionsFailed
      Dimensions: [{Name: StateMachineArn, Value: !Ref Batches}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  MissingRun:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub karpaudit has not published a scan for ${AlarmAfterHours} hours.
      Namespace: !Ref AWS::StackName
      MetricName: Published
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: !Ref AlarmAfterHours
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Topic]

  Overview:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      # Dashboards have one namespace for all regions.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      # `go test ./deploy -update` copies the text from ../terraform/dashboard.json.
      DashboardBody: !Sub
        - |
          {
            "start": "-P14D",
            "periodOverride": "inherit",
            "widgets": [
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Findings and gaps in all accounts", "region": "${Region}", "period": 21600,
                "metrics": [
                  [{"id": "critical", "label": "Critical", "expression": "SUM(SEARCH('{\"${Namespace}\",Account} MetricName=\"Critical\"', 'Maximum', 21600))"}],
                  [{"id": "failed", "label": "Failed", "expression": "SUM(SEARCH('{\"${Namespace}\",Account} MetricName=\"Failed\"', 'Maximum', 21600))"}],
                  [{"id": "unknown", "label": "Unknown", "expression": "SUM(SEARCH('{\"${Namespace}\",Account} MetricName=\"Unknown\"', 'Maximum', 21600))"}],
                  [{"id": "gaps", "label": "Gaps", "expression": "SUM(SEARCH('{\"${Namespace}\",Account} MetricName=\"Gaps\"', 'Maximum', 21600))"}]
                ]}},
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Failed findings by account", "region": "${Region}", "period": 21600,
                "metrics": [
                  [{"id": "failed", "expression": "SEARCH('{\"${Namespace}\",Account} MetricName=\"Failed\"', 'Maximum', 21600)"}]
                ]}},
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Gaps by account", "region": "${Region}", "period": 21600,
                "metrics": [
                  [{"id": "gaps", "expression": "SEARCH('{\"${Namespace}\",Account} MetricName=\"Gaps\"', 'Maximum', 21600)"}]
                ]}},
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Runs", "region": "${Region}", "period": 21600, "stat": "Sum",
                "metrics": [
                  ["${Namespace}", "Published"],
                  ["AWS/Lambda", "Errors", "FunctionName", "${Function}"],
                  ["AWS/Lambda", "Duration", "FunctionName", "${Function}", {"stat": "Maximum", "yAxis": "right"}]
                ]}},
              {"type": "log", "width": 24, "height": 9, "properties": {
                "title": "Failed findings, the last seen first", "region": "${Region}", "view": "table",
                "query": "SOURCE '${Logs}' | filter msg = 'finding' and status = 'fail' | stats latest(@timestamp) as lastSeen, latest(message) as finding by account, region, cluster, severity, rule, id | sort lastSeen desc | limit 100"}}
            ]
          }
        - {Namespace: !Ref AWS::StackName, Region: !Ref AWS::Region}

Outputs:
  ScannerRoleArn:
    Description: For the ScannerRoleArn parameter of reader.yaml.
    Value: !GetAtt Scanner.Arn
  FunctionName:
    Value: !Ref Function
  Bucket:
    Value: !Ref Bucket
  TopicArn:
    Description: Carries new findings and the alarms.
    Value: !Ref Topic
  StateMachineArn:
    Condition: InBatches
    Description: Start it for a scan outside the schedule.
    Value: !Ref Batches
