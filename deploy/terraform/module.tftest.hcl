# Applies the module to a mock provider: `tofu test`.
mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "111122223333" }
  }
  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }
  mock_data "aws_iam_policy_document" {
    defaults = { json = "{}" }
  }
  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::111122223333:role/mock" }
  }
  mock_data "aws_region" {
    defaults = { region = "us-east-1" }
  }
  mock_resource "aws_cloudwatch_event_rule" {
    defaults = { arn = "arn:aws:events:us-east-1:111122223333:rule/mock" }
  }
  mock_resource "aws_sns_topic" {
    defaults = { arn = "arn:aws:sns:us-east-1:111122223333:mock" }
  }
  mock_resource "aws_lambda_function" {
    defaults = { arn = "arn:aws:lambda:us-east-1:111122223333:function:mock" }
  }
  mock_resource "aws_sfn_state_machine" {
    defaults = { arn = "arn:aws:states:us-east-1:111122223333:stateMachine:mock" }
  }
}

variables {
  zip = "scan-policy.json" # any file will do
}

run "one_account" {
  assert {
    condition     = aws_cloudwatch_event_target.timer.arn == aws_lambda_function.this.arn
    error_message = "The schedule must invoke the function."
  }
  assert {
    condition     = aws_lambda_permission.timer[0].source_arn == aws_cloudwatch_event_rule.timer.arn && length(aws_iam_role.timer) == 0
    error_message = "The function must admit the schedule, which then needs no role."
  }
  assert {
    condition     = jsondecode(aws_cloudwatch_dashboard.this[0].dashboard_body).widgets[3].properties.metrics[0] == ["karpaudit", "Published"]
    error_message = "The dashboard must show the function's metrics."
  }
  assert {
    condition     = !can(regex("sts:|securityhub:|kms:", aws_iam_role_policy.run.policy))
    error_message = "The role holds a right that no setting asked for."
  }
}

run "organization_in_batches" {
  variables {
    name         = "fleet"
    organization = true
    batch_size   = 20
    security_hub = true
    waivers      = "team/waivers.yaml"
    rules        = "team/rules/"
  }
  assert {
    condition     = aws_cloudwatch_event_target.timer.arn == aws_sfn_state_machine.batches[0].arn
    error_message = "The schedule must start the state machine."
  }
  assert {
    condition     = jsondecode(aws_sfn_state_machine.batches[0].definition).States.Plan.Resource == aws_lambda_function.this.arn
    error_message = "The state machine must invoke the function."
  }
  assert {
    condition     = aws_s3_bucket.this.bucket_prefix == "karpaudit-"
    error_message = "A new name must keep the bucket."
  }
  assert {
    condition = alltrue([
      for arn in ["iam::*:role/karpaudit-reader", "product/111122223333/default", ":::team/waivers.yaml", ":::team/rules/*", ":::team"] :
      strcontains(aws_iam_role_policy.run.policy, "${arn}\"")
    ])
    error_message = "The role lacks a right that a setting needs."
  }
}

run "boundary_key_and_tags" {
  variables {
    batch_size           = 20
    permissions_boundary = "arn:aws:iam::111122223333:policy/boundary"
    kms_key_arn          = "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"
    tags                 = { team = "platform" }
  }
  assert {
    condition = alltrue([
      for role in [aws_iam_role.scanner, aws_iam_role.timer[0], aws_iam_role.batches[0]] :
      role.permissions_boundary == var.permissions_boundary && role.tags.team == "platform"
    ])
    error_message = "Every role must have the boundary and the tags."
  }
  assert {
    condition = alltrue([
      for key in [
        aws_sns_topic.this.kms_master_key_id, aws_cloudwatch_log_group.this.kms_key_id, aws_lambda_function.this.kms_key_arn,
        one(aws_s3_bucket_server_side_encryption_configuration.this.rule).apply_server_side_encryption_by_default[0].kms_master_key_id,
      ] : key == var.kms_key_arn
    ])
    error_message = "All that is stored must be under the key."
  }
  assert {
    condition     = strcontains(aws_iam_role_policy.run.policy, var.kms_key_arn)
    error_message = "The role must be allowed to use the key."
  }
}

run "bad_values_stop_the_plan" {
  command = plan
  variables {
    name              = "Karp_Audit"
    architecture      = "amd64"
    accounts          = [012345678901]
    alarm_after_hours = 200
    kms_key_arn       = "alias/karpaudit"
  }
  expect_failures = [var.name, var.architecture, var.accounts, var.alarm_after_hours, var.kms_key_arn]
}
