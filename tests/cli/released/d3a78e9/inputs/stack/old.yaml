# Every field of a Stack. Only the cluster `main` exists, and it takes its environment from `-e prod`.
apiVersion: kubeplan.dev/v1
kind: Stack
metadata: {name: platform}
spec:
  sets:
    - name: base
      path: [base]
      namespace: shop-edge
      vars: {version: 1, region: "${{ cluster.vars.region }}"}
    - name: app
      path: app
      needs: [base]
      vars: {version: 1, where: "${{ cluster.name }} ${{ cluster.context }} ${{ cluster.env }}"}
    - {name: retired, path: retired.yaml, namespace: shop, needs: base, when: "${{ cluster.name == 'main' }}"}
    - {name: tools, path: retired.yaml, namespace: tools, when: "${{ cluster.name == 'canary' }}"}
  clusters:
    - {name: canary, env: dev, vars: {region: us}}
    - {name: main, context: sandbox, vars: {region: eu}}
  stages:
    - {clusters: [canary], soak: 5m}
    - {clusters: ["m*"], parallel: 1}
