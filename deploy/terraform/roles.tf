data "aws_iam_policy_document" "trust" {
  for_each = toset(["lambda", "events", "states"])

  statement {
    actions = ["sts:AssumeRole"]

    principals {
      type        = "Service"
      identifiers = ["${each.key}.amazonaws.com"]
    }

    # Lambda does not document sending this key.
    dynamic "condition" {
      for_each = each.key == "lambda" ? [] : [local.account]
      content {
        test     = "StringEquals"
        variable = "aws:SourceAccount"
        values   = [condition.value]
      }
    }
  }
}

resource "aws_iam_role" "scanner" {
  name                 = "${var.name}-scanner"
  assume_role_policy   = data.aws_iam_policy_document.trust["lambda"].json
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags
}

resource "aws_iam_role_policy" "scan" {
  name   = "scan"
  role   = aws_iam_role.scanner.name
  policy = file("${path.module}/scan-policy.json")
}

locals {
  bucket = aws_s3_bucket.this.arn
  s3     = "arn:${local.partition}:s3:::"

  # A grant without resources is left out.
  grants = [
    {
      actions   = ["logs:CreateLogStream", "logs:PutLogEvents"]
      resources = ["${aws_cloudwatch_log_group.this.arn}:*"]
    },
    {
      # Without it, S3 answers a missing baseline with a denial.
      actions   = ["s3:ListBucket"]
      resources = [local.bucket]
    },
    {
      actions   = ["s3:GetObject", "s3:PutObject"]
      resources = ["${local.bucket}/latest/*", "${local.bucket}/state/*", "${local.bucket}/batches/*"]
    },
    {
      actions   = ["s3:PutObject"]
      resources = ["${local.bucket}/reports/*"]
    },
    {
      actions   = ["sns:Publish"]
      resources = [aws_sns_topic.this.arn]
    },
    {
      actions   = ["kms:Decrypt", "kms:GenerateDataKey"]
      resources = var.kms_key_arn[*]
    },
    {
      actions   = ["sts:AssumeRole"]
      resources = var.organization || length(var.accounts) > 0 ? ["arn:${local.partition}:iam::*:role/${var.reader_role}"] : []
    },
    {
      actions   = ["securityhub:BatchImportFindings"]
      resources = var.security_hub ? ["arn:${local.partition}:securityhub:${local.region}:${local.account}:product/${local.account}/default"] : []
    },
    {
      actions   = ["s3:GetObject"]
      resources = var.waivers == "" ? [] : ["${local.s3}${var.waivers}"]
    },
    {
      actions   = ["s3:GetObject", "s3:ListBucket"]
      resources = var.rules == "" ? [] : ["${local.s3}${var.rules}*", "${local.s3}${split("/", var.rules)[0]}"]
    },
  ]
}

resource "aws_iam_role_policy" "run" {
  name = "run"
  role = aws_iam_role.scanner.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      for grant in local.grants : { Effect = "Allow", Action = grant.actions, Resource = grant.resources }
      if length(grant.resources) > 0
    ]
  })
}
