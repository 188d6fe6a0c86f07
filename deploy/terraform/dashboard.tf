resource "aws_cloudwatch_dashboard" "this" {
  count = var.dashboard ? 1 : 0

  # Dashboards have one namespace for all regions.
  dashboard_name = "${var.name}-${local.region}"
  dashboard_body = templatefile("${path.module}/dashboard.json", {
    Namespace = var.name
    Region    = local.region
    Function  = aws_lambda_function.this.function_name
    Logs      = aws_cloudwatch_log_group.this.name
  })
}
