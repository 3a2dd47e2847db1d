//! `pod-rejected`.

use super::*;

const REJECTED: &str = "pod-rejected";

#[test]
fn a_dry_run_of_the_pod_finds_what_admission_will_refuse() {
    let t = Test::new();
    t.patch("Namespace/$NS", json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}}));
    t.create(object(
        "v1",
        "LimitRange",
        "l",
        json!({"spec": {"limits": [{"type": "Container", "max": {"cpu": "1"}}]}}),
    ));
    let web = |container: Value| deployment("web", 1, container);
    let privileged = web(json!({"securityContext": {"privileged": true}}));
    let prioritised = with_pod(web(json!({})), json!({"priorityClassName": "$NS"}));
    let with_account =
        |workload: &Value| [with_pod(workload.clone(), json!({"serviceAccountName": "app"})), account("app")];
    for (workload, said) in [
        (privileged.clone(), "violates PodSecurity"),
        (web(json!({"resources": {"limits": {"cpu": "2"}}})), "maximum cpu usage per Container is 1"),
        (prioritised.clone(), "no PriorityClass with name $NS"),
    ] {
        eventually(said, || {
            t.effects(&with_account(&workload), "", REJECTED)
                .concat()
                .starts_with(&format!("Deployment/web: its Pods would be rejected: {said}"))
        });
    }
    let class = object("scheduling.k8s.io/v1", "PriorityClass", "$NS", json!({"value": 1}));
    let mounts =
        json!({"template": pod_template("db", json!({"volumeMounts": [{"name": "data", "mountPath": "/d"}]}))});
    let db = stateful_set("db", 1, Value::Null).with(json!({"spec": mounts}));
    assert_eq!(t.effects(&[prioritised, class, db, job("once", json!({}))], "", REJECTED), NONE);

    t.sync(&[privileged], "").succeeds().prints("! pod-rejected: ");
    eventually("its Pod is refused", || t.get("Deployment/web")["status"].to_string().contains("violates PodSecurity"));
    assert!(t.list("Pod").is_empty());
}

#[test]
fn a_namespace_that_is_yet_to_come_cannot_judge_a_pod() {
    let t = Test::new();
    let objects = |level: &str| {
        let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}});
        [namespace("$NS-new").with(labels), deployment("web", 1, json!({})).in_namespace("$NS-new")]
    };
    assert_eq!(t.effects(&objects("privileged"), "", REJECTED), NONE);
    assert!(
        t.effects(&objects("restricted"), "", REJECTED)
            .concat()
            .contains("it is unknown whether its Pods would be accepted")
    );
}

#[test]
fn the_pod_is_tried_with_the_labels_that_its_controller_adds() {
    let t = Test::new();
    let db = |length| [stateful_set(&"d".repeat(length), 1, Value::Null)];
    assert_eq!(t.effects(&db(52), "", REJECTED), NONE);
    t.sync(&db(57), "").succeeds().prints("its Pods would be rejected").prints("must be no more than 63");
    eventually("its Pod is refused", || json!(t.list("Event.")).to_string().contains("must be no more than 63"));
}
