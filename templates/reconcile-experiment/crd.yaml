# Just enough of StormForge Optimize's API to try `kubeplan reconcile experiment`.
# As in the real one, status is not a subresource.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: experiments.optimize.stormforge.io}
spec:
  group: optimize.stormforge.io
  scope: Namespaced
  names: {kind: Experiment, plural: experiments}
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [phase, activeTrials]
              properties:
                phase: {type: string}
                activeTrials: {type: integer}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: trials.optimize.stormforge.io}
spec:
  group: optimize.stormforge.io
  scope: Namespaced
  names: {kind: Trial, plural: trials}
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [phase, assignments, values]
              properties:
                phase: {type: string}
                assignments: {type: string}
                values: {type: string}
