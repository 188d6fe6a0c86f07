# METADATA
# description: IAM's quotas.
package lib.quotas

# METADATA
# description: What every account may have, in characters without white space, or in attached policies.
standard := {"managed": 6144, "inline": 10240, "trust": 2048, "attachments": 10}

# METADATA
# description: The most that AWS raises them to.
highest := object.union(standard, {"trust": 8192, "attachments": 25})
