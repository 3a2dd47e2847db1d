---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: 2026-12-31T17:14:38Z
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
    time: 2026-12-31T17:14:38Z
  name: kube-system
  uid: 0d47115d-77b3-4c1d-9443-cb6c1fe5de2c
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
data:
  version: eu-1
kind: ConfigMap
metadata:
  creationTimestamp: 2026-12-31T17:14:44Z
  labels:
    applyset.kubernetes.io/part-of: applyset-QqNE72ywUnTwYRmEP4W9ZS7rXI5zCDUkt3zjtO52Cwc-v1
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
    time: 2026-12-31T17:14:44Z
  name: base
  namespace: shop-edge
  uid: 969bad44-d485-4092-b6ef-07deac93a615
---
apiVersion: v1
data:
  _releases: '{}'
kind: ConfigMap
metadata:
  annotations:
    applyset.kubernetes.io/additional-namespaces: shop
    applyset.kubernetes.io/contains-group-kinds: ConfigMap
    applyset.kubernetes.io/tooling: kubeplan/0.1.0
    kubeplan.dev/changed-at: 2026-12-31T17:14:44Z
    kubeplan.dev/format: '1'
    kubeplan.dev/stack-cluster: main
    kubeplan.dev/stack-flags: -e prod
  creationTimestamp: 2026-12-31T17:14:44Z
  labels:
    applyset.kubernetes.io/id: applyset-QqNE72ywUnTwYRmEP4W9ZS7rXI5zCDUkt3zjtO52Cwc-v1
    kubeplan.dev/stack: platform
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
          f:kubeplan.dev/stack-cluster: {}
          f:kubeplan.dev/stack-flags: {}
        f:labels:
          f:applyset.kubernetes.io/id: {}
          f:kubeplan.dev/stack: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-31T17:14:44Z
  name: kubeplan.base
  namespace: shop-edge
  uid: f7365f23-9b0c-49df-ae24-4410df93e95e
---
apiVersion: v1
data:
  where: main sandbox prod
kind: ConfigMap
metadata:
  creationTimestamp: 2026-12-31T17:14:45Z
  labels:
    applyset.kubernetes.io/part-of: applyset-gEAzt-gNYDzhS3XlvB99l0b0T-6lJTJjS6SbqWp218M-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:where: {}
      f:metadata:
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-31T17:14:45Z
  name: app-1
  namespace: shop
  uid: fb61c540-5c0c-4e68-95ef-77f4273237a0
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
    kubeplan.dev/changed-at: 2026-12-31T17:14:45Z
    kubeplan.dev/format: '1'
    kubeplan.dev/stack-cluster: main
    kubeplan.dev/stack-context-namespace: shop
    kubeplan.dev/stack-flags: -e prod
    kubeplan.dev/stack-needs: base
  creationTimestamp: 2026-12-31T17:14:45Z
  labels:
    applyset.kubernetes.io/id: applyset-gEAzt-gNYDzhS3XlvB99l0b0T-6lJTJjS6SbqWp218M-v1
    kubeplan.dev/stack: platform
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
          f:kubeplan.dev/stack-cluster: {}
          f:kubeplan.dev/stack-context-namespace: {}
          f:kubeplan.dev/stack-flags: {}
          f:kubeplan.dev/stack-needs: {}
        f:labels:
          f:applyset.kubernetes.io/id: {}
          f:kubeplan.dev/stack: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-31T17:14:45Z
  name: kubeplan.app
  namespace: shop
  uid: fce87700-53c2-41a0-baca-2f6c0483a4cf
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
    kubeplan.dev/changed-at: 2026-12-31T17:14:45Z
    kubeplan.dev/format: '1'
    kubeplan.dev/stack-cluster: main
    kubeplan.dev/stack-flags: -e prod
    kubeplan.dev/stack-needs: base
  creationTimestamp: 2026-12-31T17:14:45Z
  labels:
    applyset.kubernetes.io/id: applyset-yemJNc5WyPLxHn9vywYiGA1yqTt1XyxZf4XRHVT65y4-v1
    kubeplan.dev/stack: platform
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
          f:kubeplan.dev/stack-cluster: {}
          f:kubeplan.dev/stack-flags: {}
          f:kubeplan.dev/stack-needs: {}
        f:labels:
          f:applyset.kubernetes.io/id: {}
          f:kubeplan.dev/stack: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-31T17:14:45Z
  name: kubeplan.retired
  namespace: shop
  uid: efaa0979-905d-4749-a1b5-52b0340c67b6
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: 2026-12-31T17:14:44Z
  labels:
    applyset.kubernetes.io/part-of: applyset-QqNE72ywUnTwYRmEP4W9ZS7rXI5zCDUkt3zjtO52Cwc-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-31T17:14:44Z
  name: moved
  namespace: shop
  uid: 8219e180-064f-48b8-9828-24629c422e98
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: 2026-12-31T17:14:45Z
  labels:
    applyset.kubernetes.io/part-of: applyset-yemJNc5WyPLxHn9vywYiGA1yqTt1XyxZf4XRHVT65y4-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubeplan
    operation: Apply
    time: 2026-12-31T17:14:45Z
  name: retired
  namespace: shop
  uid: a67b43ce-9c1f-449c-9e85-b102d569837e
---
apiVersion: v1
data:
  revision.json.gz: H4sIAAAAAAAE/81UTW/bMAz9LzzbCdKtKJprVmA97HvdV5ADbTO2alnyJNlZavi/j7TjIWtXbMBy6M2kSeqR75EdtOgUJpo8LDtwlCtrYAnUQAQtOT+Yiz7iXyYjR5mEVWjUlnzgnHUHeVuKM3e2qTn1OBHaBZulMpwGK2u2Kn+FNXA5gxVxcIKeOEIsX2MqLl/YOqYsF39is73Uxlp9msCMNTMMKH9+YWTI8UIqP3gtgooCTgkaE9IMvAOsa733FGZlk5AzFMjPlJ3X6EJstwxuCojffX99dXG2392Yj7uv76urt88/X377cOG+XJ/frV7clOHZ3W14c3622qUxd/yP7fUcZ53KlZFGtkoP3QdMy7mMZS6wao1mtsdK85C0MhxxGUFqdVNx0kiLJuQZLk2jdQTKpLrJOGw0G+MDMrmwXG8i2KlQFKSZC/nbR/9HXWVbVkME97ljpI/T9pTIebSBvxEzJP7OyuJkrDBPNhTkXlpbskyFN0cDxwfLEGX82bF6PKWOZAvvrXGgH+JdbzimRd2My33stcktpRIjZQYGWYO9NG5suBbVaM3sDrJJCzS5lOBdxzQMFwH4YQzEXI+VOBv+wO3RTRgeOVpxThUXr9kwTtnch1te8BDgIO26GHQuky4oLQUdeHJ8ALhURlruwaTr08GcLtEBayIYeKongrrpfwIPgROkgQUAAA==
kind: Secret
metadata:
  annotations:
    kubeplan.dev/format: '1'
    kubeplan.dev/revision: '{"charts":[],"commit":null,"dirty":false,"environment":null,"isFirstInstall":true,"isRollback":false,"jobs":[],"message":null,"outcomes":"","parts":1,"policy":{"alwaysConfirms":false,"deny":[],"history":10},"result":"succeeded","revision":1,"rollbackTo":null,"summary":{"create":2,"destroy":0,"hooks":0,"pending":0,"release":0,"replace":0,"unchanged":0,"update":0},"time":"2026-12-31T17:14:45Z","user":"admin"}'
  creationTimestamp: 2026-12-31T17:14:44Z
  labels:
    kubeplan.dev/history-of: applyset-QqNE72ywUnTwYRmEP4W9ZS7rXI5zCDUkt3zjtO52Cwc-v1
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
          k:{"uid":"f7365f23-9b0c-49df-ae24-4410df93e95e"}: {}
      f:type: {}
    manager: kubeplan
    operation: Update
    time: 2026-12-31T17:14:44Z
  name: kubeplan.base.v1
  namespace: shop-edge
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: kubeplan.base
    uid: f7365f23-9b0c-49df-ae24-4410df93e95e
  uid: d95a6c0e-69a7-449a-b6c8-3f9638488f7d
type: kubeplan.dev/revision
---
apiVersion: v1
data:
  revision.json.gz: H4sIAAAAAAAE/31Sy27bQAz8lYBnyY5bIGh86wtoA6QXB33A8IGSaGkjane7u1LiCPr3kHYcOEiQ25I7HD5mRhgwGCyYIiwloBCNs7BcZHDXUCBYQofGnkW0VeHuz3xwFUwZBLKVfFda1KE1W4pJGNYj1EOryTq43ks1ZDAcSWFYSNgaK2Xw1dmtqa/RK53FTluh97lCNIweS83FxnmpKly1U1705vdLvgoT6s+7875qmkFHCY+1jAWxzD+CjMC7SGnW9gUFS4nizLi5x5Byt5WFjoC8/v75IeX1r3/fHprVx788fLm85PPi/Ca/4Kubq9vVxar4/8d/WHy6zmVxOZqudWB4e8tJMC6Y2ogAI2wN7/dPWLZz6TrXiTyjne2wYzkJGyuAhUhVOu47KVoIQSAmjPJhe+YMjC25r57D3saEojYs15sM7kxqGmKRQ8GTZFwS1X8418oxFPHE9hRZokqeo7SJVAZSycU0pw5KdK/Z9UYwA3J/8NVp1hW3VCpGafQke8ZJ8NalnzofM8lI2r5s0NZKIcbCMhm1JkhjTCQHODCp9m/Ie2LAfZOXdtLUsxTS+rWtGjkCLPUuGfhmf1G9dENlq9NBpCDGlikqYjWgIqfN9AhgjidEUQMAAA==
kind: Secret
metadata:
  annotations:
    kubeplan.dev/format: '1'
    kubeplan.dev/revision: '{"charts":[],"commit":null,"dirty":false,"environment":"prod","isFirstInstall":true,"isRollback":false,"jobs":[],"message":null,"outcomes":"","parts":1,"policy":{"alwaysConfirms":false,"deny":[],"history":10},"result":"succeeded","revision":1,"rollbackTo":null,"summary":{"create":1,"destroy":0,"hooks":0,"pending":0,"release":0,"replace":0,"unchanged":0,"update":0},"time":"2026-12-31T17:14:45Z","user":"admin"}'
  creationTimestamp: 2026-12-31T17:14:45Z
  labels:
    kubeplan.dev/history-of: applyset-gEAzt-gNYDzhS3XlvB99l0b0T-6lJTJjS6SbqWp218M-v1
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
          k:{"uid":"fce87700-53c2-41a0-baca-2f6c0483a4cf"}: {}
      f:type: {}
    manager: kubeplan
    operation: Update
    time: 2026-12-31T17:14:45Z
  name: kubeplan.app.v1
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: kubeplan.app
    uid: fce87700-53c2-41a0-baca-2f6c0483a4cf
  uid: af4a9771-9bbd-4140-be92-c876d5bf70c6
type: kubeplan.dev/revision
---
apiVersion: v1
data:
  revision.json.gz: H4sIAAAAAAAE/4VSwW7bMAz9F56dFAbaActt2GHZsA3DUHTdihxombY1y5ImyW4Ew/8+0smGBkXRm0g9Pj6Sb4YJg8bKUITdvBQQyNYUqOYIBrS6oZj462GGduol2QY3etgBFDBRiNpZDqaSw15bLoP3zja6/YIemM7iQPwfKGkhLUAS0aOSbOyc57rK1VmY0eu7VxgLGChhjQmlwGBFhsXNgN6bHClt+7GiYClR3Gp35TGkjWtYwD/AJtPw6au6+ZG/fT7u7dspP/7UH96V+c9tKu/z8Vdzff99f3f75iZfb3iq5aSYGQIl/cIIC6Nc0K3mVczQaLMOl1D1V+eqbcbB8KhGW/4rC1DOjAPDSy4NZAgj5+1oTAHaKjPW/8PRxoR8H9g9HAp41KnryPCeBbxwxqWOwt65nhchiDPbObJENT/lspEUq5Hg4uaQ6Lhe+MBSJjTj6oSLrKt+kxKM0Fi+qJAsC+OtSx9FnzHiGGmvOrStULBjUKWTPbgxJuL5T0xyu2dmKeCJs9Ymly6R1JMzcPPnful4DbCTzRTgu3WnsuuOVC/6IFKYKLCOmoxYSJDLYfkLm7juJgUDAAA=
kind: Secret
metadata:
  annotations:
    kubeplan.dev/format: '1'
    kubeplan.dev/revision: '{"charts":[],"commit":null,"dirty":false,"environment":null,"isFirstInstall":true,"isRollback":false,"jobs":[],"message":null,"outcomes":"","parts":1,"policy":{"alwaysConfirms":false,"deny":[],"history":10},"result":"succeeded","revision":1,"rollbackTo":null,"summary":{"create":1,"destroy":0,"hooks":0,"pending":0,"release":0,"replace":0,"unchanged":0,"update":0},"time":"2026-12-31T17:14:45Z","user":"admin"}'
  creationTimestamp: 2026-12-31T17:14:45Z
  labels:
    kubeplan.dev/history-of: applyset-yemJNc5WyPLxHn9vywYiGA1yqTt1XyxZf4XRHVT65y4-v1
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
          k:{"uid":"efaa0979-905d-4749-a1b5-52b0340c67b6"}: {}
      f:type: {}
    manager: kubeplan
    operation: Update
    time: 2026-12-31T17:14:45Z
  name: kubeplan.retired.v1
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: kubeplan.retired
    uid: efaa0979-905d-4749-a1b5-52b0340c67b6
  uid: 43fa4017-b088-4dd0-8d78-f2b2d675b314
type: kubeplan.dev/revision
