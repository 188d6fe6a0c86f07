# Without a key it is not encrypted: CloudWatch alarms cannot publish under the AWS-managed one.
resource "aws_sns_topic" "this" {
  name              = var.name
  kms_master_key_id = var.kms_key_arn
  tags              = var.tags
}

resource "aws_cloudwatch_metric_alarm" "failed_run" {
  alarm_name          = "${var.name}-failed-run"
  alarm_description   = "A karpaudit run failed. The function's log says why."
  namespace           = "AWS/Lambda"
  metric_name         = "Errors"
  dimensions          = { FunctionName = aws_lambda_function.this.function_name }
  statistic           = "Sum"
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  treat_missing_data  = "notBreaching"
  alarm_actions       = [aws_sns_topic.this.arn]
  tags                = var.tags

  # Lambda dates an error at the start of the invocation, up to 15 minutes back.
  period              = 300
  evaluation_periods  = 5
  datapoints_to_alarm = 1
}

# A batch that Lambda throttled fails the execution without a function error.
resource "aws_cloudwatch_metric_alarm" "failed_execution" {
  count               = local.in_batches ? 1 : 0
  alarm_name          = "${var.name}-failed-execution"
  alarm_description   = "karpaudit did not publish every batch. The state machine's execution says which."
  namespace           = "AWS/States"
  metric_name         = "ExecutionsFailed"
  dimensions          = { StateMachineArn = aws_sfn_state_machine.batches[0].arn }
  statistic           = "Sum"
  period              = 300
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  treat_missing_data  = "notBreaching"
  alarm_actions       = [aws_sns_topic.this.arn]
  tags                = var.tags
}

resource "aws_cloudwatch_metric_alarm" "missing_run" {
  alarm_name          = "${var.name}-missing-run"
  alarm_description   = "karpaudit has not published a scan for ${var.alarm_after_hours} hours."
  namespace           = var.name
  metric_name         = "Published"
  statistic           = "Sum"
  period              = 3600
  evaluation_periods  = var.alarm_after_hours
  comparison_operator = "LessThanThreshold"
  threshold           = 1
  treat_missing_data  = "breaching"
  alarm_actions       = [aws_sns_topic.this.arn]
  tags                = var.tags
}
