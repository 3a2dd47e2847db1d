//! `export`.

use serde_json::{Value, json};

use super::{config_map, names, rendered, template};
use crate::support::{Test, eventually};

const APP: &str = "
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          serviceAccountName: default
          containers:
            - name: web
              image: nginx:1.27
              ports: [{containerPort: 80}]
              env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
              readinessProbe: {httpGet: {path: /, port: 80}}
            - {name: side, image: busybox, imagePullPolicy: IfNotPresent}
          volumes: [{name: a, configMap: {name: page}}, {name: b, emptyDir: {}}]
    ---
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 1
      serviceName: db
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {containers: [{name: db, image: 'postgres:17'}]}
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    ---
    apiVersion: batch/v1
    kind: Job
    metadata: {name: once, labels: {app: once}}
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: busybox}]}}}
    ---
    apiVersion: batch/v1
    kind: CronJob
    metadata: {name: yearly}
    spec:
      schedule: 0 0 29 2 *
      jobTemplate: {spec: {backoffLimit: 6, template: {spec: {restartPolicy: Never, containers: [{name: a, image: busybox}]}}}}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web, labels: {app: web}}
    spec: {type: NodePort, selector: {app: web}, ports: [{port: 80}]}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: page}
    data: {ci: '${{ github.sha }} $${{ x }}', mode: '0644', word: 'no'}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: db}
    data: {password: aHVudGVyMg==}
    ";

const OBJECTS: [&str; 7] =
    ["ConfigMap/page", "CronJob/yearly", "Deployment/web", "Job/once", "Secret/db", "Service/web", "StatefulSet/db"];

/// Each object without what tells of its owner or its state.
fn content(t: &Test) -> Vec<Value> {
    let content = |object: Value| json!([object["metadata"]["uid"], object["spec"], object["data"], object["type"]]);
    OBJECTS.iter().map(|name| content(t.get(name))).collect()
}

fn sorted(mut objects: Vec<Value>) -> Vec<Value> {
    objects.sort_by_key(|object| object["kind"].to_string());
    objects
}

#[test]
fn a_namespace_is_exported_as_it_was_written_and_adopted_unchanged() {
    for install in ["apply", "apply --server-side", "create"] {
        let t = Test::new();
        t.write("app.yaml", APP);
        t.kubectl(&format!("{install} -f app.yaml")).succeeds();
        eventually("controllers have made objects", || t.list("Pod").len() == 4 && t.exists("Endpoints/web"));

        let export = t.run("export -n $NS").succeeds().omits("hunter2").omits("aHVudGVyMg").says("1 secret value");
        t.write("kubeplan.yaml", export.stdout);
        t.run("validate").fails().says("the variable `db_password` (password of Secret $NS/db) is required");
        t.write("shown.json", t.run("export -n $NS --show-secrets -o json").succeeds().stdout);
        let exported = rendered(t.kubeplan("render -f shown.json"));
        assert_eq!(names(&exported), OBJECTS.join(" "), "{install}");
        for (exported, written) in exported.iter().zip(sorted(rendered(t.kubeplan("render -f app.yaml")))) {
            assert_eq!(*exported, written, "{install}");
        }

        let before = content(&t);
        t.run("sync --adopt --var db_password=hunter2").succeeds();
        assert_eq!(content(&t), before, "{install}");
        t.run("diff --exit-code --var db_password=hunter2").succeeds();
        assert!(
            t.run("export -n $NS -l app=web").succeeds().prints("kind: Service").stdout.matches("\nkind:").count() == 2
        );
    }
}

#[test]
fn a_set_is_exported_without_its_secret_variables() {
    let t = Test::new();
    t.apply(config_map("not-ours"));
    template(
        &t,
        "
        spec: {vars: {password: {secret: true}}}
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: app}
        data:
          url: db://me:${{ vars.password }}@db
          plain: text
        ---
        {apiVersion: v1, kind: Secret, metadata: {name: key}, data: {der: /wA=}}
        ---
        {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}
        ",
    );
    t.run("sync --var password=hunter2").succeeds();
    let export = t.run("export --name app").succeeds();
    insta::assert_snapshot!(export.transcript());
    t.write("export.yaml", export.stdout);
    t.run("diff --exit-code -f export.yaml --var app_url=db://me:hunter2@db --var key_der=/wA=").succeeds();
}

#[test]
fn endpoints_are_exported_where_a_person_wrote_them() {
    let t = Test::new();
    t.apply("{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: {a: b}, ports: [{port: 80}]}}");
    t.run("export -n $NS").succeeds().omits("Endpoints");
    t.apply("{apiVersion: v1, kind: Service, metadata: {name: b}, spec: {ports: [{port: 80}]}}");
    t.apply("{apiVersion: v1, kind: Endpoints, metadata: {name: b}, subsets: [{addresses: [{ip: 192.0.2.1}]}]}");
    eventually("controllers have made theirs", || t.exists("Endpoints/a") && t.list("EndpointSlice").len() == 2);
    t.write("kubeplan.yaml", t.run("export -n $NS").succeeds().stdout);
    assert_eq!(names(&rendered(t.kubeplan("render"))), "Endpoints/b Service/a Service/b");
}

#[test]
fn helms_marks_and_records_are_left_out() {
    let t = Test::new();
    crate::template::programs::charts::chart(&t, "chart", &(config_map("a") + "data: {a: b}"));
    t.helm("install store chart").succeeds();
    t.run("export -n $NS").succeeds().prints("name: a\ndata:").omits("elm");
}

#[test]
fn nothing_to_export_is_an_error_and_missing_permissions_a_warning() {
    let t = Test::new();
    t.run("export --name absent -o json").fails().error("not-found", None).says("$NS/absent");
    t.run("export -n $NS -o json").fails().error("not-found", None).says("nothing to export");
    t.run("export -n $NS -l 'a b' -o json").fails().error("rejected", None).says("cannot list");
    t.run("export").exits(2);
    t.apply(config_map("a") + "data: {a: b}");
    let kubeconfig = t.limited_user("reader", "[{apiGroups: [''], resources: [configmaps], verbs: [list]}]");
    t.kubeplan("export -n $NS")
        .kubeconfig(kubeconfig)
        .run()
        .succeeds()
        .prints("name: a")
        .says("the export lacks")
        .says("Secret");
}
