//! What a chart sees of the cluster and of its own set, under Helm 3 and Helm 4.

use std::path::PathBuf;

use serde_json::json;

use super::charts::chart;
use crate::support::programs::{CLIENTS, HELM_3};
use crate::support::{Fault, Test};
use crate::template::{config_map, names, rendered, template};

pub fn crd(kind: &str) -> String {
    let plural = kind.to_lowercase() + "s";
    let versions =
        json!([{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]);
    let spec = json!({"group": "$NS.example.com", "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions});
    let metadata = json!({"name": format!("{plural}.$NS.example.com")});
    format!(
        "{:#}\n",
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
    )
}

fn instance(kind: &str) -> String {
    format!("apiVersion: $NS.example.com/v1\nkind: {kind}\nmetadata:\n  name: one\n")
}

fn has(kind: &str) -> String {
    format!(r#"(.Capabilities.APIVersions.Has "$NS.example.com/v1/{kind}")"#)
}

fn insist_on(kind: &str) -> String {
    format!("{{{{ if not {} }}}}{{{{ fail \"no {kind}\" }}}}{{{{ end }}}}\n", has(kind))
}

fn each_helm() -> [(Test, PathBuf); 2] {
    [&*HELM_3, &*CLIENTS].map(|folder| (Test::new(), folder.clone()))
}

const FACTS: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data:
  install: "{{ .Release.IsInstall }}"
"#;

#[test]
fn helm_3_and_4_see_the_same_cluster() {
    let t = Test::new();
    t.create(config_map("there"));
    let facts = r#"  version: {{ .Capabilities.KubeVersion.Version }}
  has: "{{ range list "apps/v1" "apps/v1/Scale" "v1/Pod" "policy/v1beta1" }}{{ $.Capabilities.APIVersions.Has . }} {{ end }}"
  one: {{ (lookup "v1" "ConfigMap" .Release.Namespace "there").metadata.name }}
  none: "{{ len (lookup "v1" "ConfigMap" .Release.Namespace "absent") }}"
  list: "{{ empty (lookup "v1" "Namespace" "" "").items }}"
"#;
    chart(&t, "chart", &format!("{FACTS}{facts}").replace("\"{{ .Release.IsInstall }}\"", "any"));
    template(&t, "spec: {include: [helm: {chart: chart, kubeVersion: 1.20.0, apiVersions: [policy/v1beta1]}]}");
    t.kubeplan("sync").path_first(&*HELM_3).run().succeeds();
    let version = t.request("GET", "/version", None).1["gitVersion"].clone();
    assert_eq!(
        t.get("ConfigMap/app")["data"],
        json!({"install": "any", "version": version, "has": "true true true false ", "one": "there", "none": "0", "list": "false"})
    );
    t.run("diff --exit-code").succeeds();
    assert!(!t.home().join(".kube/cache").exists());
}

#[test]
fn with_a_cluster_the_objects_are_those_that_helm_prints() {
    for (t, helm) in each_helm() {
        let hook = config_map("hook") + "  annotations: {helm.sh/hook: pre-install}";
        let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}}";
        chart(&t, "chart", &[config_map("a"), hook, secret.into(), config_map("b")].join("\n---\n"));
        t.write("chart/templates/more.yaml", config_map("c") + "data:\n  text: |\n    ---\n    # Source: x\n");
        t.write("chart/crds/both.yaml", format!("---\n{}---\n{}", crd("Widget"), crd("Gadget")));
        template(&t, "spec: {include: [helm: {chart: chart}]}");
        let printed = rendered(t.kubeplan("render").path_first(&helm));
        t.kubeplan("sync").path_first(&helm).run().succeeds();
        assert_eq!(printed.len(), 7);
        for object in printed {
            assert_eq!(t.get(&names(std::slice::from_ref(&object)))["data"], object["data"]);
        }
    }
}

#[test]
fn a_chart_sees_the_crds_of_its_set_in_any_order() {
    for (t, helm) in each_helm() {
        let kinds = ["Plain", "Own", "Later"];
        chart(&t, "user", &kinds.map(|kind| insist_on(kind) + &instance(kind)).join("---\n"));
        t.write("user/crds/own.yaml", crd("Own"));
        chart(&t, "operator", &crd("Later"));
        t.write("plain.yaml", crd("Plain"));
        template(&t, "spec: {include: [helm: {chart: user}, helm: {chart: operator, release: other}, plain.yaml]}");
        let run = |line| t.kubeplan(line).path_first(&helm);
        let order = names(&rendered(run("render"))).replace(&format!(".{}.example.com", t.ns), "");
        assert_eq!(order.replace("CustomResourceDefinition/", ""), "owns Later/one Own/one Plain/one laters plains");
        run("sync").run().succeeds().prints("6 created");
        run("diff --exit-code").run().succeeds();
    }
}

#[test]
fn a_kind_that_nobody_serves_neither_stops_helm_nor_shows_in_capabilities() {
    for (t, helm) in each_helm() {
        let found = format!(r#"{{{{ if lookup "v1" "Namespace" "" "$NS" }}}}{}{{{{ end }}}}"#, instance("Widget"));
        chart(&t, "chart", &format!("{{{{ if not {} }}}}{}{{{{ end }}}}\n---\n{found}", has("Widget"), crd("Widget")));
        template(&t, "spec: {include: [helm: {chart: chart}]}");
        t.kubeplan("sync").path_first(&helm).run().succeeds().prints("Widget $NS/one").prints("2 created");
    }
}

#[test]
fn the_requests_do_not_grow_with_the_chart() {
    for (t, helm) in each_helm() {
        let object = config_map("c{{ . }}") + r#"data: {a: "{{ len (lookup "v1" "Secret" "$NS" "s") }}"}"#;
        chart(
            &t,
            "chart",
            &format!("{{{{ range until 40 }}}}\n---\n{object}\n{{{{ end }}}}\n---\n{}", instance("Unknown")),
        );
        template(&t, "spec: {include: [helm: {chart: chart}]}");
        let proxy = t.proxy(|_| Fault::None);
        // The unknown kind ends the run after rendering.
        t.kubeplan("diff -o json")
            .kubeconfig(&proxy.kubeconfig)
            .path_first(&helm)
            .run()
            .fails()
            .says("unknown kind Unknown");
        let count = |part: &str| proxy.requests().iter().filter(|request| request.path().contains(part)).count();
        assert_eq!((count("/secrets/s"), count("/configmaps/c")), (1, 5));
    }
}

#[test]
fn a_chart_that_renders_only_what_is_absent_or_its_own_settles() {
    for (t, helm) in each_helm() {
        let if_own = |name: &str, lookup: &str| {
            let owner = r#"dig "metadata" "annotations" "meta.helm.sh/release-name" "" $it"#;
            let condition = format!("or (not $it) (eq .Release.Name ({owner}))");
            format!("{{{{ $it := {lookup} }}}}{{{{ if {condition} }}}}{}{{{{ end }}}}\n---\n", config_map(name))
        };
        let by_name = |name: &str| if_own(name, &format!(r#"lookup "v1" "ConfigMap" "$NS" "{name}""#));
        let listed = if_own("listed", r#"first (lookup "v1" "LimitRange" "$NS" "").items"#);
        let limits = "{apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: []}}";
        chart(&t, "chart", &(["own", "adopted", "foreign"].map(by_name).concat() + &listed + limits));
        template(&t, "spec: {include: [helm: {chart: chart}]}");
        t.create(config_map("foreign"));
        t.create(config_map("adopted") + "  annotations: {meta.helm.sh/release-name: app}");
        t.kubeplan("sync --adopt=helm:app").path_first(&helm).run().succeeds().prints("3 created, 1 updated");
        t.kubeplan("diff --exit-code").path_first(&helm).run().succeeds().prints("4 unchanged");
        assert_eq!(t.get("ConfigMap/own")["metadata"]["annotations"], json!(null));
    }
}

#[test]
fn a_lookup_that_fails_is_not_taken_for_absence() {
    let t = Test::new();
    chart(&t, "chart", &(config_map("a") + r#"data: {a: "{{ len (lookup "v1" "Secret" "$NS" .Values.key) }}"}"#));
    template(
        &t,
        "spec:\n  vars: {key: {secret: true, default: hunter2}}\n  include: [helm: {chart: chart, values: {key: '${{ vars.key }}'}}]",
    );
    t.run("diff --debug").succeeds().says("secrets (for a chart)").omits("hunter2");
    for (line, status) in [("sync -o json", 403), ("diff -o json", 404)] {
        let proxy = t.proxy(
            move |request| if request.path().contains("/secrets/") { Fault::status(status) } else { Fault::None },
        );
        t.kubeplan(line).kubeconfig(&proxy.kubeconfig).run().fails().error("program-failed", None).says("lookup");
    }
}

#[test]
fn the_relay_only_reads_and_only_with_its_token() {
    let t = Test::new();
    chart(&t, "chart", FACTS);
    template(&t, "spec: {include: [helm: {chart: chart}]}");
    t.script(
        "bin/helm",
        r#"[ "$1" = version ] && echo v4.2.0 && exit
        kubectl --server "$HELM_KUBEAPISERVER" delete --raw "$HELM_KUBEAPISERVER/api/v1/namespaces/$NS"
        kubectl --server "${HELM_KUBEAPISERVER%/*}" get --raw /wrong/api/v1/namespaces
        exit 1"#,
    );
    t.kubeplan("diff").path_first(t.path("bin")).run().fails().says("may only read").says("the token is wrong");
}

#[test]
fn each_release_is_an_install_or_an_upgrade_of_its_own() {
    let t = Test::new();
    for name in ["old", "new"] {
        chart(&t, name, FACTS);
    }
    t.write("new/templates/check.yaml", r#"{{ if and .Release.IsUpgrade (not (lookup "v1" "ConfigMap" "$NS" "new")) }}{{ fail "no password" }}{{ end }}"#);
    chart(&t, "part", &FACTS.replace("{{ .Release.Name }}", "part"));
    let install = |name: &str| t.get(&format!("ConfigMap/{name}"))["data"]["install"] == "true";
    let records = |records: Option<String>| t.patch("ConfigMap/kubeplan.app", json!({"data": {"_releases": records}}));

    // One object is there already, so both charts of its release are upgraded.
    t.create(config_map("old"));
    let old = "helm: {chart: old, release: old}, helm: {chart: part, release: old}";
    template(&t, &format!("spec: {{include: [{old}]}}"));
    t.run("sync --adopt").succeeds();
    assert!(!install("old") && !install("part"));

    records(None);
    template(&t, &format!("spec: {{include: [{old}, helm: {{chart: new, release: new}}]}}"));
    t.run("sync").succeeds();
    assert!(!install("old") && install("new"));

    let record = |name: &str, installed: bool| (format!("{}/{name}", t.ns), json!({"installed": installed}));
    records(Some(serde_json::Value::from_iter([record("old", false), record("new", true)]).to_string()));
    t.run("sync").succeeds();
    assert!(install("old") && !install("new"));
}

#[test]
fn a_user_who_may_not_read_secrets_plans_a_new_chart() {
    let t = Test::new();
    chart(&t, "chart", FACTS);
    template(&t, "spec: {include: [helm: {chart: chart}]}");
    let viewer = t.limited_user("viewer", "[{apiGroups: [''], resources: [configmaps], verbs: [get, list, watch]}]");
    t.kubeplan("diff").kubeconfig(viewer).run().succeeds().prints("install: \"true\"");
}

#[test]
fn a_forbidden_lookup_finds_nothing_only_in_a_dry_run_of_a_new_set() {
    for (t, helm) in each_helm() {
        let lookups = r#"{{ len (lookup "v1" "Secret" "$NS" "s") }} {{ len (lookup "v1" "Secret" "$NS" "").items }}"#;
        chart(&t, "chart", &format!("{FACTS}  found: {lookups}"));
        template(&t, "spec: {include: [helm: {chart: chart}]}");
        let user = t.limited_user(
            "user",
            "[{apiGroups: ['', coordination.k8s.io], resources: [configmaps, leases], verbs: ['*']}]",
        );
        let run = |line| t.kubeplan(line).kubeconfig(&user).path_first(&helm).run();
        let cause = "a chart looks up a kind that you may not read: Secret";
        run("diff").succeeds().prints("found: \"0 0\"").says(cause).says("a sync may render other objects");
        run("sync").fails().says(cause);
        t.run("sync").succeeds();
        run("diff").fails().says(cause);
    }
}

#[test]
fn a_helm_that_is_too_old_is_refused() {
    let t = Test::new();
    chart(&t, "chart", FACTS);
    template(&t, "spec: {include: [helm: {chart: chart}]}");
    t.script("bin/helm", "echo v3.12.3+g3a31588");
    t.kubeplan("diff")
        .path_first(t.path("bin"))
        .run()
        .fails()
        .says("needs Helm 3.13 or later, and this one is v3.12.3");
}

#[test]
fn offline_the_template_says_what_the_cluster_has() {
    let t = Test::offline();
    chart(&t, "chart", &format!("{}{FACTS}  version: {{{{ .Capabilities.KubeVersion }}}}", insist_on("Widget")));
    template(
        &t,
        "spec: {include: [helm: {chart: chart, kubeVersion: 1.31.2, apiVersions: [$NS.example.com/v1/Widget]}]}",
    );
    assert!(rendered(t.kubeplan("render"))[0]["data"]["version"].as_str().unwrap().ends_with("1.31.2"));
}

#[test]
fn an_include_that_an_expression_makes_sees_the_cluster() {
    let t = Test::new();
    chart(&t, "chart", &(config_map("a") + r#"data: {a: {{ (lookup "v1" "Namespace" "" "$NS").kind }} }"#));
    template(&t, "spec:\n  vars: {it: {default: {helm: {chart: chart}}}}\n  include:\n    - ${{ vars.it }}");
    t.run("diff").succeeds().prints("a: Namespace");
}
