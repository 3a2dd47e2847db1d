# Only the CRD: the controller registers the Operator itself.
#   kubeplan sync -f templates/reconcile-operator --sandbox
#   SYNAPSE_RUNNER_API=http://api:8080 kubeplan reconcile operator operator-1 --sandbox
apiVersion: kubeplan.dev/v1
kind: Template
metadata: {name: reconcile-operator}
spec:
  include: [crd.yaml]
