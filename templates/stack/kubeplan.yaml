# Three sets with one plan, on the current context. Try:
#   kubeplan diff -f templates/stack --sandbox
#   kubeplan sync -f templates/stack --sandbox
#   kubeplan delete -f templates/stack --sandbox
#
# The two teams' sets are planned before their CRD and their Namespaces exist, and run side by side once they do.
# docs/stacks.md shows how to add clusters and stages.
apiVersion: kubeplan.dev/v1
kind: Stack
metadata: {name: town}
spec:
  sets:
    - {name: base, path: base.yaml, namespace: town}
    - name: bakery
      path: team/
      namespace: town-bakery
      needs: [base]
      vars: {opens: "06:00", sign: "Bread from ${{ cluster.name }}"}
    - name: library
      path: team/
      namespace: town-library
      needs: [base]
      when: ${{ cluster.name != "tools" }}
