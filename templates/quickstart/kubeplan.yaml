# A small web app in a namespace of its own. Try:
#   kubeplan sync -f templates/quickstart --sandbox
#   kubeplan diff -f templates/quickstart --sandbox --var replicas=3
apiVersion: kubeplan.dev/v1
kind: Template
metadata:
  name: quickstart
  namespace: quickstart
spec:
  vars:
    replicas: {default: 2, description: How many Pods serve the page}
    greeting: {default: Hello from kubeplan}
    token: {default: example-token, secret: true, fromEnv: QUICKSTART_TOKEN}
---
apiVersion: v1
kind: Namespace
metadata:
  name: ${{ set.namespace }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page
data:
  index.html: |
    <!doctype html>
    <h1>
      ${{ vars.greeting }}
    </h1>
---
apiVersion: v1
kind: Secret
metadata:
  name: web
stringData:
  API_TOKEN: ${{ vars.token }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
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
          image: nginx:1.27-alpine
          ports:
            - {name: http, containerPort: 80}
          envFrom:
            - secretRef: {name: web}
          volumeMounts:
            - {name: page, mountPath: /usr/share/nginx/html}
      volumes:
        - name: page
          configMap: {name: page}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: http}
