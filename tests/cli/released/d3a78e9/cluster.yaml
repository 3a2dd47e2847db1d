---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: 2026-12-31T17:14:50Z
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
    time: 2026-12-31T17:14:50Z
  name: kube-system
  uid: 3c4f2196-5d83-4084-9b8f-5a812d72ae21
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
  creationTimestamp: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:54Z
  name: legacy
  namespace: shop-edge
  uid: 35f63b74-feb4-444c-87bc-56fefccdf402
---
apiVersion: v1
data:
  version: '1'
kind: ConfigMap
metadata:
  creationTimestamp: 2026-12-31T17:14:55Z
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
    time: 2026-12-31T17:14:55Z
  name: cache
  namespace: shop
  uid: 402fbbcd-f9e7-46c4-bcd9-6e6dcdc8dd63
---
apiVersion: v1
data:
  version: '1'
immutable: true
kind: ConfigMap
metadata:
  annotations:
    kubeplan.dev/replace: 'true'
  creationTimestamp: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:54Z
  name: frozen
  namespace: shop
  uid: cd5ff409-f926-4e33-9090-6b1ae73c9e2e
---
apiVersion: v1
data:
  _releases: '{"shop/cache":{"hasDeleteHooks":false,"hookObjects":["ConfigMap/shop/upgrade-notes","Job.batch/shop/migrate","ServiceAccount/shop/migrate"],"hooks":"zrOelho8l4XhVPz41cf4zP0WEF67TSYP","inputs":"mjXhEgo-i8asCWX9wKHzh2yVCLypO076","installed":true,"outputs":["sFlJcpVcrTmLfWaFnasWzs8GVDc7oRio"],"progress":"done"}}'
  job.shop.warm-up: mS6XDe8IKgU426tplPae_1pnOkNJ5JZV
kind: ConfigMap
metadata:
  annotations:
    applyset.kubernetes.io/additional-namespaces: shop-edge
    applyset.kubernetes.io/contains-group-kinds: ClusterRole.rbac.authorization.k8s.io,ConfigMap,Deployment.apps,Job.batch,Role.rbac.authorization.k8s.io,Secret,ServiceAccount
    applyset.kubernetes.io/tooling: kubeplan/0.1.0
    kubeplan.dev/changed-at: 2026-12-31T17:14:55Z
    kubeplan.dev/format: '1'
  creationTimestamp: 2026-12-31T17:14:54Z
  labels:
    applyset.kubernetes.io/id: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:_releases: {}
        f:job.shop.warm-up: {}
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
    time: 2026-12-31T17:14:55Z
  name: kubeplan.shop
  namespace: shop
  uid: 33c972a1-6ab2-4d7f-9d9d-3b26cce7d9df
---
apiVersion: v1
data:
  version: '1'
kind: ConfigMap
metadata:
  annotations:
    kubeplan.dev/create-only: 'true'
  creationTimestamp: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:54Z
  name: seed
  namespace: shop
  uid: 46896636-adce-4226-ad91-7d534605cecf
---
apiVersion: v1
data:
  version: '1'
kind: ConfigMap
metadata:
  creationTimestamp: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:54Z
  name: settings
  namespace: shop
  uid: 91f677d5-660b-49e9-a3b1-f4efaf069dbf
---
apiVersion: v1
data:
  password: b2xkLXBhc3N3b3Jk
kind: Secret
metadata:
  creationTimestamp: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:54Z
  name: database
  namespace: shop
  uid: 62c5e435-d151-46cb-9579-6216d3350ba0
type: Opaque
---
apiVersion: v1
data:
  revision.json.gz: H4sIAAAAAAAE/91Z627bNhR+lYG/JceyHccOtgFNs27tunRogmJDGhSURFmaJVKjKKep4Xffd3SJLcfK7DROuvVHY1HU4bl+58I5m3EdcTcWGTvGg9BZpCQ7dhYW00L6QgufXiRcRoHIDHZdztlkNqXFiVZ5yo4Zs9is/pDNHDxOI4nP2Eslg2jyG08ZyEmeCGzOhDGRnGTYRStZyr1iOVQpllzl3xBpnkYfmiR9bji9WZ7kENU7J1ksEYbXu2PuihhMzxlP0/gGh3emuSu0FEZknUgdpFwbWwVgrN5gn3/482x48sIefIouTj8ENxcX4tT++9Phydn78fvr09fygt98OolevRsObEi7nWgLbFM6mkRQ7pwFUVwLfUD8pDGXnRuexFBBHEm86/Ut5qk4T7C/NEYseIYXMo9ji0XSi3P/9jGXmeEwIju+vLLYdWTCUMSwAG1eWPOtDXYuPC0M6ZVsA6WQHl0612K0srO1Up5l10qDFeb2Pk/f/nESev2zvtt/M6VTKutVxz6j6e6Tc2fTjfdoOngphc4yCuCBFqv0eCrSWN0kQq6a8Fq48KptrUf0D1poNu3DpVSGG8BFEV9ThFUaw419MTvQgApOgQXvZbcocIDwMxT7VmnwgxWtNz7PCje0gwhODOLs8iPLUuF1jEhwhBGd4slT0nAEi84uSbofEjxcdYSclY8X73796eyqM+NxLj6yK3K3J0WDFr0DB4h7gjINc0Ueh4SOxTIRC88oTS8Sbrzw7Sp0IRSJHrlirYRio2iBupX99WlLdQEl5gx6Kv6S6rC70Bb8pFAXnlXs20ZNhWQLIEqU8AnAhoGHY8L36iPSON4v8M9iagd06x9a7OnR7dYRyRcqEQKtvkBI62HwtgzDIhlFSZJXOGx0Lm7jcnnwLiEEVy9SI5Eijp/Ue9v1soAH72Lrw2/G1pkQPlycLL9zIluzdAW4DzGspwU3wlYyRqXDnsW4bYrY1bTDwR7DWLvc6/DchHC2L9wgz3SmI6rZYMKlNVZT1cs4z4zQ7xWKKzgp2RlIloUqtaFzX2h8SYuV8ak4spir/BuC0kbF2Xp2IzWuntcM7CcN1VUBIbbOYyrmUaZDpJ+pREeCuWQMMI60rHLtFa+Bv1ScJzzN6BU06hb7JsKwq8UVCEHvk23L1aOeBYLxfspVl9IhbAcey+6k0WS8US4Dt7JsL665Tmx0JdsDukvUG3Ylik173lvr5FTkKGl7IZfIkuDlSc1/j8Rgpc7+piqdyNXrtbWK4DbJlyrckOgt9IRoNLT5XcWRh7BhZwJGYYQbxsTnAhT97EWAIHwVySgLBQr/Lr3dyZeO9uhLrW60hHJoTZbOFIsJh5h3fckWPixtsY3gUUCSz8t2NdcxMIgc9CtSRna3Hib6HRD/+HWV7YP63H9RS7u9VeyvdbnWI6AGSmfkVFO3C4u7/W4rnLd6w1oO4bkfUW1+1xNAYaMTtB7ZQJrimO2hZioEzVuepWa4RwU7GHyfrTFMATDakCE2hbbHvVDgC4r07H80g2qVa6ORvg9FnHxnqtzwXfFx+f+P0E05iWobRM03tUykTuBdQYhAL5LVnIqVSxZ7vFGVnkWeeOF5Km/MO5JoorlZs60spmYbI7WA6wqcz0WD6L2RSarrZOFBqBSmoSzVwo4ksiPGc/Q7T8GGT2ysbrSvRTQJDVRkFx1jpa+a5wcbqS2untlImyKvUowtlUEh2kDULa20pLqrgaqzyTMrzVcrFTcP1r/TVrM8jQFcqmERsZvxj+rZZVFT+9q2mi9oN7IW0dtV85tC4y5PWKmLU3R/UxUEb6MkQrh0LVaj1BYVbCXiDhWsxbJG6J+VBWBFCAXugz2j19Yj78Mz0OMpEwr9CzCJujk8a8wVMcCnpzmLUI9vdS56GV1d9shSFTV+L13M6XQ7XYz/cBuRvS6Rjx1TbYIFmeb0OfNd7nRHA9HrdvujwREP+sOBx49GfuDykX/Y9wcDbywGPUcE46HvBW5XDPmg7x72u13BOcGnyk1J7JINRwPPccb98Wg4cvmwd3jkeB5oD/lRb8RHnDtOz+Fi7Lqi3+U+HzsDzz3seV3HDYau4zM0tnB7jIGgjjk5W1FY00PzHsyIz8T+JUPFat/eYVjFYzkVpQZ5xuMcEIZ7s3o/rSr3LwxyiSYOIOUVP8l/gHiVnqgvopsar2gZsYG6dY9mHMgMKGbL/FVSIn+v0lNz4DCh3h77tds+KCnOL8ubElxpAd+szQwwKVhet7XSK0GgzHcltTSEa+G2EGV8KLwpiVUEUjFq8UVMPRDtpJqcbyGfopEE3RdarJYOqEY8r9VotAQxgnJ6C0U3JChS+rfEZzFw+w9wWV3NfqOc1l13ZfyqDX1qZquerfbP1mi513Hrbmqd+VZqe4o9YFeFLRjeaGHAdC0YfpKiNwcejR9civ11AfYdencq9K3Yvc3jFmsDitUCHqJXyEZjzfARkK0smWpe3apck0itm/XbxrBLX676wma2qWd7DLZXK+2aeShHtvJdVgnbOgWVRo/B5sq99zJx0E32vbziMpMagYZD0Eer6qXkZbHKGegi6zHY3dUZ6gnvulrddWfYkdurxT/HtIpI/yMAAA==
kind: Secret
metadata:
  annotations:
    kubeplan.dev/format: '1'
    kubeplan.dev/revision: '{"charts":[{"name":"cache","release":{"name":"cache","namespace":"shop"},"version":"1.0.0"}],"commit":null,"dirty":false,"environment":"old","isFirstInstall":true,"isRollback":false,"jobs":["Job shop/migrate","Job shop/warm-up"],"message":null,"outcomes":"","parts":1,"policy":{"alwaysConfirms":false,"deny":[],"history":10},"result":"succeeded","revision":1,"rollbackTo":null,"summary":{"create":10,"destroy":0,"hooks":2,"pending":0,"release":0,"replace":0,"unchanged":0,"update":0},"time":"2026-12-31T17:14:54Z","user":"admin"}'
  creationTimestamp: 2026-12-31T17:14:54Z
  labels:
    kubeplan.dev/history-of: applyset-SVYN6BA-4_iTDVfyTTeD-q_5BNR9RwDInTay_BiFO64-v1
    kubeplan.dev/revision: '1'
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:revision.json.gz: {}
      f:metadata:
        f:annotations:
          .: {}
          f:kubeplan.dev/format: {}
          f:kubeplan.dev/revision: {}
        f:labels:
          .: {}
          f:kubeplan.dev/history-of: {}
          f:kubeplan.dev/revision: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"33c972a1-6ab2-4d7f-9d9d-3b26cce7d9df"}: {}
      f:type: {}
    manager: kubeplan
    operation: Update
    time: 2026-12-31T17:14:55Z
  name: kubeplan.shop.v1
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: kubeplan.shop
    uid: 33c972a1-6ab2-4d7f-9d9d-3b26cce7d9df
  uid: a27c6ace-7348-4997-8edb-3c6fd6aeaaf3
type: kubeplan.dev/revision
---
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: '-1'
  creationTimestamp: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:54Z
  name: migrate
  namespace: shop
  uid: f2070d5c-8fde-4b46-99dc-c3690ce77c09
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    kubeplan.dev/keep: 'true'
  creationTimestamp: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:54Z
  name: auditor
  namespace: shop
  uid: c452915b-85eb-4885-b7d0-9dc93399b39f
rules: null
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:54Z
  name: shop-reader
  uid: 3e5ab52d-beba-4b57-8dbf-3637d9959b7e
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
  creationTimestamp: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:54Z
  name: web
  namespace: shop
  uid: 092df64f-b77f-4671-b52b-71d62649d810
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
        kubeplan.dev/inputs: mTQ3M9KX1JOx1P0nIA2l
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
  - lastTransitionTime: 2026-12-31T17:14:54Z
    lastUpdateTime: 2026-12-31T17:14:54Z
    message: Deployment does not have minimum availability.
    reason: MinimumReplicasUnavailable
    status: 'False'
    type: Available
  - lastTransitionTime: 2026-12-31T17:14:54Z
    lastUpdateTime: 2026-12-31T17:14:54Z
    message: ReplicaSet "web-668fcc6645" is progressing.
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
  creationTimestamp: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:54Z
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
    time: 2026-12-31T17:14:55Z
  name: migrate
  namespace: shop
  uid: 3a907d36-663d-4e27-95d3-54fd1139927e
spec:
  backoffLimit: 0
  completionMode: NonIndexed
  completions: 1
  manualSelector: false
  parallelism: 1
  podReplacementPolicy: TerminatingOrFailed
  selector:
    matchLabels:
      batch.kubernetes.io/controller-uid: 3a907d36-663d-4e27-95d3-54fd1139927e
  suspend: false
  template:
    metadata:
      labels:
        batch.kubernetes.io/controller-uid: 3a907d36-663d-4e27-95d3-54fd1139927e
        batch.kubernetes.io/job-name: migrate
        controller-uid: 3a907d36-663d-4e27-95d3-54fd1139927e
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
  completionTime: 2026-12-31T17:14:55Z
  conditions:
  - lastProbeTime: 2026-12-31T17:14:55Z
    lastTransitionTime: 2026-12-31T17:14:55Z
    message: Reached expected number of succeeded pods
    reason: CompletionsReached
    status: 'True'
    type: SuccessCriteriaMet
  - lastProbeTime: 2026-12-31T17:14:55Z
    lastTransitionTime: 2026-12-31T17:14:55Z
    message: Reached expected number of succeeded pods
    reason: CompletionsReached
    status: 'True'
    type: Complete
  ready: 0
  startTime: 2026-12-31T17:14:54Z
  succeeded: 1
  terminating: 0
  uncountedTerminatedPods: {}
