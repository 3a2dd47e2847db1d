apiVersion: kubeplan.dev/v1
kind: Template
spec:
  vars:
    name:
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: module-${{ vars.name }}
