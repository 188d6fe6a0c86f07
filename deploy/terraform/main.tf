terraform {
  required_version = ">= 1.5"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.0"
    }
  }
}

data "aws_caller_identity" "this" {}
data "aws_partition" "this" {}
data "aws_region" "this" {}

locals {
  account   = data.aws_caller_identity.this.account_id
  partition = data.aws_partition.this.partition
  region    = data.aws_region.this.region
}

resource "aws_cloudwatch_log_group" "this" {
  name              = "/aws/lambda/${var.name}"
  retention_in_days = 90
  kms_key_id        = var.kms_key_arn
  tags              = var.tags
}

resource "aws_lambda_function" "this" {
  function_name    = var.name
  description      = "Audits whether IAM lets Karpenter do its job"
  filename         = var.zip
  source_code_hash = filebase64sha256(var.zip)
  architectures    = [var.architecture]
  runtime          = "provided.al2023"
  handler          = "bootstrap"
  memory_size      = 2048
  timeout          = 900
  role             = aws_iam_role.scanner.arn
  kms_key_arn      = var.kms_key_arn
  tags             = var.tags

  environment {
    variables = merge({
      KARPAUDIT_ORG               = var.organization
      KARPAUDIT_ACCOUNTS          = join(",", var.accounts)
      KARPAUDIT_BATCH_SIZE        = var.batch_size
      KARPAUDIT_ASSUME_ROLE       = var.reader_role
      KARPAUDIT_EXTERNAL_ID       = var.external_id
      KARPAUDIT_REGIONS           = join(",", var.regions)
      KARPAUDIT_WAIVERS           = var.waivers == "" ? "" : "s3://${var.waivers}"
      KARPAUDIT_RULES             = var.rules == "" ? "" : "s3://${var.rules}"
      KARPAUDIT_REPORTS           = "s3://${aws_s3_bucket.this.bucket}"
      KARPAUDIT_SECURITY_HUB      = var.security_hub
      KARPAUDIT_TOPIC_ARN         = aws_sns_topic.this.arn
      KARPAUDIT_METRICS_NAMESPACE = var.name
    }, var.environment)
  }

  # The schedule may fire as soon as the function exists.
  depends_on = [aws_iam_role_policy.scan, aws_iam_role_policy.run]
}
