//! Fields that were added by hand, and `--reclaim`.

use super::ignored_fields::{IGNORE, assert_costs_nothing, container};
use crate::sync::fixtures::*;

const WEB: &str = "Deployment.apps $NS/web";

fn with_env(names: &[&str]) -> [Value; 1] {
    let env = Value::from_iter(names.iter().map(|name| json!({"name": name, "value": "1"})));
    [deployment("web", 0, json!({"env": env}))]
}

#[test]
fn a_hotfix_is_a_warning_until_it_is_reclaimed() {
    let t = Test::new();
    t.settle(&with_env(&[]), "");
    t.kubectl("set env deployment/web DEBUG=1").succeeds();
    t.kubectl("rollout restart deployment/web").succeeds();
    t.kubectl("annotate deployment/web kubeplan.dev/keep=true helm.sh/resource-policy=keep").succeeds();
    t.patch("Deployment/web", json!({"spec": {"minReadySeconds": 9}}));
    let output = t.sync(&with_env(&[]), "--dry-run --exit-code -o json").succeeds().warning("manual-edit", WEB);
    let output = output.says("kubectl-set added").says(": spec.template.spec.containers[name=main].env[name=DEBUG]\n");
    assert_eq!(output.json()["warnings"].as_array().unwrap().len(), 1);
    assert_costs_nothing(&t);

    let before = t.get("Deployment/web");
    t.sync(&with_env(&[]), "--reclaim --dry-run --exit-code --save-plan plan.json")
        .exits(3)
        .prints("name: DEBUG")
        .omits("warning");
    assert_eq!(t.get("Deployment/web")["spec"], before["spec"]);
    t.settle(&with_env(&[]), "--reclaim --plan plan.json");
    let mut expected = before["spec"].clone();
    expected["template"]["spec"]["containers"][0].as_object_mut().unwrap().remove("env");
    assert_eq!(t.get("Deployment/web")["spec"], expected);
    assert_eq!(t.get("Deployment/web")["metadata"]["annotations"]["kubeplan.dev/keep"], "true");
    t.sync(&with_env(&[]), "--reclaim").succeeds().prints("No changes").omits("warning");

    t.settle(&with_env(&[]), "--reclaim=someone-else").prints("-  minReadySeconds: 9");
    assert!(t.get("Deployment/web")["spec"]["minReadySeconds"].is_null());
}

#[test]
fn reclaim_ends_the_co_ownership_of_an_edit_that_was_copied_into_the_template() {
    let t = Test::new();
    t.settle(&with_env(&["A"]), "");
    t.kubectl("set env deployment/web B=1").succeeds();
    t.sync(&with_env(&["A", "B"]), "").succeeds().omits("warning");
    let generation = t.get("Deployment/web")["metadata"]["generation"].take();
    t.settle(&with_env(&["A", "B"]), "--reclaim").prints("kubectl-set stops co-owning");
    assert_eq!(t.get("Deployment/web")["metadata"]["generation"], generation);
    t.sync(&with_env(&["A", "B"]), "--reclaim").succeeds().prints("No changes");
    t.settle(&with_env(&["A"]), "").omits("warning");
    assert_eq!(container(&t)["env"], json!([{"name": "A", "value": "1"}]));
}

#[test]
fn an_ignored_field_is_neither_warned_of_nor_reclaimed() {
    let t = Test::new();
    let objects = [crd(&["a", "b", "c"]), widget("w", json!({"a": "1"})).annotated(IGNORE, "spec.b")];
    t.settle(&objects, "");
    t.as_manager("kubectl-edit").patch("Widget/w", json!({"spec": {"b": "1", "c": "1"}}).with_finalizer());
    t.sync(&objects, "").succeeds().says("a sync leaves: spec.c\n");
    t.settle(&objects, "--reclaim");
    let live = t.get("Widget/w");
    assert_eq!(
        (&live["spec"], &live["metadata"]["finalizers"][0]),
        (&json!({"a": "1", "b": "1"}), &json!("example.com/hold"))
    );
}

#[test]
fn reclaim_runs_no_job_again_replaces_nothing_and_scales_nothing() {
    let t = Test::new();
    let unscaled = deployment("web", 0, json!({})).with(json!({"spec": {"replicas": null}}));
    let frozen = config("c", json!({})).annotated("kubeplan.dev/replace", "true");
    let objects = [job("migrate", json!({})).annotated("kubeplan.dev/run", "on-change"), unscaled, pvc("data"), frozen];
    t.with_kubelet(|| t.sync(&objects, "")).0.succeeds();
    let by_hand = t.as_manager("kubectl-patch");
    by_hand.patch("Job/migrate", json!({}).annotated("note", "hi"));
    by_hand.patch("Deployment/web", json!({"spec": {"replicas": 2}}));
    by_hand.patch("PersistentVolumeClaim/data", json!({"spec": {"volumeName": "pv"}}));
    by_hand.patch("ConfigMap/c", json!({"immutable": true}));
    let report = t
        .sync(&objects, "--reclaim --dry-run --exit-code -o json")
        .succeeds()
        .warning("manual-edit", "ConfigMap $NS/c")
        .json();
    assert_eq!(report["warnings"].as_array().unwrap().len(), 1);
}
