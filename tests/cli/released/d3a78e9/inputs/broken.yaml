# Errors and a warning, with places and hints.
apiVersion: v1
kind: ConfigMap
metadata:
  name: misspelt
  annotations: {kubeplan.dev/kep: "true"}
imutable: true
data: {a: "1", a: "2"}
---
apiVersion: example.com/v1
kind: Unknown
metadata: {name: unchecked}
