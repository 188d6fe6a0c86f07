# Karpenter's roles and interruption queue for a cluster with IRSA.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

# The test points the provider at moto with AWS_ENDPOINT_URL.
provider "aws" {
  skip_metadata_api_check = true
  skip_region_validation  = true
}

variable "cluster" { type = string }
variable "issuer" { type = string }
variable "policy" { type = string }
variable "node_policy" { type = string }
variable "node_role" { type = string }
variable "queue" { type = string }
variable "denied" { type = list(string) }

resource "aws_iam_openid_connect_provider" "cluster" {
  url            = "https://${var.issuer}"
  client_id_list = ["sts.amazonaws.com"]
}

data "aws_iam_policy_document" "trust" {
  statement {
    actions = ["sts:AssumeRoleWithWebIdentity"]
    principals {
      type        = "Federated"
      identifiers = [aws_iam_openid_connect_provider.cluster.arn]
    }
    condition {
      test     = "StringEquals"
      variable = "${var.issuer}:sub"
      values   = ["system:serviceaccount:kube-system:karpenter"]
    }
  }
}

resource "aws_iam_role" "controller" {
  name               = "${var.cluster}-controller"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}

data "aws_iam_policy_document" "controller" {
  source_policy_documents = [var.policy]

  statement {
    sid       = "PassOwnNodeRole"
    actions   = ["iam:PassRole"]
    resources = [aws_iam_role.node.arn]
  }

  # A plan does not show what a dynamic block refers to.
  dynamic "statement" {
    for_each = [aws_sqs_queue.interruptions]
    content {
      actions   = ["sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:ReceiveMessage"]
      resources = [statement.value.arn]
    }
  }

  dynamic "statement" {
    for_each = var.denied
    content {
      effect    = "Deny"
      actions   = [statement.value]
      resources = ["*"]
    }
  }
}

resource "aws_iam_policy" "controller" {
  name_prefix = "karpenter-"
  policy      = data.aws_iam_policy_document.controller.json
}

resource "aws_iam_role_policy_attachment" "controller" {
  role       = aws_iam_role.controller.name
  policy_arn = aws_iam_policy.controller.arn
}

resource "aws_iam_role" "node" {
  name = var.node_role
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "node" {
  name   = "node"
  role   = aws_iam_role.node.id
  policy = var.node_policy
}

resource "aws_sqs_queue" "interruptions" {
  name = var.queue
}

data "aws_iam_policy_document" "queue" {
  statement {
    actions   = ["sqs:SendMessage"]
    resources = [aws_sqs_queue.interruptions.arn]
    principals {
      type        = "Service"
      identifiers = ["events.amazonaws.com"]
    }
  }
}

resource "aws_sqs_queue_policy" "interruptions" {
  queue_url = aws_sqs_queue.interruptions.url
  policy    = data.aws_iam_policy_document.queue.json
}

resource "aws_cloudwatch_event_rule" "interruptions" {
  for_each      = toset(["aws.ec2", "aws.health"])
  name_prefix   = "karpenter-"
  event_pattern = jsonencode({ source = [each.key] })
}

resource "aws_cloudwatch_event_target" "interruptions" {
  for_each = toset(["aws.ec2", "aws.health"])
  rule     = aws_cloudwatch_event_rule.interruptions[each.key].name
  arn      = aws_sqs_queue.interruptions.arn
}
