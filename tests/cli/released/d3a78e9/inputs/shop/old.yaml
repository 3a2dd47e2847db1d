# Only the inventory tells of its namespace, and only its annotation tells that the URL is secret.
apiVersion: v1
kind: ConfigMap
metadata: {name: legacy, namespace: shop-edge}
data:
  url: https://edge.example.com/${{ vars.token }}
---
# Only the inventory tells of its kind.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: auditor
  annotations: {kubeplan.dev/keep: "true"}
