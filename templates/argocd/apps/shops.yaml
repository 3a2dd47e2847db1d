# A repository for Argo CD: this ApplicationSet makes an Application of a chart for each file in shops/.
#
#   kubeplan render -f templates/argocd/apps --follow --source https://git.example/shop.git=templates/argocd
#
# In your own repository, its git remote says which repoURL it is, and --source is not needed.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shops, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - git:
        repoURL: https://git.example/shop.git
        revision: HEAD
        files: [{path: shops/*.yaml}]
  template:
    metadata: {name: "shop-{{ .region }}"}
    spec:
      project: default
      source:
        repoURL: https://git.example/shop.git
        path: chart
        helm: {valueFiles: ["/shops/{{ .path.filename }}"]}
      destination: {server: https://kubernetes.default.svc, namespace: "shop-{{ .region }}"}
      syncPolicy:
        automated: {prune: true}
        syncOptions: [CreateNamespace=true]
