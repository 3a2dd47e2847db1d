# A profile that matches on a label, two Pools, and a sandbox that waits for one of them.
#   kubeplan sync -f templates/reconcile-profiles --sandbox
#   kubeplan reconcile profiles --profiles-namespace default --assign --sandbox
apiVersion: kubeplan.dev/v1
kind: Template
metadata: {name: reconcile-profiles}
spec:
  include: [crd.yaml]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: pool-assign-profiles}
data:
  profiles: |
    [{"name": "default",
      "plugins": {"predicate": ["image", "resource", "labelselector"], "score": [{"name": "resbalance", "weight": 100}]},
      "pluginConf": [{"name": "labelselector", "args": {"keys": ["tier"]}}]}]
---
apiVersion: sandbox.opensandbox.io/v1alpha1
kind: Pool
metadata:
  name: basic
  labels: {tier: free}
spec:
  capacitySpec: {bufferMin: 1, bufferMax: 2, poolMin: 1, poolMax: 10}
  template:
    spec:
      containers: [{name: main, image: "python:3", resources: {requests: {cpu: 250m}}}]
---
apiVersion: sandbox.opensandbox.io/v1alpha1
kind: Pool
metadata:
  name: large
  labels: {tier: gold}
spec:
  capacitySpec: {bufferMin: 1, bufferMax: 2, poolMin: 1, poolMax: 10}
  template:
    spec:
      containers: [{name: main, image: "python:3", resources: {requests: {cpu: "2"}}}]
---
apiVersion: sandbox.opensandbox.io/v1alpha1
kind: BatchSandbox
metadata:
  name: notebook
  labels: {tier: gold}
spec:
  replicas: 1
  poolRef: "*"
  template:
    spec:
      containers: [{name: main, image: "python:3", resources: {requests: {cpu: 500m}}}]
