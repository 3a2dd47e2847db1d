apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    kubeplan.dev/restart-on: ConfigMap/settings,Secret/database
spec:
  replicas: ${{ vars.replicas }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: ${{ vars.image }}
          ports:
            - {name: http, containerPort: 80}
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: database}
          readinessProbe:
            httpGet: {path: /, port: http}
          resources:
            requests: {cpu: 50m, memory: 32Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
spec:
  rules:
    - host: ${{ vars.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: web, port: {name: http}}
