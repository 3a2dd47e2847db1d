apiVersion: v1
kind: Namespace
metadata:
  name: ${{ set.namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: operator
rules:
  - apiGroups: [greeter.example.com]
    resources: [greetings]
    verbs: [get, list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator}
subjects:
  - kind: ServiceAccount
    name: operator
    namespace: ${{ set.namespace }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
spec:
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      labels: {app: operator}
    spec:
      serviceAccountName: operator
      terminationGracePeriodSeconds: 1
      containers:
        - name: operator
          image: alpine/k8s:1.34.1
          command: [sh, -c]
          args:
            - ${{ file("operator.sh") }}
