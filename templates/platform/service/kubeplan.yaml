# One service: its settings, its Deployment, and a Service if it has a port.
apiVersion: kubeplan.dev/v1
kind: Template
spec:
  vars:
    name: {type: string}
    registry: {type: string}
    service: {type: map, description: "Its tag, replicas, settings and port"}
    image:
      value: ${{ vars.registry }}/${{ vars.name }}:${{ vars.service.tag }}
  include:
    - path: service.yaml
      when: ${{ "port" in vars.service }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ${{ vars.name }}
data: ${{ vars.service.settings }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${{ vars.name }}
  annotations:
    kubeplan.dev/restart-on: ConfigMap/${{ vars.name }},Secret/platform
spec:
  replicas: ${{ vars.service.replicas }}
  selector:
    matchLabels: &pods
      app: ${{ vars.name }}
  template:
    metadata:
      labels: *pods
    spec:
      containers:
        - name: main
          image: ${{ vars.image }}
          envFrom:
            - configMapRef: {name: "${{ vars.name }}"}
            - secretRef: {name: platform}
