# A CRD, its operator and its resources, in one sync. Try:
#   kubeplan sync -f templates/operator --sandbox
#   kubeplan delete -f templates/operator --sandbox
#
# The operator puts a finalizer on every Greeting, and only the operator takes it off. So a delete removes the
# Greetings first and waits for them, and only then the operator, its RBAC, the CRD and the Namespace.
apiVersion: kubeplan.dev/v1
kind: Template
metadata:
  name: greeter
  namespace: greeter
spec:
  vars:
    greetings:
      default:
        - {name: english, text: Hello}
        - {name: welsh, text: Shwmae}
  include:
    - crd.yaml
    - operator.yaml
    - path: greeting.yaml
      forEach: ${{ vars.greetings }}
