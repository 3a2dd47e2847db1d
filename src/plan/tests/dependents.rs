use serde_json::{Value, json};

use super::fixture::{Case, Verb, check, delete, sync};
use super::objects::*;
use crate::model::Code;

const FORBIDDEN: &str = r#"User "x" cannot list resource "things""#;

/// Each row is a name, a case, and the objects that controllers delete because of its plan.
#[track_caller]
fn check_losses<const N: usize>(table: [(&str, Case, &str); N]) {
    for (name, case, expected) in table {
        let plan = case.plan();
        let lost: Vec<_> = plan.also_deleted().map(|id| id.name.as_str()).collect();
        assert_eq!((lost.join(" "), plan.errors.len()), (expected.into(), 0), "{name}");
    }
}

fn db(policy: &str, replicas: u8) -> Value {
    let spec = json!({"replicas": replicas, "persistentVolumeClaimRetentionPolicy": {policy: "Delete"}});
    stateful_set("db").with(json!({"spec": spec}))
}

fn with_pvcs(case: Case) -> Case {
    case.others(["data-db-0", "data-db-1", "data-db-2", "data-db-02", "data-dbx-1"].map(pvc))
}

#[test]
fn a_retention_policy_deletes_the_pvcs_of_the_pods_that_go() {
    let change = |from: Value, to: Value| with_pvcs(sync([to]).members([from]));
    let scaled = |replicas| db("whenScaled", replicas);
    let shifted = scaled(3).with(json!({"spec": {"ordinals": {"start": 1}}}));
    check_losses([
        ("a scale-down", change(scaled(3), scaled(1)), "data-db-1 data-db-2"),
        ("to zero", change(scaled(2), scaled(0)), "data-db-0 data-db-1"),
        ("a scale-up", change(scaled(1), scaled(3)), ""),
        ("a new first ordinal", change(scaled(3), shifted), "data-db-0"),
        ("the policy comes with it", change(db("whenDeleted", 3), scaled(2)), "data-db-2"),
        ("the policy goes with it", change(scaled(3), db("whenDeleted", 2)), ""),
        ("a removal", with_pvcs(delete().members([db("whenDeleted", 2)])), "data-db-0 data-db-1"),
        ("a removal that retains", with_pvcs(delete().members([scaled(2)])), ""),
        (
            "another owner holds it",
            sync([scaled(0)]).members([scaled(1)]).others([pvc("data-db-0").owned_by(&[&config("backup")])]),
            "",
        ),
    ]);
}

#[test]
fn those_pvcs_are_guarded_like_our_own_deletes() {
    let scale_down = || sync([db("whenScaled", 1)]).members([db("whenScaled", 3)]);
    let at_most = |limit| with_pvcs(scale_down()).options(|options| options.max_deletes = Some(limit));
    let blind = || with_pvcs(scale_down()).refusing(Verb::List, "persistentvolumeclaims", 403, FORBIDDEN);
    check([
        ("within the limit", at_most(2), "update db"),
        ("over it", at_most(1), "refused: max-deletes"),
        ("a kept one", scale_down().others([pvc("data-db-2").kept()]), "refused: garbage-collection data-db-2"),
        ("a kept one that stays", scale_down().others([pvc("data-db-0").kept()]), "update db"),
        ("they cannot be listed", blind(), "refused: cascade-delete db"),
        ("the same, with --allow-cascade", blind().options(|options| options.allow_cascade = true), "update db"),
    ]);
}

#[test]
fn the_garbage_collector_takes_what_loses_all_its_owners() {
    let a = widget("a");
    let b = widget("b");
    let theirs = widget("theirs");
    let deleting = |objects: Vec<Value>| delete().members([a.clone(), b.clone()]).others(objects);
    let pod = object("v1", "Pod", "pod");
    let child = |owners: &[&Value]| config("child").owned_by(owners);
    check_losses([
        ("one owner", deleting(vec![child(&[&a])]), "child"),
        ("two that both go", deleting(vec![child(&[&a, &b])]), "child"),
        ("one that stays", deleting(vec![child(&[&a, &theirs]), theirs.clone()]), ""),
        ("a grandchild", deleting(vec![child(&[&a]), pvc("data").owned_by(&[&config("child")])]), "child data"),
        ("what is going already", deleting(vec![child(&[&a]).terminating()]), ""),
        ("a Pod", deleting(vec![object("v1", "Pod", "pod").owned_by(&[&a])]), ""),
        (
            "a co-owner that is going already",
            deleting(vec![child(&[&a, &theirs]), theirs.clone().terminating()]),
            "child",
        ),
        ("a co-owner that is gone", deleting(vec![child(&[&a, &theirs])]), "child"),
        ("what a Pod owns", deleting(vec![pod.clone().owned_by(&[&a]), child(&[&pod])]), "child"),
        (
            "what the instance of a CRD owns",
            delete()
                .members([crd("crd")])
                .others([theirs.clone(), child(&[&theirs])])
                .options(|it| it.allow_cascade = true),
            "theirs child",
        ),
        ("the token of a ServiceAccount", delete().members([account()]).others([token()]), "token"),
        ("a released owner", delete().members([a.clone().kept()]).others([child(&[&a])]), ""),
    ]);
}

#[test]
fn a_failed_search_for_dependents_refuses_and_a_forbidden_one_warns() {
    let searching = |status, message| {
        delete().members([widget("w")]).others([config("c")]).refusing(Verb::List, "configmaps", status, message)
    };
    check([
        ("it fails", searching(500, "no"), "refused: server-error"),
        ("with --allow-cascade", searching(500, "no").options(|options| options.allow_cascade = true), "destroy w"),
        ("it is forbidden", searching(403, FORBIDDEN), "destroy w"),
    ]);
    let warnings = searching(403, FORBIDDEN).plan().warnings;
    assert_eq!(Vec::from_iter(warnings.iter().map(|warning| warning.code)), [Code::Unchecked]);
}

fn account() -> Value {
    object("v1", "ServiceAccount", "robot")
}

fn token() -> Value {
    let secret = object("v1", "Secret", "token").with(json!({"type": "kubernetes.io/service-account-token"}));
    secret.annotated("kubernetes.io/service-account.name", "robot")
}

#[test]
fn what_is_to_stay_is_guarded_however_its_controller_would_come_to_delete_it() {
    let web = deployment("web");
    let cron = object("batch/v1", "CronJob", "cron");
    let replicas = object("apps/v1", "ReplicaSet", "replicas").owned_by(&[&web]);
    let service = object("v1", "Service", "x");
    let endpoints = object("v1", "Endpoints", "x").with(json!({"metadata": {"uid": "e"}}));
    let bound = |policy: &str| {
        let volume = cluster_object("v1", "PersistentVolume", "x")
            .with(json!({"spec": {"persistentVolumeReclaimPolicy": policy}}));
        delete().members([pvc("data").with(json!({"spec": {"volumeName": "x"}}))]).others([volume.kept()])
    };
    let refused = "refused: garbage-collection x";
    let token_refused = "refused: garbage-collection token";
    check([
        (
            "through a ReplicaSet",
            sync([config("x")]).members([web, config("x").owned_by(&[&replicas])]).others([replicas]),
            refused,
        ),
        ("a CronJob's Job", delete().members([cron.clone()]).others([job("x").owned_by(&[&cron]).kept()]), refused),
        ("a Service's Endpoints", sync([endpoints.clone()]).members([service, endpoints]), refused),
        ("a PVC's volume", bound("Delete"), refused),
        ("one that is retained", bound("Retain"), "destroy data"),
        ("a token", sync([token()]).members([account(), token()]), token_refused),
        ("a released token", delete().members([account(), token().kept()]), token_refused),
        ("a token of nobody", sync([token(), object("v1", "ServiceAccount", "other")]), token_refused),
    ]);
}
