# A CRD that can hold a Synapse Operator: status is a subresource, and spec keeps the templates embedded in it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: operators.synapse.io}
spec:
  group: synapse.io
  scope: Namespaced
  names: {kind: Operator, plural: operators, singular: operator, shortNames: [op]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              properties:
                phase: {type: string}
