variable "zip" {
  description = "Path of the archive that `make lambda` built."
  type        = string
}

variable "architecture" {
  description = "What the archive was built for: arm64, or x86_64 for the amd64 one."
  type        = string
  default     = "arm64"

  validation {
    condition     = contains(["arm64", "x86_64"], var.architecture)
    error_message = "Use arm64, or x86_64 for the amd64 archive."
  }
}

variable "name" {
  description = "Names the resources, and is the metrics' namespace."
  type        = string
  default     = "karpaudit"

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9-]{0,35}$", var.name))
    error_message = "It starts the bucket's name: use up to 36 lowercase letters, digits and hyphens."
  }
}

variable "schedule" {
  description = "An EventBridge rate or cron expression."
  type        = string
  default     = "rate(6 hours)"
}

variable "alarm_after_hours" {
  description = "Hours without a successful run before the alarm sounds. Keep it above the schedule's interval."
  type        = number
  default     = 13

  validation {
    condition     = var.alarm_after_hours >= 2 && var.alarm_after_hours <= 168
    error_message = "Use 2 to 168 hours."
  }
}

variable "organization" {
  description = "Scan every account. Deploy in the management account or a delegated administrator."
  type        = bool
  default     = false
}

variable "accounts" {
  description = "Account IDs to scan instead."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for id in var.accounts : can(regex("^[0-9]{12}$", id))])
    error_message = "An account ID has 12 digits. Quote it, or leading zeros are lost."
  }
}

variable "batch_size" {
  description = "Above 0, a state machine scans this many accounts in each invocation."
  type        = number
  default     = 0
}

variable "reader_role" {
  description = "The role to assume in other accounts."
  type        = string
  default     = "karpaudit-reader"
}

variable "external_id" {
  description = "Presented when assuming the reader role."
  type        = string
  default     = ""
}

variable "regions" {
  description = "Empty means every enabled region."
  type        = list(string)
  default     = []
}

variable "environment" {
  description = "Further settings of the function, such as KARPAUDIT_CONTROLLER_ROLES."
  type        = map(string)
  default     = {}
}

variable "waivers" {
  description = "BUCKET/KEY of a waiver file."
  type        = string
  default     = ""

  validation {
    condition     = can(regex("^([a-z0-9.-]+/.+)?$", var.waivers))
    error_message = "Write it as BUCKET/KEY, without s3://."
  }
}

variable "rules" {
  description = "BUCKET/FOLDER/ of custom rules."
  type        = string
  default     = ""

  validation {
    condition     = can(regex("^([a-z0-9.-]+/.+/)?$", var.rules))
    error_message = "Write it as BUCKET/FOLDER/, without s3://."
  }
}

variable "security_hub" {
  description = "Import findings into Security Hub CSPM, which must be enabled in this account and region."
  type        = bool
  default     = false
}

variable "retention_days" {
  description = "How long the dated reports are kept."
  type        = number
  default     = 400
}

variable "permissions_boundary" {
  description = "The ARN of a permissions boundary for every role."
  type        = string
  default     = null
}

variable "kms_key_arn" {
  description = "A key for the bucket, topic, log and environment. Its policy must admit CloudWatch and CloudWatch Logs."
  type        = string
  default     = null

  validation {
    condition     = var.kms_key_arn == null || can(regex("^arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/.+$", var.kms_key_arn))
    error_message = "Give the key's ARN: an IAM policy cannot name a key by its ID or alias."
  }
}

variable "tags" {
  description = "For every resource that takes tags."
  type        = map(string)
  default     = {}
}

variable "dashboard" {
  description = "Create a CloudWatch dashboard."
  type        = bool
  default     = true
}
