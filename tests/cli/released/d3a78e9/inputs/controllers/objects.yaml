# Work for each controller, which leaves no list of its findings empty.
apiVersion: optimize.stormforge.io/v1beta2
kind: Experiment
metadata: {name: tuning}
spec:
  parameters: [{name: cpu, min: 100, max: 2000}]
  metrics: [{name: latency, query: q}]
---
apiVersion: optimize.stormforge.io/v1beta2
kind: Trial
metadata:
  name: tuning-1
  labels: {stormforge.io/experiment: tuning}
spec:
  assignments: [{name: cpu, value: 500}]
---
apiVersion: eno.azure.io/v1
kind: Synthesizer
metadata: {name: store}
spec:
  refs:
    - {key: ahead, resource: {version: v1, kind: ConfigMap, name: ahead, namespace: shop}}
    - {key: behind, resource: {version: v1, kind: ConfigMap, name: behind, namespace: shop}}
    - {key: missing, resource: {version: v1, kind: ConfigMap, name: missing, namespace: shop}}
    - {key: stale, resource: {version: v1, kind: ConfigMap, name: stale, namespace: shop}}
---
apiVersion: eno.azure.io/v1
kind: Composition
metadata: {name: store}
spec:
  synthesizer: {name: store}
---
apiVersion: eno.azure.io/v1
kind: Composition
metadata: {name: orphan}
spec: {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ahead
  annotations: {eno.azure.io/revision: "2"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: behind
  annotations: {eno.azure.io/revision: "1"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: pool-assign-profiles}
data:
  profiles: |
    [{"name": "default",
      "plugins": {"predicate": ["image"], "score": [{"name": "resbalance", "weight": 100}]},
      "pluginConf": [{"name": "resbalance", "args": {"strategy": "MostAllocated"}}]}]
---
apiVersion: sandbox.opensandbox.io/v1alpha1
kind: Pool
metadata: {name: eligible}
spec:
  capacitySpec: {bufferMin: 1, bufferMax: 2, poolMin: 1, poolMax: 10}
  template:
    spec: {containers: [{name: main, image: "python:3"}]}
---
apiVersion: sandbox.opensandbox.io/v1alpha1
kind: Pool
metadata: {name: ineligible}
spec:
  capacitySpec: {bufferMin: 1, bufferMax: 2, poolMin: 1, poolMax: 10}
  template:
    spec: {containers: [{name: main, image: "node:22"}]}
---
apiVersion: sandbox.opensandbox.io/v1alpha1
kind: BatchSandbox
metadata: {name: notebook}
spec:
  poolRef: "*"
  template:
    spec: {containers: [{name: main, image: "python:3"}]}
---
apiVersion: sandbox.opensandbox.io/v1alpha1
kind: BatchSandbox
metadata: {name: unplaced}
spec:
  poolRef: "*"
  template:
    spec: {containers: [{name: main, image: "ruby:3"}]}
