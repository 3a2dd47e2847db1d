apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker-${{ item }}
spec:
  selector:
    matchLabels: {app: worker, queue: "${{ item }}"}
  template:
    metadata:
      labels: {app: worker, queue: "${{ item }}"}
    spec:
      containers:
        - name: worker
          image: busybox:1.37
          command: [sh, -c, 'while sleep 60; do echo "polling $QUEUE"; done']
          env:
            - name: QUEUE
              value: ${{ item }}
