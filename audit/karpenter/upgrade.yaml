# The versions that no upgrade may skip, from Karpenter's v1beta1 and v1 migration guides.
# Each task follows "at NAME,".

- versions: "0.32"
  name: "0.32"
  task: move Provisioners and AWSNodeTemplates to NodePools and EC2NodeClasses, and replace every provisioner's nodes
- versions: 0.33..0.37
  name: one of 0.33 to 0.37
  task: install its latest patch, which has the conversion webhooks
- versions: "1.0"
  name: "1.0"
  task: move the manifests to the v1 APIs, and let Karpenter add eks:eks-cluster-name to the running nodes, since later versions do not find a node without it
