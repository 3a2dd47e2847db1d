apiVersion: v1
kind: ConfigMap
metadata: {name: cache}
data: {version: "{{ .Values.version }}"}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migrate
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-1"}
---
# An install does not create it, and only the inventory tells that it is not a new hook.
apiVersion: v1
kind: ConfigMap
metadata:
  name: upgrade-notes
  annotations: {helm.sh/hook: pre-upgrade}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: migrate
      containers: [{name: main, image: "migrate:{{ .Values.version }}"}]
