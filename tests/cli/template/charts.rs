//! Helm and kustomize, run for real.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{config_map, names, rendered, template};
use crate::support::{Server, Test};

pub fn chart(t: &Test, folder: &str, manifests: &str) {
    t.write(&format!("{folder}/Chart.yaml"), "{apiVersion: v2, name: store, version: 1.2.3}");
    t.write(&format!("{folder}/templates/all.yaml"), manifests);
}

const SETTINGS: &str = "
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Release.Name }}
    data:
      values: {{ toJson .Values | quote }}
      kept: '{{ `${{ vars.nope }}` }}'
    ";

const PASSWORD: &str = r#"
    {{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
    apiVersion: v1
    kind: Secret
    metadata: {name: db}
    data:
      password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: facts}
    data: {upgrade: "{{ .Release.IsUpgrade }}", version: "{{ .Capabilities.KubeVersion.Minor }}"}
    "#;

const CRD: &str = "
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.$NS.example.com}
    spec:
      group: $NS.example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
    ";

#[test]
fn a_chart_gets_its_values_and_namespace_and_brings_its_crds() {
    let t = Test::offline();
    chart(&t, "chart", SETTINGS);
    t.write("chart/crds/widget.yaml", CRD);
    t.write("chart/templates/test.yaml", config_map("probe") + "  annotations: {helm.sh/hook: test}");
    t.write("a,b.yaml", "{size: 1, from: file}");
    let helm = "{chart: chart, release: cache, namespace: other, valuesFiles: ['a,b.yaml'], values: {size: '${{ 2 | int }}', word: 'no'}}";
    template(&t, &format!("spec: {{include: [helm: {helm}]}}"));
    let output = t.run("render -o json").succeeds().says("ConfigMap probe is left out");
    let objects = output.json()["items"].as_array().unwrap().clone();
    assert_eq!(names(&objects), format!("CustomResourceDefinition/widgets.{}.example.com ConfigMap/cache", t.ns));
    assert_eq!(objects[1]["metadata"]["namespace"], "other");
    assert_eq!(
        objects[1]["data"],
        json!({"values": r#"{"from":"file","size":2,"word":"no"}"#, "kept": "${{ vars.nope }}"})
    );
}

#[test]
fn a_remote_chart_is_fetched_at_its_version() {
    let t = Test::offline();
    chart(&t, "chart", SETTINGS);
    t.helm("package chart -d repo").succeeds();
    t.helm("repo index repo").succeeds();
    let server = Server::of_files(t.path("repo"));
    let include = |rest: &str| {
        template(&t, &format!("spec: {{include: [helm: {{chart: store, repo: '{}'{rest}}}]}}", server.url))
    };
    include(", version: 1.2.3");
    assert_eq!(names(&rendered(t.kubeplan("render"))), "ConfigMap/app");
    include(", version: 9.9.9");
    t.run("render").fails().says("cannot render the chart store: helm failed").says("9.9.9");
    include("");
    t.run("render").fails().says("needs a `version`");
}

#[test]
fn a_missing_failing_silent_or_hung_program_is_an_error() {
    let t = Test::offline();
    chart(&t, "chart", SETTINGS);
    t.write("overlay/kustomization.yaml", "resources: [absent.yaml]");
    t.run("render -f overlay").fails().says("cannot build overlay: kustomize failed").says("absent.yaml");
    template(
        &t,
        "
        spec:
          vars: {password: {secret: true, default: hunter2}}
          include:
            - helm: {chart: chart, values: {password: '${{ vars.password }}'}}
        ",
    );
    let with_own_programs = |line| t.kubeplan(line).env("PATH", t.path("bin"));
    with_own_programs("render").run().fails().says("helm is not installed").says("kubeplan.yaml:7:7");
    with_own_programs("render -f overlay").run().fails().says("kustomize is not installed");

    t.script("bin/helm", "echo \"$@\" > arguments; /bin/cat >&2; exit 1");
    with_own_programs("render").run().fails().says(r#"{"password":"(secret)"}"#).omits("hunter2");
    assert!(t.read("arguments").starts_with("template ") && !t.read("arguments").contains("hunter2"));
    t.write(
        "leak.yaml",
        t.read("kubeplan.yaml")
            .replace("values: {password: '${{ vars.password }}'}", "release: '${{ vars.password }}'"),
    );
    with_own_programs("render -f leak.yaml").run().fails().says("a secret in `release` would show");
    t.script("bin/helm", "true");
    with_own_programs("render").run().fails().says("the chart chart renders no object");
    t.script("bin/helm", "exec /bin/sleep 600");
    with_own_programs("render")
        .env("KUBEPLAN_PROGRAM_TIMEOUT", "100ms")
        .run()
        .fails()
        .says("did not finish within 100ms");
}

#[test]
fn a_kustomization_is_built_by_kustomize_or_else_by_kubectl() {
    let t = Test::offline();
    t.write("overlay/a.yaml", config_map("a") + "data:\n  x: ${{ kept }}");
    t.write("overlay/kustomization.yaml", "resources: [a.yaml]\nnamePrefix: my-");
    template(&t, "spec: {include: [kustomize: overlay]}");
    let kubectl = t.program("sh", "-c 'command -v kubectl'").run().succeeds().stdout;
    std::fs::create_dir(t.path("bin")).unwrap();
    symlink(kubectl.trim(), t.path("bin/kubectl")).unwrap();
    for command in
        [t.kubeplan("render"), t.kubeplan("render -f overlay"), t.kubeplan("render").env("PATH", t.path("bin"))]
    {
        let objects = rendered(command);
        assert_eq!((names(&objects).as_str(), &objects[0]["data"]["x"]), ("ConfigMap/my-a", &json!("${{ kept }}")));
    }
}

#[test]
fn an_adopted_release_keeps_the_password_that_it_looks_up() {
    let t = Test::new();
    chart(&t, "chart", PASSWORD);
    t.helm("install store chart").succeeds();
    let password = t.get("Secret/db")["data"].clone();
    template(&t, "spec: {include: [helm: {chart: chart, release: store}]}");
    t.run("sync --adopt=helm:store").succeeds();
    assert_eq!(t.get("ConfigMap/facts")["data"]["upgrade"], "true");
    let second = t.run("sync -o json").succeeds().json();
    assert_eq!((&second["summary"]["unchanged"], &second["changes"]), (&json!(2), &json!([])));
    assert_eq!(t.get("Secret/db")["data"], password);
}

#[test]
fn a_chart_that_invents_a_value_each_time_may_only_create_it() {
    let t = Test::new();
    chart(
        &t,
        "chart",
        "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: x{{ randAlpha 16 }} }}",
    );
    template(&t, "spec: {include: [helm: {chart: chart}]}");
    t.run("sync").succeeds();
    let password = t.get("Secret/db")["data"].clone();
    t.run("sync").fails().says("create-only");
    let patch = "{target: {kind: Secret}, merge: {metadata: {annotations: {kubeplan.dev/create-only: 'true'}}}}";
    template(&t, &format!("spec: {{include: [helm: {{chart: chart}}], patches: [{patch}]}}"));
    t.run("sync").succeeds();
    assert_eq!(t.get("Secret/db")["data"], password);
}

#[test]
fn a_chart_installs_its_crd_with_an_instance_and_later_upgrades_it() {
    let t = Test::new();
    chart(&t, "chart", PASSWORD);
    t.write("chart/crds/widget.yaml", CRD);
    t.write("chart/templates/widget.yaml", "{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: w}}");
    template(&t, "spec: {include: [helm: {chart: chart}]}");
    t.run("sync").succeeds().prints("Widget $NS/w");
    let minor = t.request("GET", "/version", None).1["minor"].clone();
    assert_eq!(t.get("ConfigMap/facts")["data"], json!({"upgrade": "false", "version": minor}));
    let password = t.get("Secret/db")["data"].clone();

    t.write("chart/crds/widget.yaml", CRD.replace("plural: widgets", "plural: widgets, shortNames: [$NS]"));
    t.run("sync").succeeds().omits("lookup");
    assert_eq!(t.get("CustomResourceDefinition/widgets.$NS.example.com")["spec"]["names"]["shortNames"], json!([t.ns]));
    assert_eq!(t.get("Secret/db")["data"], password);
}

#[test]
fn piped_helm_output_syncs_with_its_hooks_first() {
    let t = Test::new();
    chart(&t, "chart", SETTINGS);
    t.write("chart/templates/hook.yaml", config_map("zz-first") + "  annotations: {helm.sh/hook: pre-install}");
    let piped = t.helm("template store chart").succeeds().stdout;
    t.kubeplan("sync -f - --name store").stdin(piped).run().succeeds();
    let written = |name| t.get(name)["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap();
    assert!(written("ConfigMap/zz-first") < written("ConfigMap/store"));
}
