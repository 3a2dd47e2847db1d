apiVersion: v1
kind: ConfigMap
metadata:
  name: marked
  annotations: {kubeplan.dev/keep: "true", kubeplan.dev/replace: "true", kubeplan.dev/create-only: "true"}
---
apiVersion: v1
kind: Secret
metadata:
  name: unmarked
  annotations: {kubeplan.dev/keep: "false", kubeplan.dev/replace: "false", kubeplan.dev/create-only: "false"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: on-change
  annotations: {kubeplan.dev/run: on-change, kubeplan.dev/wave: "-1"}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: "job:1"}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: always
  annotations:
    kubeplan.dev/run: always
    kubeplan.dev/restart-on: ConfigMap/marked,Secret/unmarked
    config.kubernetes.io/depends-on: batch/namespaces/prod/Job/on-change
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: "job:1"}]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: judged
  annotations:
    kubeplan.dev/allow-ciphertext: "true"
    kubeplan.dev/ignore-fields: data.state
    kubeplan.dev/ready-when: data.state == "done"
    kubeplan.dev/failed-when: data.state == "broken"
    kubeplan.dev/wait: "false"
data:
  state: new
  sealed: ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]
