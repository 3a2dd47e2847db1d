apiVersion: v1
kind: Namespace
metadata:
  name: ${{ set.namespace }}
  labels:
    environment: ${{ env }}
