# Every field of a Template, every name and filter of an expression, and every annotation.
apiVersion: kubeplan.dev/v1
kind: Template
metadata: {name: every-field, namespace: overridden}
spec:
  vars:
    required:
    inherited: {description: From the process, fromEnv: FROM_ENV, secret: true}
    string: {type: string, default: 1.10}
    int: {type: int, default: 1}
    integer: {type: integer, default: 2}
    number: {type: number, default: 1.5}
    float: {type: float, default: 2.5}
    bool: {type: bool, default: true}
    boolean: {type: boolean, default: false}
    list: {type: list, default: [a, b]}
    array: {type: array, default: [c]}
    map: {type: map, default: {a: 1}}
    object: {type: object, default: {b: 2}}
  include:
    - annotations.yaml
    - path: item.yaml
      forEach: ${{ vars.list }}
      when: ${{ item != "b" }}
    - {path: raw.yaml, raw: true}
    - kustomize: overlay
    - helm: {chart: chart, release: local, namespace: charts, valuesFiles: [values.yaml], values: {b: inline}}
    - helm: {chart: remote, repo: "https://charts.invalid", version: 1.0.0}
      when: false
  patches:
    - target: {group: "", kind: ConfigMap, namespace: elsewhere, name: item-a, labelSelector: tier=item}
      merge: {data: {merged: by the template}}
  environments:
    dev: {context: laptop}
    prod:
      context: [prod-eu, prod-us]
      namespace: prod
      vars: {int: 6}
      patches:
        - target: {name: item-a}
          json: [{op: add, path: /data/added, value: by the environment}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: expressions}
data:
  names: ${{ set.name }} ${{ set.namespace }} ${{ env }}
  strings: ${{ vars.required }} ${{ vars.inherited }} ${{ vars.string }}
  numbers: ${{ vars.int }} ${{ vars.integer }} ${{ vars.number }} ${{ vars.float }}
  booleans: ${{ vars.bool }} ${{ vars.boolean }}
  file: ${{ file("values.yaml") }}
  base64: ${{ "a" | b64encode }} ${{ "YQ==" | b64decode }}
  sha256: ${{ "a" | sha256 }}
  json: ${{ [vars.array, vars.map] | tojson }}
  yaml: ${{ vars.object | toyaml }}
  literal: $${{ vars.int }}
immutable: "${{ vars.bool | typed }}"
