apiVersion: v1
kind: ConfigMap
metadata:
  name: item-${{ item }}
  namespace: elsewhere
  labels: {tier: item}
