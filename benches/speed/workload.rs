//! The manifests.

use serde_json::{Value, json};

pub const OBJECTS_PER_APP: usize = 5;
pub const KINDS: &str = "serviceaccounts,configmaps,secrets,services,deployments";

/// Apps named `PREFIX-N` and labelled `owner: PREFIX`. The ConfigMaps of the first `changed` have another value.
pub fn apps(prefix: &str, count: usize, changed: usize) -> String {
    (0..count).map(|index| app(prefix, index, if index < changed { "debug" } else { "info" })).collect()
}

/// It has spellings that the server rewrites, as real manifests do: `cpu: 0.5`, `stringData`, a short `fieldRef`.
fn app(prefix: &str, index: usize, level: &str) -> String {
    let name = format!("{prefix}-{index}");
    let metadata = format!("metadata:\n  name: {name}\n  labels: {{app: {name}, owner: {prefix}}}");
    format!(
        "---
apiVersion: v1
kind: ServiceAccount
{metadata}
---
apiVersion: v1
kind: ConfigMap
{metadata}
data:
  LOG_LEVEL: {level}
  app.properties: |
    name={name}
    port=8080
---
apiVersion: v1
kind: Secret
{metadata}
stringData:
  PASSWORD: password-of-{name}
---
apiVersion: v1
kind: Service
{metadata}
spec:
  selector: {{app: {name}}}
  ports:
    - {{name: http, port: 80, targetPort: 8080}}
---
apiVersion: apps/v1
kind: Deployment
{metadata}
spec:
  replicas: 0
  selector:
    matchLabels: {{app: {name}}}
  template:
    metadata:
      labels: {{app: {name}}}
    spec:
      serviceAccountName: {name}
      containers:
        - name: app
          image: registry.example.com/app:1.0.0
          ports:
            - containerPort: 8080
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {{fieldPath: metadata.name}}
          envFrom:
            - configMapRef: {{name: {name}}}
            - secretRef: {{name: {name}}}
          resources:
            requests: {{cpu: 0.5, memory: 64Mi}}
"
    )
}

/// A ConfigMap with a value of 1,000,000 bytes in 20,000 lines, and `word` in the middle one.
pub fn large_value(word: &str) -> String {
    let line =
        |index| format!("    {:<49}\n", format!("setting.{index} = {}", if index == 10_000 { word } else { "usual" }));
    let lines: String = (0..20_000).map(line).collect();
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: large}}\ndata:\n  settings: |\n{lines}")
}

/// The example's CRDs, and an experiment whose trials are all measured and not yet complete.
pub fn experiment(trials: usize) -> String {
    let head = |kind| format!("---\napiVersion: optimize.stormforge.io/v1beta2\nkind: {kind}");
    let trial = |index| {
        format!(
            "{}
metadata:
  name: tuning-{index}
  labels: {{stormforge.io/experiment: tuning}}
spec:
  assignments: [{{name: cpu, value: {index}}}]
  values: [{{name: latency, value: '41.5'}}]
status:
  phase: Captured
  assignments: ''
  values: ''
  conditions:
    - type: stormforge.io/trial-observed
      status: 'True'
      lastProbeTime: '2024-01-01T10:00:00Z'
      lastTransitionTime: '2024-01-01T10:00:00Z'
",
            head("Trial")
        )
    };
    let crds = include_str!("../../templates/reconcile-experiment/crd.yaml");
    let trials: String = (0..trials).map(trial).collect();
    format!("{crds}{}\nmetadata: {{name: tuning}}\nspec: {{}}\n{trials}", head("Experiment"))
}

/// A Template or a Stack.
pub fn document(kind: &str, name: &str, spec: Value) -> String {
    json!({"apiVersion": "kubeplan.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}).to_string()
}

pub fn namespaces(count: usize) -> String {
    (0..count)
        .map(|index| format!("---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: team-{index}}}\n"))
        .collect()
}

/// ConfigMaps that are Helm hooks, so that each has a phase of its own, and one that is not.
pub fn hooks(prefix: &str, count: usize) -> String {
    let config_map = |metadata: String| format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{{metadata}}}\n");
    let hook = |index| config_map(format!("name: {prefix}-{index}, annotations: {{helm.sh/hook: pre-install}}"));
    (0..count).map(hook).chain([config_map(format!("name: {prefix}"))]).collect()
}
