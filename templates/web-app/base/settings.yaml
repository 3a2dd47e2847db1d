apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  SHOP_URL: https://${{ vars.host }}
  SHOP_QUEUES: ${{ vars.queues | join(",") }}
---
apiVersion: v1
kind: Secret
metadata:
  name: database
stringData:
  DATABASE_PASSWORD: ${{ vars.password }}
