# Three services in three environments, from one module.
apiVersion: kubeplan.dev/v1
kind: Template
metadata: {name: platform, namespace: "platform-${{ env }}"}
spec:
  vars:
    registry: {default: registry.example.com/platform}
    defaults:
      description: What every service has, unless it says otherwise
      merge: true
      default: {tag: "1.0", replicas: 1, settings: {LOG_LEVEL: debug}}
    services:
      description: Set one field with --var services.web.tag=1.1
      merge: true
      default:
        web: {port: 8080, settings: {API_URL: "http://api:9000"}}
        api: {port: 9000}
        mailer: {}
    token: {secret: true, fromEnv: PLATFORM_TOKEN}
  labels: {app.kubernetes.io/part-of: platform, environment: "${{ env }}"}
  include:
    - template: service/
      forEach: ${{ vars.services | list }}
      vars:
        name: ${{ item }}
        registry: ${{ vars.registry }}
        service: ${{ vars.defaults | combine(vars.services[item]) }}
  environments:
    dev:
      vars: {token: only-for-dev}
    staging:
      vars:
        defaults: {replicas: 2, settings: {LOG_LEVEL: info}}
    prod:
      extends: staging
      deny: [data-loss, downtime]
      vars:
        services: {web: {replicas: 4}}
      patches:
        - target: {kind: Deployment}
          strategic:
            spec:
              template:
                spec:
                  containers:
                    - name: main
                      resources: {requests: {cpu: 250m, memory: 256Mi}}
---
apiVersion: v1
kind: Namespace
metadata:
  name: ${{ set.namespace }}
---
apiVersion: v1
kind: Secret
metadata: {name: platform}
stringData:
  TOKEN: ${{ vars.token }}
