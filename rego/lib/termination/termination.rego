# METADATA
# description: Which instances the controller can terminate.
package lib.termination

import data.lib.calls
import data.lib.causes
import data.lib.others

# METADATA
# description: Why its own nodes, live or next, cannot be terminated. One list, so that each cause is reported once.
blocked := causes.denied(input.controller, calls.lifecycle("terminate"))

# METADATA
# description: Why known instances that are not its own can be terminated. lib.excess searches for any.
overreach := causes.allowed(input.controller, others.exposed_to({"action": "ec2:TerminateInstances"}))
