apiVersion: v1
kind: ConfigMap
metadata: {name: moved, namespace: shop}
