# A web app with queue workers, in two environments. Try:
#   kubeplan sync -f templates/web-app -e dev --sandbox
#   kubeplan diff -f templates/web-app -e prod --sandbox --var password=correct-horse
apiVersion: kubeplan.dev/v1
kind: Template
metadata:
  name: shop
spec:
  vars:
    image: {default: "nginx:1.27-alpine", description: The web image}
    replicas: {default: 1}
    host: {type: string, description: The name that the shop is served under}
    queues: {default: [mail]}
    password: {secret: true, fromEnv: SHOP_PASSWORD, description: The database password}
  include:
    - base/
    - path: worker.yaml
      forEach: ${{ vars.queues }}
    - path: budget.yaml
      when: ${{ vars.replicas > 1 }}
  environments:
    dev:
      namespace: shop-dev
      vars: {host: shop.localhost, password: not-for-production}
    prod:
      context: prod-eu
      namespace: shop-prod
      vars: {host: shop.example.com, replicas: 3, queues: [mail, billing]}
      patches:
        - target: {kind: Deployment, name: web}
          merge: {spec: {minReadySeconds: 5}}
