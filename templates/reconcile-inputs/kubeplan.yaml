# A Composition with one input that exists, and one that does not.
#   kubeplan sync -f templates/reconcile-inputs --sandbox
#   kubeplan reconcile inputs --sandbox
apiVersion: kubeplan.dev/v1
kind: Template
metadata: {name: reconcile-inputs}
spec:
  include: [crd.yaml]
---
apiVersion: eno.azure.io/v1
kind: Synthesizer
metadata: {name: storefront}
spec:
  image: example.com/storefront-synthesizer:1
  refs:
    - key: settings
      resource: {version: v1, kind: ConfigMap}
    - key: credentials
      resource: {version: v1, kind: Secret}
---
apiVersion: eno.azure.io/v1
kind: Composition
metadata: {name: storefront}
spec:
  synthesizer: {name: storefront}
  bindings:
    - key: settings
      resource: {name: storefront-settings, namespace: "${{ set.namespace }}"}
    - key: credentials
      resource: {name: storefront-credentials, namespace: "${{ set.namespace }}"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront-settings
  annotations: {eno.azure.io/revision: "7"}
data: {colour: green}
