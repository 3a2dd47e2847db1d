apiVersion: kubeplan.dev/v1
kind: Template
spec:
  vars: {version: {type: int}, region: {type: string}}
  include:
    - path: moved.yaml
      when: ${{ vars.version == 1 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: base}
data:
  version: ${{ vars.region }}-${{ vars.version }}
