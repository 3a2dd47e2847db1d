use serde_json::{Value, json};

use super::fixture::{Case, check, sync};
use super::objects::*;
use crate::model::{KeptReason, Live};

fn secret(name: &str) -> Value {
    object("v1", "Secret", name)
}

fn with_policy(when: &str, replicas: u32) -> Value {
    stateful_set("db")
        .with(json!({"spec": {"replicas": replicas, "persistentVolumeClaimRetentionPolicy": {when: "Delete"}}}))
}

#[test]
fn a_rollback_takes_back_everything_but_data_definitions_and_jobs() {
    let back = |revision: Vec<Value>, now: Vec<Value>| {
        let created = now.iter().map(|it| Live::from_json(it).id.clone()).filter(|id| id.name != "adopted").collect();
        sync([vec![config("a")], revision].concat()).members([config("a")]).members(now).rolling_back(created)
    };
    let gained = |object| back(Vec::new(), vec![object]);
    let changed = |object: Value| back(vec![object.clone().changed()], vec![object]);
    let env = json!({"spec": {"template": {"spec": {"containers": [{"envFrom": [{"secretRef": {"name": "s"}}]}]}}}});
    let finished = job("j").with(json!({"status": {"conditions": [{"type": "Complete", "status": "True"}]}}));
    let scaled_up = back(vec![with_policy("whenScaled", 1)], vec![with_policy("whenScaled", 2)]);
    let keep = |value: &str| json!({"metadata": {"annotations": {"kubeplan.dev/keep": value}}});
    let reader = |name| deployment(name).with(env.clone());
    let retains = with_policy("whenDeleted", 1)
        .with(json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain"}}}));
    let class = object("storage.k8s.io/v1", "StorageClass", "fast").with(json!({"parameters": {"secretName": "s"}}));
    let of_class = pvc("data").with(json!({"spec": {"storageClassName": "fast"}}));
    let table: [(Case, &str, &[KeptReason]); 23] = [
        (gained(config("b")), "destroy b", &[]),
        (changed(deployment("web")), "update web", &[]),
        (back(vec![config("b")], Vec::new()), "create b", &[]),
        (gained(pvc("data")), "", &[KeptReason::HoldsData]),
        (gained(namespace("x")), "", &[KeptReason::HoldsData]),
        (changed(pvc("data").with(json!({"spec": {"a": 1}}))), "", &[KeptReason::VolumeSpec]),
        (changed(crd("x")), "", &[KeptReason::Crd]),
        (gained(with_policy("whenDeleted", 1)).others([pvc("data-db-0")]), "", &[KeptReason::WouldDeleteData]),
        (scaled_up, "", &[KeptReason::Replicas]),
        (
            back(Vec::new(), vec![stateful_set("db").with(env.clone()), secret("s")]),
            "destroy db",
            &[KeptReason::SecretOfVolume],
        ),
        (gained(secret("s").in_namespace("x")), "", &[KeptReason::SecretElsewhere]),
        (gained(job("j")), "", &[KeptReason::RunningJob]),
        (
            back(
                vec![secret("s")],
                vec![stateful_set("db").with(env.clone()), secret("s").with(json!({"data": {"k": ""}}))],
            ),
            "destroy db",
            &[KeptReason::SecretKeys],
        ),
        (gained(finished), "destroy j", &[]),
        (back(vec![job("j")], Vec::new()), "", &[KeptReason::Job]),
        (back(Vec::new(), vec![config("made"), config("adopted")]), "destroy made", &[KeptReason::NotCreatedSince]),
        (
            back(Vec::new(), vec![reader("adopted"), secret("s"), secret("other")]),
            "destroy other",
            &[KeptReason::NotCreatedSince, KeptReason::Referenced],
        ),
        (
            back(Vec::new(), vec![reader("web").with(keep("true")), secret("s")]),
            "release web",
            &[KeptReason::Referenced],
        ),
        (
            back(Vec::new(), vec![of_class, class, secret("s")]),
            "",
            &[KeptReason::HoldsData, KeptReason::Referenced, KeptReason::Referenced],
        ),
        (back(vec![config("b")], vec![config("b").with(keep("true"))]), "", &[KeptReason::Protection]),
        (back(vec![config("b").with(keep("false"))], vec![config("b")]), "", &[KeptReason::Protection]),
        (back(vec![config("b").with(keep("true"))], vec![config("b")]), "update b", &[]),
        (back(vec![with_policy("whenDeleted", 1)], vec![retains]), "", &[KeptReason::Protection]),
    ];
    for (row, (case, outline, reasons)) in table.into_iter().enumerate() {
        let kept = Vec::from_iter(case.plan().kept.into_iter().map(|(_, reason)| reason));
        assert_eq!((&*case.outline(), &*kept), (outline, reasons), "row {row}");
    }
}

#[test]
fn the_undo_of_a_run_takes_back_only_what_that_has_done() {
    let old = || deployment("web");
    let new = || old().with(json!({"spec": {"template": {"spec": {"hostname": "b"}}}}));
    let run = sync([new(), config("new"), pvc("data")]).members([old(), config("pruned")]);
    let frozen = run.undone(&["web", "new"], [new(), config("new"), config("pruned")]).immutable("web");
    let adopting = sync([config("a")]).others([config("a").with(json!({"metadata": {"labels": {"x": "y"}}}))]);
    let adopting = adopting.options(|options| options.adopt = vec!["any".parse().unwrap()]);
    check([
        ("nothing was begun", run.undone(&[], [old(), config("pruned")]), ""),
        ("a create", run.undone(&["new"], [old(), config("pruned"), config("new")]), "destroy new"),
        ("the create of a PVC", run.undone(&["data"], [old(), config("pruned"), pvc("data")]), ""),
        ("an update", run.undone(&["web"], [new(), config("pruned")]), "update web"),
        ("a destroy", run.undone(&["pruned"], [old()]), "create pruned"),
        ("another's create", run.undone(&[], [old(), config("pruned"), config("later")]), ""),
        ("an adoption", adopting.undone(&["a"], [config("a")]), ""),
        ("what cannot go back is left", frozen.clone(), "destroy new"),
    ]);
    assert_eq!(frozen.plan().unrestored.len(), 1);
}
