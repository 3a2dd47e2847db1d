# Two revisions, of a set that denies effects. Going back to the first gives access to Secrets.
apiVersion: kubeplan.dev/v1
kind: Template
metadata: {name: archive, namespace: shop}
spec:
  vars:
    reads: {type: string}
    password: {secret: true}
  deny: [data-loss]
  environments:
    old:
      vars: {reads: secrets, password: first-password}
    new:
      vars: {reads: configmaps, password: second-password}
      deny: [access]
      confirm: always
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: archive
  # So that nothing but `deny` stands in the way of its delete.
  annotations: {kubeplan.dev/keep: "false"}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ""
  volumeName: archive
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: Secret
metadata: {name: archive}
stringData:
  password: ${{ vars.password }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: archive}
rules: [{apiGroups: [""], resources: ["${{ vars.reads }}"], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: archive}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: archive}
subjects: [{kind: ServiceAccount, name: default, namespace: shop}]
