package lib.calls

# METADATA
# description: Every attempt that the controller is certain to make, for `karpaudit explain ACTION`.
certain := array.concat(
	needed({call.job | some call in input.karpenter.calls}),
	[attempt |
		some job in {call.job | some call in input.karpenter.lifecycle_calls}
		some attempt in lifecycle(job)
	],
)
