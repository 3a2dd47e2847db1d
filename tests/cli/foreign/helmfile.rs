//! A helmfile as a Stack.

use super::*;
use crate::sync::stacks::{results, steps};
use crate::template::sources::Repository;

const FILE: &str = "-f helmfile.yaml";

#[test]
fn it_renders_what_helmfile_renders() {
    let t = Test::offline();
    let repository = Repository::with_login(&t, Some("Basic bWU6cHc="));
    t.publish("web", "1.0.0", "old");
    t.publish("web", "1.1.0", "new");
    t.chart("app", &[SHOWS_VALUES.into()]);
    t.write("app/values.yaml", "{gone: 1, kept: 1}");
    t.write("first.yaml", "{a: {x: 1, y: 1}, list: [1, 2], gone: null, text: '${{ vars.x }}', on: yes, size: 2000000}");
    t.write("second.yaml.gotmpl", "a: {y: {{ .Values.tier }}, name: {{ .Release.Name }} }\nlist: [3]");
    t.write("motd.txt", "two\nlines, with a comma\n");
    t.write(
        "raw/a.yaml",
        config("raw", json!({"a": "${{ b }}"})).with(json!({"metadata": {"namespace": "a"}})).to_string(),
    );
    t.write("overlay/kustomization.yaml", "{resources: [../raw/a.yaml], namePrefix: k-}");
    t.write(
        "more/helmfile.yaml.gotmpl",
        "releases: [{name: sub, namespace: a, chart: ../app, values: [{from: {{ .Values.given }} }]}]",
    );
    let text = r#"
        environments:
          prod: {values: [{tier: gold, extra: {enabled: false}, web: {enabled: true}}]}
        ---
        repositories: [{name: own, url: URL, username: me, password: pw}]
        helmfiles: [{path: more/helmfile.yaml.gotmpl, values: [{given: parent}]}]
        releases:
          - {name: order, namespace: a, chart: ./app, values: [first.yaml, second.yaml.gotmpl, {a: {z: inline}}]}
          - name: set
            namespace: a
            chart: ./app
            values: [first.yaml]
            set:
              - {name: size, value: 3000000}
              - {name: a.x, value: "007"}
              - {name: a.dotted\.key, value: "a,b"}
              - {name: "list[1]", value: "true"}
              - {name: hosts, values: [a, "1"]}
              - {name: motd, file: motd.txt}
            setString: [{name: a.y, value: 5}]
          - {name: set, namespace: b, chart: ./app, needs: [a/set]}
          - {name: web, namespace: a, chart: own/web, version: ~1.0, condition: web.enabled}
          - {name: extra, namespace: a, chart: ./app, condition: extra.enabled}
          - {name: old, namespace: a, chart: ./app, installed: false}
          - {name: raw, namespace: a, chart: ./raw}
          - {name: overlay, namespace: a, chart: ./overlay}
          - name: patched
            namespace: a
            chart: ./app
            jsonPatches:
              - target: {version: v1, kind: ConfigMap, name: patched}
                patch: [{op: add, path: /data/json, value: {{ .Values.tier }} }]
            strategicMergePatches:
              - {apiVersion: v1, kind: ConfigMap, metadata: {name: patched, namespace: a}, data: {size: null, merge: b}}
        "#;
    t.write("helmfile.yaml.gotmpl", text.replace("URL", &repository.server.url));
    let ours = objects(t.ours("render -f helmfile.yaml.gotmpl -e prod"));
    let theirs = objects(t.helmfile("template -q -e prod"));
    assert_eq!(ours.len(), 8);
    assert_eq!(ours, theirs);
}

#[test]
fn a_folder_of_helmfiles_is_synced_in_order_and_labels_select() {
    let t = Test::new();
    t.chart("app", &[SHOWS_VALUES.into()]);
    let release = |name: &str, tier: &str| json!({"name": name, "chart": "../app", "namespace": "$NS-new", "labels": {"tier": tier}});
    t.write("helmfile.d/1.yaml", format!("releases: [{}]", release("z", "db")));
    let second = [release("a", "web").with(json!({"needs": ["b"]})), release("b", "web")];
    t.write("helmfile.d/2.yaml", format!("releases: {}", json!(second)));
    let selected = |flags: &str| {
        let rendered = objects(t.ours(&format!("render -f helmfile.d {flags}")));
        String::from_iter(rendered.values().map(|object| object["metadata"]["name"].as_str().unwrap()))
    };
    assert_eq!(selected("--only label:tier=web,name!=a"), "b");
    assert_eq!(selected("--only label:tier=db --only label:name=a"), "az");
    t.ours("diff -f helmfile.d --only label:tier=wbe").run().fails().says("matches no release");

    let report = t.ours("sync -f helmfile.d -o json").run().succeeds().json();
    let order = Vec::from_iter(report["runs"].as_array().unwrap().iter().map(|run| run["setName"].as_str().unwrap()));
    assert_eq!(order, ["z", "b", "a"]);
    assert!(t.in_namespace(&format!("{}-new", t.ns)).exists("ConfigMap/a"));
    t.ours("diff -f helmfile.d --exit-code").run().succeeds();
}

#[test]
fn a_release_goes_to_its_context() {
    let (t, other) = (Test::new(), Test::new().twin());
    let kubeconfig = t.kubeconfig_with("both", |config| {
        let second: Value = serde_yaml::from_slice(&std::fs::read(other.kubeconfig()).unwrap()).unwrap();
        for list in ["clusters", "users", "contexts"] {
            let mut entry = second[list][0].clone().with(json!({"name": "far"}));
            if list == "contexts" {
                entry["context"] = json!({"cluster": "far", "user": "far"});
            }
            config[list].as_array_mut().unwrap().push(entry);
        }
    });
    let near = json!({"name": "a", "values": [{"at": "near"}], "labels": {"tier": "test"}});
    t.releases(json!([near, {"name": "a", "kubeContext": "far", "values": [{"at": "far"}]}]));
    t.ours(&format!("sync {FILE}")).kubeconfig(&kubeconfig).run().succeeds();
    assert!(t.get("ConfigMap/a")["data"]["values"].as_str().unwrap().contains("near"));
    assert_eq!(other.in_namespace(&t.ns).get("ConfigMap/a")["data"]["values"], r#"{"at":"far"}"#);

    t.ours(&format!("delete {FILE} --only label:tier=test --yes")).kubeconfig(&kubeconfig).run().succeeds();
    assert!(!t.exists("ConfigMap/a") && other.in_namespace(&t.ns).exists("ConfigMap/a"));
}

#[test]
fn only_installed_false_uninstalls_and_only_with_the_flag() {
    let t = Test::new();
    t.releases(json!([{"name": "a"}, {"name": "b"}, {"name": "c"}]));
    t.ours(&format!("sync {FILE}")).run().succeeds();
    t.releases(json!([{"name": "a"}, {"name": "b", "installed": false}]));
    t.ours(&format!("sync {FILE} --yes")).run().succeeds().says("--prune-sets");
    assert!(t.exists("ConfigMap/b"));
    let report = t.ours(&format!("sync {FILE} --prune-sets --yes -o json")).run().succeeds().json();
    assert_eq!(steps(&report), ["b: destroy ConfigMap/b"]);
    assert!(t.exists("ConfigMap/c") && !t.exists("ConfigMap/b"));
}

#[test]
fn a_setting_that_is_not_honoured_is_named_and_may_refuse_the_sync() {
    let t = Test::new();
    let hooks = json!([{"events": ["presync"], "command": "touch", "args": ["ran"]}]);
    t.releases(json!([{"name": "a", "historyMax": 3}, {"name": "b", "historyMax": 3, "hooks": hooks}]));
    let plan = t.ours(&format!("diff {FILE}")).run().succeeds().says("`hooks` is not honoured, for b");
    assert_eq!(plan.stderr.matches("`historyMax` is not honoured, for a, b").count(), 1, "{}", plan.stderr);
    t.ours(&format!("sync {FILE}")).run().fails().says("--skip hooks");
    assert!(!t.exists("ConfigMap/b"));
    t.ours(&format!("sync {FILE} --only set:a")).run().succeeds();
    t.ours(&format!("sync {FILE} --skip hooks")).run().succeeds();
    assert!(t.exists("ConfigMap/b") && !t.path("ran").exists());
}

#[test]
fn a_release_is_awaited_if_it_says_so_for_its_own_time() {
    let t = Test::new();
    t.chart("web", &[deployment("{{ .Release.Name }}", 1, json!({}))]);
    let slow = json!({"name": "c", "chart": "./web", "wait": true, "timeout": 1});
    t.releases(json!([{"name": "a", "chart": "./web"}, {"name": "b", "needs": ["a"]}, slow]));
    let output = t.ours(&format!("sync {FILE} -o json")).run().fails().says("c is not ready after 1s");
    let ends = Vec::from_iter(results(&output.json()).iter().map(|it| it.rsplit('/').next().unwrap().to_owned()));
    assert_eq!(ends, ["a done", "b done", "c failed"]);
}

#[test]
fn a_preview_runs_a_branchs_commands_only_when_trusted() {
    let t = Test::offline();
    t.releases(json!([{"name": "a", "values": [{"size": 1}]}, {"name": "b"}]));
    t.branch();
    let hooks = json!([{"events": ["prepare"], "command": "touch", "args": ["ran"]}]);
    t.releases(json!([{"name": "a", "values": [{"size": 2}], "hooks": hooks}, {"name": "b"}]));
    t.write("kubeplan.yaml", t.read("helmfile.yaml"));
    for line in ["diff -f helmfile.yaml --base main", "diff -f kubeplan.yaml --base main", "render -f kubeplan.yaml"] {
        t.ours(line).run().fails().says("runs its commands").says("--trust");
    }
    assert!(!t.path("ran").exists());
    let report = t.ours(&format!("diff {FILE} --base main --trust -o json")).run().succeeds().json();
    assert_eq!(steps(&report), ["a: update ConfigMap/a"]);
}

#[test]
fn a_helmfile_is_locked_like_a_stack() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    t.publish("web", "1.0.0", "old");
    let releases = json!([{"name": "a", "namespace": "a", "chart": "own/web", "version": "^1"}]);
    let repositories = json!([{"name": "own", "url": repository.server.url}]);
    t.write("helmfile.yaml", format!("repositories: {repositories}\nreleases: {releases}"));
    t.ours(&format!("lock {FILE}")).run().succeeds();
    t.publish("web", "1.1.0", "new");
    t.ours(&format!("render {FILE}")).run().succeeds().prints("text: old");
    t.ours(&format!("outdated {FILE} --exit-code")).run().exits(3).prints("1.1.0");
}

#[test]
fn what_helmfile_refuses_is_said_in_its_words() {
    let t = Test::offline();
    t.releases(json!([{"name": "a", "values": ["missing.yaml"]}]));
    t.ours(&format!("render {FILE}")).run().fails().says("missing.yaml");
    t.ours(&format!("render {FILE} -e prod")).run().fails().says("prod");
    t.run(&format!("render {FILE}")).fails().says("helmfile").says("PATH");
}

#[test]
fn of_two_variables_with_one_name_the_last_counts() {
    let t = Test::new();
    let env = json!([{"name": "A", "value": "1"}, {"name": "B", "value": "x"}, {"name": "A", "value": "2"}]);
    t.chart("web", &[deployment("web", 0, json!({"env": env}))]);
    t.releases(json!([{"name": "web", "chart": "./web"}]));
    t.ours(&format!("sync {FILE}")).run().succeeds().says("sets A twice");
    let env = t.get("Deployment/web")["spec"]["template"]["spec"]["containers"][0]["env"].take();
    assert_eq!(env, json!([{"name": "B", "value": "x"}, {"name": "A", "value": "2"}]));
    t.ours(&format!("diff {FILE} --exit-code")).run().succeeds();
}

#[test]
fn a_default_context_and_the_namespace_flag_mean_what_they_do_to_helmfile() {
    let t = Test::offline();
    t.chart("app", &[SHOWS_VALUES.into()]);
    let text = "
        helmDefaults: {kubeContext: near}
        releases:
          - {name: a, chart: ./app, namespace: own, values: [{seen: '{{ .Namespace }}'}]}
          - {name: b, chart: ./app, kubeContext: far}
        ";
    t.write("helmfile.yaml.gotmpl", text);
    let ours = objects(t.ours("render -f helmfile.yaml.gotmpl -n given"));
    assert_eq!(ours, objects(t.helmfile("template -q -n given")));
    t.ours("import -f helmfile.yaml.gotmpl -n given --to out").run().succeeds();
    assert_eq!(objects(t.kubeplan("render -f out")), ours);
}

#[test]
fn a_release_that_is_not_installed_and_that_helm_still_has_is_named() {
    let t = Test::new();
    t.releases(json!([{"name": "a"}, {"name": "b", "installed": false}, {"name": "c", "installed": false}]));
    t.helm("install b ./app -n $NS").succeeds();
    t.ours(&format!("diff {FILE}")).run().succeeds().says("/b has `installed: false`").omits("/c has");
    let is_for_b = |request: &Request| request.query("labelSelector").is_some_and(|it| it.ends_with("name=b"));
    let proxy = t.proxy(move |request| if is_for_b(request) { Fault::status(403) } else { Fault::None });
    let output = t.ours(&format!("diff {FILE}")).kubeconfig(&proxy.kubeconfig).run().succeeds();
    output.says("cannot see whether Helm still has the release");
}

#[test]
fn an_environment_is_the_same_however_it_is_named_and_a_dry_run_warns_of_uninstall_hooks() {
    let t = Test::new();
    let declare = |is_installed: bool| {
        let hooks = json!([{"events": ["preuninstall"], "command": "true"}]);
        t.releases(json!([{"name": "a", "installed": is_installed, "hooks": hooks}]));
        t.write("helmfile.yaml", format!("environments: {{prod: {{}}}}\n---\n{}", t.read("helmfile.yaml")));
    };
    declare(true);
    t.ours(&format!("sync {FILE} --skip hooks")).env("HELMFILE_ENVIRONMENT", "prod").run().succeeds();
    declare(false);
    let prune = format!("sync {FILE} -e prod --prune-sets --yes");
    t.ours(&format!("{prune} --dry-run")).run().succeeds().says("a sync will refuse").says("--skip hooks");
    t.ours(&format!("{prune} --skip hooks")).run().succeeds().omits("warning");
    assert!(!t.exists("ConfigMap/a"));
}
