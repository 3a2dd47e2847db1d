# A repository for Flux: this Kustomization deploys the folder apps/, which has a HelmRelease of the chart.
#
#   kubeplan render -f templates/flux/cluster --follow --source https://git.example/shop.git=templates/flux
#
# In your own repository, its git remote says which url it is, and --source is not needed.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: shop, namespace: flux-system}
spec:
  interval: 1m
  url: https://git.example/shop.git
  ref: {branch: main}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: shop}
  path: ./apps
  prune: true
  postBuild:
    substitute: {region: eu}
