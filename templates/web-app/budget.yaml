apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  minAvailable: ${{ vars.replicas - 1 }}
  selector:
    matchLabels: {app: web}
