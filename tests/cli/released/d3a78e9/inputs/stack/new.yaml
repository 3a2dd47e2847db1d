# Since old.yaml an object has moved, others are created, updated and destroyed, and the set `retired` has left.
apiVersion: kubeplan.dev/v1
kind: Stack
metadata: {name: platform}
spec:
  sets:
    - name: base
      path: [base]
      namespace: shop-edge
      vars: {version: 2, region: "${{ cluster.vars.region }}"}
    - name: app
      path: app
      needs: [base]
      vars: {version: 2, where: "${{ cluster.name }} ${{ cluster.context }} ${{ cluster.env }}"}
    - {name: tools, path: retired.yaml, namespace: tools, when: "${{ cluster.name == 'canary' }}"}
  clusters:
    - {name: canary, env: dev, vars: {region: us}}
    - {name: main, context: sandbox, vars: {region: eu}}
  stages:
    - {clusters: [canary], soak: 5m}
    - {clusters: ["m*"], parallel: 1}
