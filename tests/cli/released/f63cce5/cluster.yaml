---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: 2026-12-25T15:40:58Z
  labels:
    kubernetes.io/metadata.name: kube-system
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:kubernetes.io/metadata.name: {}
    manager: kube-apiserver
    operation: Update
    time: 2026-12-25T15:40:58Z
  name: kube-system
  uid: 59f0b0e7-bdc8-435e-89ea-25bcc98ce120
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
data:
  url: https://edge.example.com/old-token
kind: ConfigMap
metadata:
  annotations:
    kubeplan.dev/secret-fields: '["data.url"]'
  creationTimestamp: 2026-12-25T15:41:06Z
  labels:
    applyset.kubernetes.io/part-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:url: {}
      f:metadata:
        f:annotations:
          f:kubeplan.dev/secret-fields: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:06Z
  name: legacy
  namespace: shop-edge
  uid: 282df22c-1993-48e6-bcd1-b8b46368244f
---
apiVersion: v1
data:
  version: '1'
kind: ConfigMap
metadata:
  creationTimestamp: 2026-12-25T15:41:06Z
  labels:
    applyset.kubernetes.io/part-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:version: {}
      f:metadata:
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:06Z
  name: cache
  namespace: shop
  uid: 542f35da-9a7e-4b80-9bea-cf5eb1add7eb
---
apiVersion: v1
data:
  version: '1'
immutable: true
kind: ConfigMap
metadata:
  annotations:
    kubeplan.dev/replace: 'true'
  creationTimestamp: 2026-12-25T15:41:06Z
  labels:
    applyset.kubernetes.io/part-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:version: {}
      f:immutable: {}
      f:metadata:
        f:annotations:
          f:kubeplan.dev/replace: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:06Z
  name: frozen
  namespace: shop
  uid: 1094e92e-0675-4930-b323-bd25cc37e89e
---
apiVersion: v1
data:
  configmap.shop.upgrade-notes: known
  job.shop.migrate: NTf569WZZjQ75ublgGgp01cCjl1CBfyu
  job.shop.warm-up: mS6XDe8IKgU426tplPae_1pnOkNJ5JZV
  serviceaccount.shop.migrate: known
kind: ConfigMap
metadata:
  annotations:
    applyset.kubernetes.io/additional-namespaces: shop-edge
    applyset.kubernetes.io/contains-group-kinds: ClusterRole.rbac.authorization.k8s.io,ConfigMap,Deployment.apps,Job.batch,Role.rbac.authorization.k8s.io,Secret,ServiceAccount
    applyset.kubernetes.io/tooling: kubeplan/0.1.0
    kubeplan.dev/changed-at: 2026-12-25T15:41:07Z
    kubeplan.dev/format: '1'
  creationTimestamp: 2026-12-25T15:41:04Z
  labels:
    applyset.kubernetes.io/id: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:configmap.shop.upgrade-notes: {}
        f:job.shop.migrate: {}
        f:job.shop.warm-up: {}
        f:serviceaccount.shop.migrate: {}
      f:metadata:
        f:annotations:
          f:applyset.kubernetes.io/additional-namespaces: {}
          f:applyset.kubernetes.io/contains-group-kinds: {}
          f:applyset.kubernetes.io/tooling: {}
          f:kubeplan.dev/changed-at: {}
          f:kubeplan.dev/format: {}
        f:labels:
          f:applyset.kubernetes.io/id: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:07Z
  name: kubeplan.shop
  namespace: shop
  uid: e6f22ae6-6850-4648-a055-73cb7b1d014a
---
apiVersion: v1
data:
  version: '1'
kind: ConfigMap
metadata:
  annotations:
    kubeplan.dev/create-only: 'true'
  creationTimestamp: 2026-12-25T15:41:06Z
  labels:
    applyset.kubernetes.io/part-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:version: {}
      f:metadata:
        f:annotations:
          f:kubeplan.dev/create-only: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:06Z
  name: seed
  namespace: shop
  uid: ff4c0f1e-a872-4403-afe6-1b79a938b485
---
apiVersion: v1
data:
  version: '1'
kind: ConfigMap
metadata:
  creationTimestamp: 2026-12-25T15:41:06Z
  labels:
    applyset.kubernetes.io/part-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:version: {}
      f:metadata:
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:06Z
  name: settings
  namespace: shop
  uid: 88e5581a-7433-45d6-a8ae-90f1b2e891a2
---
apiVersion: v1
data:
  password: b2xkLXBhc3N3b3Jk
kind: Secret
metadata:
  creationTimestamp: 2026-12-25T15:41:06Z
  labels:
    applyset.kubernetes.io/part-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:password: {}
      f:metadata:
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:06Z
  name: database
  namespace: shop
  uid: f3921f63-4c94-4223-a5f3-2cb50606062e
type: Opaque
---
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: '-1'
  creationTimestamp: 2026-12-25T15:41:04Z
  labels:
    applyset.kubernetes.io/part-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:helm.sh/hook: {}
          f:helm.sh/hook-weight: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:04Z
  name: migrate
  namespace: shop
  uid: 0429ac28-85d3-47f0-b696-43fc053f514d
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    kubeplan.dev/keep: 'true'
  creationTimestamp: 2026-12-25T15:41:06Z
  labels:
    applyset.kubernetes.io/part-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: rbac.authorization.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:kubeplan.dev/keep: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:06Z
  name: auditor
  namespace: shop
  uid: 646888a0-10c6-4ba4-956c-56694baf3508
rules: null
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: 2026-12-25T15:41:06Z
  labels:
    applyset.kubernetes.io/part-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: rbac.authorization.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
      f:rules: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:06Z
  name: shop-reader
  uid: 2eecb6d5-eda4-48a1-9613-1880cce63c87
rules:
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: '1'
    kubeplan.dev/restart-on: ConfigMap/settings,Secret/database
    kubeplan.dev/secret-fields: '["spec.template.spec.containers[name=main].env[name=TOKEN].value"]'
  creationTimestamp: 2026-12-25T15:41:06Z
  generation: 1
  labels:
    applyset.kubernetes.io/part-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:kubeplan.dev/restart-on: {}
          f:kubeplan.dev/secret-fields: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:template:
          f:metadata:
            f:annotations:
              f:kubeplan.dev/inputs: {}
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"main"}:
                .: {}
                f:env:
                  k:{"name":"TOKEN"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                f:image: {}
                f:name: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:06Z
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Available"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:replicas: {}
        f:unavailableReplicas: {}
        f:updatedReplicas: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: 2026-12-25T15:41:06Z
  name: web
  namespace: shop
  uid: 910463d5-4462-4856-bd70-b5dd7bd04802
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        kubeplan.dev/inputs: _kgzG1rmqrcoaMZhuLCQ
      labels:
        app: web
    spec:
      containers:
      - env:
        - name: TOKEN
          value: old-token
        image: web:1
        imagePullPolicy: IfNotPresent
        name: main
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  conditions:
  - lastTransitionTime: 2026-12-25T15:41:06Z
    lastUpdateTime: 2026-12-25T15:41:06Z
    message: Deployment does not have minimum availability.
    reason: MinimumReplicasUnavailable
    status: 'False'
    type: Available
  - lastTransitionTime: 2026-12-25T15:41:06Z
    lastUpdateTime: 2026-12-25T15:41:06Z
    message: ReplicaSet "web-5dd4b45564" is progressing.
    reason: ReplicaSetUpdated
    status: 'True'
    type: Progressing
  observedGeneration: 1
  replicas: 1
  unavailableReplicas: 1
  updatedReplicas: 1
---
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
  creationTimestamp: 2026-12-25T15:41:04Z
  generation: 1
  labels:
    applyset.kubernetes.io/part-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: batch/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:helm.sh/hook: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
      f:spec:
        f:backoffLimit: {}
        f:template:
          f:spec:
            f:containers:
              k:{"name":"main"}:
                .: {}
                f:image: {}
                f:name: {}
            f:restartPolicy: {}
            f:serviceAccountName: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-25T15:41:04Z
  - apiVersion: batch/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:completionTime: {}
        f:conditions: {}
        f:ready: {}
        f:startTime: {}
        f:succeeded: {}
        f:terminating: {}
        f:uncountedTerminatedPods: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: 2026-12-25T15:41:06Z
  name: migrate
  namespace: shop
  uid: 872be49c-db21-49ca-a67c-4f59a244c9a2
spec:
  backoffLimit: 0
  completionMode: NonIndexed
  completions: 1
  manualSelector: false
  parallelism: 1
  podReplacementPolicy: TerminatingOrFailed
  selector:
    matchLabels:
      batch.kubernetes.io/controller-uid: 872be49c-db21-49ca-a67c-4f59a244c9a2
  suspend: false
  template:
    metadata:
      labels:
        batch.kubernetes.io/controller-uid: 872be49c-db21-49ca-a67c-4f59a244c9a2
        batch.kubernetes.io/job-name: migrate
        controller-uid: 872be49c-db21-49ca-a67c-4f59a244c9a2
        job-name: migrate
    spec:
      containers:
      - image: migrate:1
        imagePullPolicy: IfNotPresent
        name: main
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: migrate
      serviceAccountName: migrate
      terminationGracePeriodSeconds: 30
status:
  completionTime: 2026-12-25T15:41:05Z
  conditions:
  - lastProbeTime: 2026-12-25T15:41:05Z
    lastTransitionTime: 2026-12-25T15:41:05Z
    message: Reached expected number of succeeded pods
    reason: CompletionsReached
    status: 'True'
    type: SuccessCriteriaMet
  - lastProbeTime: 2026-12-25T15:41:06Z
    lastTransitionTime: 2026-12-25T15:41:06Z
    message: Reached expected number of succeeded pods
    reason: CompletionsReached
    status: 'True'
    type: Complete
  ready: 0
  startTime: 2026-12-25T15:41:04Z
  succeeded: 1
  terminating: 0
  uncountedTerminatedPods: {}
