# It names no namespace, so it takes the context's.
apiVersion: kubeplan.dev/v1
kind: Template
spec:
  vars: {version: {type: int}, where: {type: string}}
  include:
    - path: moved.yaml
      when: ${{ vars.version == 2 }}
  environments: {dev: {}, prod: {}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-${{ vars.version }}
data:
  where: ${{ vars.where }}
