# METADATA
# title: Anyone can send to the interruption queue, or empty it
# description: |
#   Karpenter drains and terminates the node that an interruption message names,
#   and does not check who sent it. A queue that admits only EventBridge, SQS, or
#   named accounts or organizations passes, as the installers' queues do. It is medium
#   if another service, such as SNS, may send on behalf of any account, or if any
#   account may take the messages, so that nodes are interrupted without being drained.
# custom:
#   severity: high
#   controls: [AC-3]
#   remedy: In the queue's policy, allow sqs:SendMessage only for the service events.amazonaws.com.
#   needs: [queue]
package rules.open_queue

import data.lib.check
import data.lib.outsiders
import data.lib.text

# The queue is found through the controller, so without one its absence proves nothing.
checks := check.or_pass(_findings) if {
	input.controller
} else := _findings

_queue := input.cluster.queue

_name := text.name(_queue.arn)

_findings contains check.unread("the interruption queue") if _queue.state == "unread"

_findings contains check.unread("the queue's policy") if _is_unread

_findings contains object.union(_finding, {"cause": "anyone", "resources": [_queue.arn]}) if {
	not _is_unread

	# No other account and no service may use the key that AWS manages.
	not endswith(_queue.kms_key, "alias/aws/sqs")
}

_findings contains object.union(finding, details) if {
	count(_signed) == 0
	not endswith(_queue.kms_key, "alias/aws/sqs")
	some example in iam.trusted(_queue.policy, "sqs:SendMessage")
	some caller in example.callers
	caller.type == "Service"

	# EventBridge sends to another account's queue only through a role, and SQS not at all.
	not regex.match(`^(events|sqs)\.`, caller.id)
	finding := outsiders.merged(_admitted(object.union(outsiders.service_of_other_account, {"caller": caller})))
	details := {
		"cause": concat(":", ["service", caller.id]),
		"severity": "medium",
		"resources": [_queue.arn],
		"message": sprintf("Any AWS account %s have %s send to the interruption queue %s.", [text.can(finding), caller.id, _name]),
		"remedy": sprintf("Remove %s from the queue's policy, or limit it by aws:SourceArn or aws:SourceAccount.", [caller.id]),
	}
}

_findings contains object.union(finding, details) if {
	count(_signed) == 0
	finding := outsiders.merged([admission |
		# Only receiving takes the queue's key as well.
		some action in array.concat(["sqs:PurgeQueue"], ["sqs:ReceiveMessage" | _queue.kms_key == ""])
		some admission in _admitted_to(action, outsiders.other_account)
	])
	details := {
		"cause": "readers",
		"severity": "medium",
		"resources": [_queue.arn],
		"message": sprintf("Any AWS account %s take the messages from the interruption queue %s.", [text.can(finding), _name]),
		"remedy": "Remove the statement from the queue's policy. The controller's own policy is enough for it to read the queue.",
	}
}

_is_unread if _signed[0].statement == 0

_finding := object.union(outsiders.merged(_signed), {"status": "unknown", "message": message}) if {
	_queue.kms_key != ""
	message := sprintf(
		"The policy of the interruption queue %s may admit any AWS account. Only its KMS key's policy could then keep senders out.",
		[_name],
	)
} else := object.union(finding, {"message": message}) if {
	finding := outsiders.merged(_signed)
	message := sprintf("Any AWS account %s send to the interruption queue %s, and so drain any node.", [
		text.can(finding),
		_name,
	])
} else := object.union(outsiders.merged(_admitted(outsiders.anonymous)), {"status": "unknown", "message": message}) if {
	_queue.kms_key == ""
	message := sprintf(
		"The policy of the interruption queue %s admits unsigned requests. Unless the queue is encrypted, anyone can drain any node.",
		[_name],
	)
}

_signed := array.concat(direct, [admission |
	some admission in _admitted(outsiders.service_of_other_account)
	not admission.statement in {other.statement | some other in direct; other.finding.status == "fail"}
]) if {
	direct := _admitted(outsiders.other_account)
}

_admitted(class) := _admitted_to("sqs:SendMessage", class)

_admitted_to(action, class) := outsiders.admitted(_queue.policy, class, outsiders.request_on(action, _queue.arn)) if {
	_queue.state == "found"
}
