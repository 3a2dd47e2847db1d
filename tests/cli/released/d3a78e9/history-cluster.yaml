---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: 2026-12-31T17:16:42Z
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
    time: 2026-12-31T17:16:42Z
  name: kube-system
  uid: 6b67446b-0f29-4b92-9c02-2293ffac612e
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: 2026-12-31T17:16:45Z
  labels:
    applyset.kubernetes.io/part-of: applyset-Elf_S6BBX4g8lbq1bGR6z7UkxzD8SGkd86Jnc6iY8Wk-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-31T17:16:45Z
  name: index
  namespace: shop
  uid: 495d39b2-b0be-49f7-89b4-12e14d2a4b5d
---
apiVersion: v1
data:
  _releases: '{}'
kind: ConfigMap
metadata:
  annotations:
    applyset.kubernetes.io/additional-namespaces: ''
    applyset.kubernetes.io/contains-group-kinds: PersistentVolumeClaim,Role.rbac.authorization.k8s.io,RoleBinding.rbac.authorization.k8s.io,Secret
    applyset.kubernetes.io/tooling: kubeplan/0.1.0
    kubeplan.dev/changed-at: 2026-12-31T17:17:00Z
    kubeplan.dev/format: '1'
    kubeplan.dev/stack-flags: -e old
  creationTimestamp: 2026-12-31T17:16:45Z
  labels:
    applyset.kubernetes.io/id: applyset-TP11YxxnxAmDy3E56NEJRELyRHcZQJ1mtc0m1PSHLT0-v1
    kubeplan.dev/stack: storage
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:_releases: {}
      f:metadata:
        f:annotations:
          f:applyset.kubernetes.io/additional-namespaces: {}
          f:applyset.kubernetes.io/contains-group-kinds: {}
          f:applyset.kubernetes.io/tooling: {}
          f:kubeplan.dev/changed-at: {}
          f:kubeplan.dev/format: {}
          f:kubeplan.dev/stack-flags: {}
        f:labels:
          f:applyset.kubernetes.io/id: {}
          f:kubeplan.dev/stack: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-31T17:17:00Z
  name: kubeplan.archive
  namespace: shop
  uid: 31da2e56-15a0-4f08-a1a9-bd3c4baa0f61
---
apiVersion: v1
data:
  _releases: '{}'
kind: ConfigMap
metadata:
  annotations:
    applyset.kubernetes.io/additional-namespaces: ''
    applyset.kubernetes.io/contains-group-kinds: ConfigMap
    applyset.kubernetes.io/tooling: kubeplan/0.1.0
    kubeplan.dev/changed-at: 2026-12-31T17:16:45Z
    kubeplan.dev/format: '1'
    kubeplan.dev/stack-context-namespace: shop
    kubeplan.dev/stack-flags: -e old
  creationTimestamp: 2026-12-31T17:16:45Z
  labels:
    applyset.kubernetes.io/id: applyset-Elf_S6BBX4g8lbq1bGR6z7UkxzD8SGkd86Jnc6iY8Wk-v1
    kubeplan.dev/stack: storage
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:_releases: {}
      f:metadata:
        f:annotations:
          f:applyset.kubernetes.io/additional-namespaces: {}
          f:applyset.kubernetes.io/contains-group-kinds: {}
          f:applyset.kubernetes.io/tooling: {}
          f:kubeplan.dev/changed-at: {}
          f:kubeplan.dev/format: {}
          f:kubeplan.dev/stack-context-namespace: {}
          f:kubeplan.dev/stack-flags: {}
        f:labels:
          f:applyset.kubernetes.io/id: {}
          f:kubeplan.dev/stack: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-31T17:16:45Z
  name: kubeplan.index
  namespace: shop
  uid: 463c1e44-c1b6-411d-867f-016d70668771
---
apiVersion: v1
data:
  password: c2Vjb25kLXBhc3N3b3Jk
kind: Secret
metadata:
  creationTimestamp: 2026-12-31T17:16:45Z
  labels:
    applyset.kubernetes.io/part-of: applyset-TP11YxxnxAmDy3E56NEJRELyRHcZQJ1mtc0m1PSHLT0-v1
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
    time: 2026-12-31T17:17:00Z
  name: archive
  namespace: shop
  uid: f631a267-15fc-497e-815b-5fa29675f48f
type: Opaque
---
apiVersion: v1
data:
  revision.json.gz: H4sIAAAAAAAE/81W32/UOBD+X/ycbpvbO4RWugfurtce4qDdIhBUffA6s4mJYwfbCV1W+7/zjTcpFLGFVhT1LRmPxzPffPNjLXrptVwYCmK2Fp5kgQ8RSHmKQWwyiGxBngo+bqTVSwo4mJ2vRdnXLCy961oxEyITPfmgncVPn+O31hbXxAlLQyQbXznTNfS3kbph01Y2BF3pVaV7wgUWhFYqlobKtRAtXLHiV2SrX7GdH7SeiYaiLGSU6bK1LsoI1xDcWtTdgloj7aSgfr8mYu+X0gRip4xckElqsm3NKlCc1ND3liKFiXb7rfRxzy3Z8UFh7+VJnr+5vLSXT5p/VtPDPx49P3w6P3y2mh+rt6dP8yaqgyY/OTt+9vJgD8gAVY6ULewOHUqhJZXcV4pC+N8VBL/OxRxJeu11pBcWSF1wioLrPHRY2dP7bpuitQjReVkymvmRFhs2uZUgBSE838IPkPuUl+F/TAerO69LbdnsUhu2Mxzu14AkQbiSjYEFoy2O88eZUGwLV3K85smQDDiwnTGZ0FaZrrj67WyIEswTs3ME8UHHqiIDwrDyJvtxfp0Rk5Vz931UM7GbUCNbWhnCB+fhiXjbmJWankZ19O9HNS161Zz+yQ8NzB5evk62B0MgJOCW+ZseZPeXP7+QaiK7WMGpj6kYJ/VjrijQ59uNY+7AOURx57TufHIfVZiJIYvpmQeaw0z4LvVm9FvZ6iPutakJCJSMp6u6P79q2ZADzUVSKimKi80FIATm5S0KefrowRHhL20LbUuBYH4BH8bXHi4tUBtzwhRai5EXmCc7CY8au872rzAEqqFbvCMVmTgYkUAb9s7I91rRE6VcZyOMDNcKWsrOjIJrI/sudPs9/2l0A/1drMgfO1dzKPj3lKbQ8GeJeMVZc8RpcEC+Fv2XW1CkywSDWGof4t7VPOBC6qXBeOWJOGqx1I3QsVnGiI1ueIJi8fjPYs4ZQxgoPOhUJW2ZJjlSp3gpAdCYYDISAN5aYvtDvr69PWWi5FaAm7iTHmwlloGZGNYmFuFQDvsFggVLvlqgKkAkZjaN5raSAYOZ81CRqtlXdBSPTgL7BRneo1iT57L8vtNDSy0HH2+iJXt6jUCZYNENzu+0tu3q9xjWWSIMEBkDwyc7ezv/0+y5Ry8Z/M/9a3R1J2p3imGntZ05+A0lXt1IrYvNJ4hwViaODAAA
kind: Secret
metadata:
  annotations:
    kubeplan.dev/format: '1'
    kubeplan.dev/revision: '{"charts":[],"commit":null,"dirty":false,"environment":"old","isFirstInstall":true,"isRollback":false,"jobs":[],"message":"first","outcomes":"","parts":1,"policy":{"alwaysConfirms":false,"deny":["data-loss"],"history":10},"result":"succeeded","revision":1,"rollbackTo":null,"summary":{"create":4,"destroy":0,"hooks":0,"pending":0,"release":0,"replace":0,"unchanged":0,"update":0},"time":"2026-12-31T17:16:46Z","user":"admin"}'
  creationTimestamp: 2026-12-31T17:16:45Z
  labels:
    kubeplan.dev/history-of: applyset-TP11YxxnxAmDy3E56NEJRELyRHcZQJ1mtc0m1PSHLT0-v1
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
          k:{"uid":"31da2e56-15a0-4f08-a1a9-bd3c4baa0f61"}: {}
      f:type: {}
    manager: kubeplan
    operation: Update
    time: 2026-12-31T17:16:45Z
  name: kubeplan.archive.v1
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: kubeplan.archive
    uid: 31da2e56-15a0-4f08-a1a9-bd3c4baa0f61
  uid: 4f60f9ff-c3a1-4e5e-a4f3-a2dcf2d8ad39
type: kubeplan.dev/revision
---
apiVersion: v1
data:
  revision.json.gz: H4sIAAAAAAAE/81X23LbNhD9FQ+e0hlal6jJZPSWtJ64Htd17Yx7cfQAgSsSIQiwAEjb1ejfexaiHNutGtmTdvwmLhaL3bNnL1qKTnot54aCmC6FJ5njh1DOLnRRyyaIVQapzclTzhq1tHpBIULrcimKrmJh4V3biKkQmejIB+0sProxPittcU2csjREsvHCmbam74zUNZu2siboSq9K3REusCA0UrE0lK6BaO7yG35FNvqC7exoPRM1RZnLKNNla12UEa7B86Wo2jk1RtpBTt2wImLvF9IEYqeMnJNJarJpzE2gOKig7y1FCgPtho30cd8t2PFeYf/D6Xj82/W1vX5bf38zOXj1+uTg6Ozg+ObsUP3+89G4jmpUj0/PD48/jPaBDFDlSNnC9tChFBpSyX2lKIQfXU7w61KcIU+/eB3pJwukZpyi4FoPHVb29Ee7TtFShOi8LBjN8XstVmxyLUEKQjhZww+Qu5SX/nuTDlZ3XhfastmFNmynPxxWgCRBeCNrAwtGWxyP32Rgj2lrXBnjNU+GZMCBbY3JhLbKtPntZ2tDlCCfmF4iiCsdy5IMCMPKq2x3fp2T8hQ5d19GNRPbCbVhSyNDuHIengj18uLT/OWr6vjXd6WanEzmk6OKH+qZ3b98n2zPhkBIwCPzNxll/13+/FyqgWxjCaf+TMU4qN5wRYE+/9w4zhw4hyienNatTw5RhZnos5ieeaY5zIRvU3tGv5WNfs+9NjUBgZLxdFv3l8jbbdfGEQCdJ70ClTFbzYAiYC8eUcuT18+OC++0zbUtBIL5Hyixee35MgPlcUYYREuxoQZGylbOo8zuE/4BhkA1tPNPpCITB1MSaMPeOflOK3qrlGtthJH+Wk4L2ZqN4N7Ufgrdvh1/NbqB/i6W5A+dqzgUfHtKg6j/skS86Cw54jQ7IF+KTt7ZhSJdJxhEIOVsvn87E7iSOmkwYnkqbtRY6jbYsV0Gia2ueIpaF3+wmHXGEIYKDztVSlukaY7cqYjFBEi3DSYQAeG1JbZ/P2EFVz8U/y3F6eFGYjGYin6FYhFuyX7XQNSgy+dlaqu1dZMsgaKY2jTAm1IGElNOVUmq4mgAkEezgdc5mfW2VbY24b4UjYwlXvbcwi5Hs8HnhpUJ3hiAEPpa0IVlLapdB5OZAJns+ojxxdH+HuyvMQOAaVXjBaE/RYo8IVsgUIIVKtG3tJqxTm9c5vlTTCt321T/bh1tNeMQFWJEGFhXp8LzYgnw0wHkYug5+OFo6Klv1sMRgkkUQmR3HliBp3OvuaAZ7RV7L7/MjfPEYJgsenbgJ2ccIMKP6Y4kSPPwK6QaDJZw4DHJ3ZTWdO+jeIG7W/PsTH73OOUYa2JEqQLJvTUNvvnIf0Qe2NiJCTv7YenqyX7sxhlGEf8z+jUU/6u44SDGF3h6E6dYPeTLbPUXQN5dfdENAAA=
kind: Secret
metadata:
  annotations:
    kubeplan.dev/format: '1'
    kubeplan.dev/revision: '{"charts":[],"commit":null,"dirty":false,"environment":"new","isFirstInstall":false,"isRollback":false,"jobs":[],"message":"second","outcomes":"","parts":1,"policy":{"alwaysConfirms":true,"deny":["data-loss","access"],"history":10},"result":"succeeded","revision":2,"rollbackTo":null,"summary":{"create":0,"destroy":0,"hooks":0,"pending":0,"release":0,"replace":0,"unchanged":2,"update":2},"time":"2026-12-31T17:17:00Z","user":"admin"}'
  creationTimestamp: 2026-12-31T17:17:00Z
  labels:
    kubeplan.dev/history-of: applyset-TP11YxxnxAmDy3E56NEJRELyRHcZQJ1mtc0m1PSHLT0-v1
    kubeplan.dev/revision: '2'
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
          k:{"uid":"31da2e56-15a0-4f08-a1a9-bd3c4baa0f61"}: {}
      f:type: {}
    manager: kubeplan
    operation: Update
    time: 2026-12-31T17:17:00Z
  name: kubeplan.archive.v2
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: kubeplan.archive
    uid: 31da2e56-15a0-4f08-a1a9-bd3c4baa0f61
  uid: 1528106a-860d-4000-b9c3-281a5eea078b
type: kubeplan.dev/revision
---
apiVersion: v1
data:
  revision.json.gz: H4sIAAAAAAAE/41Sy27bMBD8lz3LDgwUruFj2iJtgV4a9AXDKFbUSmK1IlmSUu0Y+vfuynnAyCG5cYezr9k5wYjRYsmUYHuaCojkKopUSQQ9OltTyvK1O0Ezdgo20Q8BtgAFjBST9U6CcSVhZ52kwTvvatt8wQBSzmFP8i8/dBCKhimgUSy1PghU+uqodTHY7y/UK6CnjBVm1ATGkjjpC0PgY6K87IaSoqNMaWn9VcCYF76W9g+ExQeuf9+ur69/vmk2XP5dlTdf13dvv3WHu/eb25uu2qw/O7O2vzY/uoXs9IoFJuH4aBsrMpygtqyrYTStHelqXnt5xJ5lUbZO/lYFGM9DL/SVpEZiwiS4G5gLsM7wUD2Gg0sZ5Taw3e0L+Gdz2xKLxkqeBPG5pfjR+y6dGffV7iNHVMlTr5rIRNI7Xt4bMh0U3e1llBF5mF1wgfryDxnlaJn5fKL4NAnf+fxJ52NWt+iApkXXaAlxC5p8toY0xkyy/7mSZMMzoxTQPLlqbnLpEYXkjNZV4iJp/dwrrYgAWzeLGNpZUVW6JdPpdJAoiltliopY7aPMaT/9BxPYSyn/AgAA
kind: Secret
metadata:
  annotations:
    kubeplan.dev/format: '1'
    kubeplan.dev/revision: '{"charts":[],"commit":null,"dirty":false,"environment":null,"isFirstInstall":true,"isRollback":false,"jobs":[],"message":"first","outcomes":"","parts":1,"policy":{"alwaysConfirms":false,"deny":[],"history":10},"result":"succeeded","revision":1,"rollbackTo":null,"summary":{"create":1,"destroy":0,"hooks":0,"pending":0,"release":0,"replace":0,"unchanged":0,"update":0},"time":"2026-12-31T17:16:46Z","user":"admin"}'
  creationTimestamp: 2026-12-31T17:16:45Z
  labels:
    kubeplan.dev/history-of: applyset-Elf_S6BBX4g8lbq1bGR6z7UkxzD8SGkd86Jnc6iY8Wk-v1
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
          k:{"uid":"463c1e44-c1b6-411d-867f-016d70668771"}: {}
      f:type: {}
    manager: kubeplan
    operation: Update
    time: 2026-12-31T17:16:45Z
  name: kubeplan.index.v1
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: kubeplan.index
    uid: 463c1e44-c1b6-411d-867f-016d70668771
  uid: 8e48e72b-3467-4fa6-88f3-a3040c1152d7
type: kubeplan.dev/revision
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: 2026-12-31T17:16:45Z
  labels:
    applyset.kubernetes.io/part-of: applyset-TP11YxxnxAmDy3E56NEJRELyRHcZQJ1mtc0m1PSHLT0-v1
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
    time: 2026-12-31T17:17:00Z
  name: archive
  namespace: shop
  uid: b56bbc2d-12e6-40a3-a84b-178d49f60b19
rules:
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: 2026-12-31T17:16:45Z
  labels:
    applyset.kubernetes.io/part-of: applyset-TP11YxxnxAmDy3E56NEJRELyRHcZQJ1mtc0m1PSHLT0-v1
  managedFields:
  - apiVersion: rbac.authorization.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
      f:roleRef: {}
      f:subjects: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-31T17:16:45Z
  name: archive
  namespace: shop
  uid: 76ce3e28-573c-4fa7-857a-5012fce0e73d
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: archive
subjects:
- kind: ServiceAccount
  name: default
  namespace: shop
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  annotations:
    kubeplan.dev/keep: 'false'
    pv.kubernetes.io/bind-completed: yes
  creationTimestamp: 2026-12-31T17:16:45Z
  finalizers:
  - kubernetes.io/pvc-protection
  labels:
    applyset.kubernetes.io/part-of: applyset-TP11YxxnxAmDy3E56NEJRELyRHcZQJ1mtc0m1PSHLT0-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:kubeplan.dev/keep: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
      f:spec:
        f:accessModes: {}
        f:resources:
          f:requests:
            f:storage: {}
        f:storageClassName: {}
        f:volumeName: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-31T17:16:45Z
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:pv.kubernetes.io/bind-completed: {}
    manager: kube-controller-manager
    operation: Update
    time: 2026-12-31T17:16:59Z
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:accessModes: {}
        f:capacity:
          .: {}
          f:storage: {}
        f:phase: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: 2026-12-31T17:16:59Z
  name: archive
  namespace: shop
  uid: b25ee653-5497-4266-8bca-6bd3eabc84a1
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
  storageClassName: ''
  volumeMode: Filesystem
  volumeName: archive
status:
  accessModes:
  - ReadWriteOnce
  capacity:
    storage: 1Gi
  phase: Bound
