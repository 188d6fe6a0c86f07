locals {
  in_batches = var.batch_size > 0
  states     = "arn:${local.partition}:states:${local.region}:${local.account}"
  target     = local.in_batches ? aws_sfn_state_machine.batches[0].arn : aws_lambda_function.this.arn
}

resource "aws_cloudwatch_event_rule" "timer" {
  name                = var.name
  schedule_expression = var.schedule
  tags                = var.tags
}

resource "aws_cloudwatch_event_target" "timer" {
  rule     = aws_cloudwatch_event_rule.timer.name
  arn      = local.target
  role_arn = one(aws_iam_role.timer[*].arn)
  input    = "{}"

  # The schedule may fire as soon as it has a target.
  depends_on = [aws_lambda_permission.timer, aws_iam_role_policy.timer, aws_iam_role_policy.batches]
}

# In China, a rule may not use a role to invoke a function.
resource "aws_lambda_permission" "timer" {
  count         = local.in_batches ? 0 : 1
  function_name = aws_lambda_function.this.function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.timer.arn
}

resource "aws_iam_role" "timer" {
  count                = local.in_batches ? 1 : 0
  name                 = "${var.name}-timer"
  assume_role_policy   = data.aws_iam_policy_document.trust["events"].json
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags
}

resource "aws_iam_role_policy" "timer" {
  count = local.in_batches ? 1 : 0
  name  = "start"
  role  = aws_iam_role.timer[0].name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = "states:StartExecution"
      Resource = local.target
    }]
  })
}

resource "aws_sfn_state_machine" "batches" {
  count      = local.in_batches ? 1 : 0
  name       = var.name
  role_arn   = aws_iam_role.batches[0].arn
  definition = templatefile("${path.module}/batches.asl.json", { FunctionArn = aws_lambda_function.this.arn })
  tags       = var.tags
}

resource "aws_iam_role" "batches" {
  count                = local.in_batches ? 1 : 0
  name                 = "${var.name}-batches"
  assume_role_policy   = data.aws_iam_policy_document.trust["states"].json
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags
}

resource "aws_iam_role_policy" "batches" {
  count = local.in_batches ? 1 : 0
  name  = "batches"
  role  = aws_iam_role.batches[0].name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = ["lambda:InvokeFunction"], Resource = aws_lambda_function.this.arn },
      # A Distributed Map runs each batch as an execution of its own.
      { Effect = "Allow", Action = ["states:StartExecution"], Resource = "${local.states}:stateMachine:${var.name}" },
      { Effect = "Allow", Action = ["states:DescribeExecution", "states:StopExecution"], Resource = ["${local.states}:execution:${var.name}:*", "${local.states}:execution:${var.name}/*"] },
    ]
  })
}
