apiVersion: v1
kind: Service
metadata:
  name: ${{ vars.name }}
spec:
  selector:
    app: ${{ vars.name }}
  ports:
    - port: ${{ vars.service.port }}
