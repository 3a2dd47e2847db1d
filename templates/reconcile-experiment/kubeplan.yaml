# An experiment with a new trial, a measured one and an expired one.
#   kubeplan sync -f templates/reconcile-experiment --sandbox
#   kubeplan reconcile experiment --sandbox
apiVersion: kubeplan.dev/v1
kind: Template
metadata: {name: reconcile-experiment}
spec:
  include: [crd.yaml]
---
apiVersion: optimize.stormforge.io/v1beta2
kind: Experiment
metadata: {name: tuning}
spec:
  parameters: [{name: cpu, min: 100, max: 2000}]
  metrics: [{name: latency, query: "{{ duration .StartTime .CompletionTime }}", minimize: true}]
---
apiVersion: optimize.stormforge.io/v1beta2
kind: Trial
metadata:
  name: tuning-new
  labels: {stormforge.io/experiment: tuning}
spec:
  assignments: [{name: cpu, value: 500}]
---
apiVersion: optimize.stormforge.io/v1beta2
kind: Trial
metadata:
  name: tuning-measured
  labels: {stormforge.io/experiment: tuning}
spec:
  assignments: [{name: cpu, value: 1000}]
  values: [{name: latency, value: "41.5"}]
status:
  phase: Captured
  assignments: cpu=1000
  values: ""
  conditions:
    - type: stormforge.io/trial-observed
      status: "True"
      lastProbeTime: "2024-01-01T10:00:00Z"
      lastTransitionTime: "2024-01-01T10:00:00Z"
---
apiVersion: optimize.stormforge.io/v1beta2
kind: Trial
metadata:
  name: tuning-expired
  labels: {stormforge.io/experiment: tuning}
spec:
  assignments: [{name: cpu, value: 100}]
  ttlSecondsAfterFailure: 3600
status:
  phase: Failed
  assignments: cpu=100
  values: timed out
  conditions:
    - type: stormforge.io/trial-failed
      status: "True"
      message: timed out
      lastProbeTime: "2024-01-01T09:00:00Z"
      lastTransitionTime: "2024-01-01T09:00:00Z"
