apiVersion: kubeplan.dev/v1
kind: Stack
metadata: {name: storage}
spec:
  sets:
    - {name: index, path: index.yaml}
