apiVersion: v1
kind: ConfigMap
metadata: {name: added}
data: {a: "1"}
