# A set with everything that kubeplan stores in a cluster. From `-e old` to `-e new`, a plan has every action.
apiVersion: kubeplan.dev/v1
kind: Template
metadata: {name: shop, namespace: shop}
spec:
  vars:
    version: {type: int}
    password: {secret: true}
    token: {secret: true}
  include:
    - path: ${{ env }}.yaml
    - helm:
        chart: cache
        release: cache
        values:
          version: ${{ vars.version }}
  environments:
    old:
      vars: {version: 1, password: old-password, token: old-token}
    new:
      vars: {version: 2, password: new-password, token: new-token}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  version: "${{ vars.version }}"
---
apiVersion: v1
kind: Secret
metadata: {name: database}
stringData:
  password: ${{ vars.password }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {kubeplan.dev/restart-on: "ConfigMap/settings,Secret/database"}
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: main
          image: web:1
          env:
            - name: TOKEN
              value: ${{ vars.token }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: frozen
  annotations: {kubeplan.dev/replace: "true"}
immutable: true
data:
  version: "${{ vars.version }}"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: seed
  annotations: {kubeplan.dev/create-only: "true"}
data:
  version: "${{ vars.version }}"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: shop-reader}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: warm-up
  annotations: {kubeplan.dev/run: on-change}
spec:
  ttlSecondsAfterFinished: 0
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: "warm-up:1"}]}
