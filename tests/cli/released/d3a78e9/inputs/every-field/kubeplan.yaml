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
    text: {fromFile: "${{ env }}.txt"}
    merged: {merge: true, default: {a: 1, b: {c: 2}}}
    derived: {value: "${{ vars.string }}-${{ vars.int }}"}
    dotenv: {default: unset}
  labels: {team: shop}
  deny: data-loss
  history: 3
  include:
    - {path: annotations.yaml, name: annotated}
    - path: item.yaml
      forEach: ${{ vars.list }}
      when: ${{ item != "b" }}
    - {path: raw.yaml, raw: true}
    - kustomize: overlay
    - helm: {chart: chart, release: local, namespace: charts, valuesFiles: [values.yaml], values: {b: inline}}
    - kustomize: {path: overlay/flagged, enableHelm: true, loadRestrictor: LoadRestrictionsNone}
      needs: [annotated]
    - helm:
        chart: chart
        release: substituted
        valuesFiles: [{path: substituted.yaml, substitute: true}, {path: absent.yaml, optional: true}]
        apiVersions: [example.com/v1]
        kubeVersion: 1.30.0
        crds: keep
    - {template: module, namespace: modules, vars: {name: given}}
    - url: https://manifests.invalid/install.yaml
      sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
      when: false
    - helm: {chart: remote, repo: "https://charts.invalid", version: 1.0.0}
      when: false
  patches:
    - target: {group: "", kind: ConfigMap, namespace: elsewhere, name: item-a, labelSelector: tier=item}
      merge: {data: {merged: by the template}}
    - target: {kind: Job, name: always}
      strategic: {spec: {template: {spec: {containers: [{name: main, args: [patched]}]}}}}
    - {target: {name: dropped}, delete: true}
    - {target: {name: raw}, delete: true, when: false}
    - {target: {name: absent}, delete: true, optional: true}
  environments:
    dev:
      context: laptop
      varFiles: [vars.yaml, vars.env, {path: absent.yaml, optional: true}]
    prod:
      extends: dev
      deny: [downtime, broken-reference, pod-rejected, access, stale-config, restart]
      confirm: always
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
  layered: ${{ vars.text }} ${{ vars.derived }} ${{ vars.dotenv }}
  combined: ${{ vars.merged | combine(file("values.yaml") | fromyaml) | tojson }}
  literal: $${{ vars.int }}
immutable: "${{ vars.bool | typed }}"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: dropped}
