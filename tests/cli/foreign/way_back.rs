//! From helmfile to kubeplan, and back with `disown`.

use super::*;
use crate::support::programs::HELM_3;
use crate::sync::stacks::steps;

const PASSWORD: &str = r#"
{{- $old := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }} }
data: {password: {{ ($old.data).password | default (randAlphaNum 16 | b64enc) }} }"#;

/// What would differ if an object were recreated, a Pod restarted or a password changed.
fn identities(t: &Test) -> Vec<Value> {
    let objects = ["Deployment", "Service", "ConfigMap", "Secret"].into_iter().flat_map(|kind| t.list(kind));
    let is_released = |object: &Value| ["db", "web"].contains(&object["metadata"]["name"].as_str().unwrap());
    objects.filter(is_released).map(|it| json!([it["metadata"]["uid"], it["spec"], it["data"]])).collect()
}

fn write_releases(t: &Test, tag: &str) {
    let name = "{{ .Release.Name }}";
    let web = deployment(name, 0, json!({"image": "app:{{ .Values.tag }}"}));
    t.chart("shop", &[web, service(name), PASSWORD.into(), SHOWS_VALUES.into()]);
    let release = |name: &str| json!({"name": name, "chart": "./shop", "values": [{"tag": tag}]});
    t.releases(json!([release("db"), release("web").with(json!({"needs": ["db"]}))]));
}

#[test]
fn there_and_back_changes_no_object() {
    for helm in [&*HELM_3, &*CLIENTS] {
        let t = Test::new();
        let ours = |line: &str| t.ours(line).path_first(helm).run();
        let helmfile = |line: &str| t.helmfile(line).path_first(helm).run().succeeds();
        let helm = |line: &str| t.program(helm.join("helm").to_str().unwrap(), line).run().succeeds().stdout;
        write_releases(&t, "1");
        helmfile("sync");
        let installed = identities(&t);
        assert_eq!(installed.len(), 8);

        let proxy = t.proxy(|_| Fault::None);
        t.ours("diff -f helmfile.yaml --adopt=helm").kubeconfig(&proxy.kubeconfig).run().succeeds();
        assert!(proxy.writes().is_empty());
        ours("sync -f helmfile.yaml --adopt=helm").succeeds().says("--forget-helm");
        let report = ours("sync -f helmfile.yaml --forget-helm --yes -o json").succeeds().json();
        assert_eq!(steps(&report), ["db", "web"].map(|it| format!("{it}: destroy Secret/sh.helm.release.v1.{it}.v1")));
        assert_eq!(helm("list -q -n $NS").trim(), "");
        ours("diff -f helmfile.yaml --exit-code").succeeds();

        ours("import -f helmfile.yaml --to out --name $NS").succeeds().prints("Of 8 objects, 8 render");
        assert_eq!(steps(&ours("sync -f out -o json").succeeds().json()), [""; 0]);
        assert_eq!(identities(&t), installed);

        ours("disown -f out --to helm --dry-run").succeeds();
        assert_eq!(helm("list -q -n $NS").trim(), "");
        ours("disown -f out --to helm --yes").succeeds();
        assert!(!t.is_labelled("Deployment/web"));
        ours("list -n $NS").succeeds().omits("web");
        assert_eq!(helm("get values web -n $NS -o json").trim(), r#"{"tag":"1"}"#);
        let recorded = helm("get manifest web -n $NS");
        helmfile("sync");
        assert_eq!(helm("get manifest web -n $NS").trim(), recorded.trim());
        assert_eq!(identities(&t), installed);

        write_releases(&t, "2");
        helmfile("sync");
        assert_eq!(t.get("Deployment/web")["spec"]["template"]["spec"]["containers"][0]["image"], "app:2");
        helmfile("destroy");
        assert_eq!(identities(&t), [Value::Null; 0]);
    }
}

#[test]
fn a_set_is_forgotten_and_its_objects_stay() {
    let t = Test::new();
    t.sync(&[note("a"), pvc("data")], "").succeeds();
    let before = t.uid("ConfigMap/a");
    t.run("disown --name shop --dry-run").succeeds().prints("ConfigMap");
    assert!(t.is_labelled("ConfigMap/a"));
    t.run("disown --name shop --to helm --yes").fails().says("-f");
    t.run("disown --name shop --yes").succeeds().omits("tearing down");
    assert_eq!(t.uid("ConfigMap/a"), before);
    assert!(!t.is_labelled("ConfigMap/a") && t.is_alive("PersistentVolumeClaim/data"));
    t.run("list").succeeds().omits("shop");
}

#[test]
fn the_records_of_another_release_of_that_name_stay() {
    let t = Test::new();
    t.chart("other", &[note("other")]);
    t.helm("install a ./other -n $NS").succeeds();
    t.releases(json!([{"name": "a"}]));
    t.ours("sync -f helmfile.yaml --forget-helm --yes").run().succeeds().says("names no object of this set");
    t.ours("delete -f helmfile.yaml --yes").run().succeeds().says("Helm still manages ConfigMap");
    t.helm("status a -n $NS").succeeds();
}

#[test]
fn helm_gets_no_record_of_what_is_not_running() {
    let t = Test::new();
    let disown = || t.ours("disown -f helmfile.yaml --to helm --yes").run();
    t.releases(json!([{"name": "a", "values": [{"size": 1}]}]));
    disown().succeeds().says("does not exist");
    t.ours("sync -f helmfile.yaml").run().succeeds();
    t.releases(json!([{"name": "a", "values": [{"size": 2}]}]));
    disown().fails().says("sync first");
    let is_history = |request: &Request| request.query("labelSelector").is_some_and(|it| it.contains("history-of"));
    let proxy = t.proxy(move |request| if is_history(request) { Fault::status(403) } else { Fault::None });
    t.ours("disown -f helmfile.yaml --to helm --yes").kubeconfig(&proxy.kubeconfig).run().fails().says("revisions");
    assert!(t.is_labelled("ConfigMap/a"));
}

/// Adopts the release `a`, and then gives its PVC to `b`.
fn move_pvc_from_adopted_release(t: &Test) {
    t.chart("db", &[pvc("data"), SHOWS_VALUES.into()]);
    t.releases(json!([{"name": "a", "chart": "./db"}]));
    t.helm("install a ./db -n $NS").succeeds();
    t.ours("sync -f helmfile.yaml --adopt=helm").run().succeeds();
    t.releases(json!([{"name": "a", "chart": "./db", "installed": false}, {"name": "b", "chart": "./db"}]));
}

#[test]
fn helms_records_go_with_their_set() {
    let t = Test::new();
    move_pvc_from_adopted_release(&t);
    let output = t.ours("sync -f helmfile.yaml --prune-sets --yes -o json").run().succeeds().omits("Helm still");
    assert!(steps(&output.json()).contains(&"a: destroy Secret/sh.helm.release.v1.a.v1".into()));
    t.helm("status a -n $NS").fails();
    assert!(t.is_alive("PersistentVolumeClaim/data"));
}

#[test]
fn helms_records_do_not_keep_an_adopted_set_from_deleting_its_namespace() {
    let t = Test::new();
    t.chart("app", &[SHOWS_VALUES.into()]);
    t.helm("install shop ./app -n $NS-own --create-namespace").succeeds();
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: '${{ set.namespace }}'}}";
    let header = "{apiVersion: kubeplan.dev/v1, kind: Template, metadata: {name: shop}, spec: {include: [{helm: {chart: app}}]}}";
    t.write("kubeplan.yaml", format!("{header}\n---\n{namespace}"));
    t.run("sync -n $NS-own --adopt").succeeds();
    t.run("delete -n $NS-own").succeeds();
    assert!(!t.exists("Namespace/$NS-own"));
}

#[test]
fn helm_gets_no_object_that_the_record_of_another_release_lists() {
    let t = Test::new();
    move_pvc_from_adopted_release(&t);
    t.ours("sync -f helmfile.yaml").run().succeeds();
    let disown = || t.ours("disown -f helmfile.yaml --to helm --yes").run();
    t.follow_hint(&disown().fails().says("/a lists PersistentVolumeClaim"));
    disown().succeeds();
    t.helmfile("sync").run().succeeds();
    assert!(t.is_alive("PersistentVolumeClaim/data"));
}
