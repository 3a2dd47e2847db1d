use serde_json::{Value, json};

use super::fixture::{Case, Verb, check, delete, sync};
use super::objects::*;
use crate::model::{EffectType, Policy};

const FORBIDDEN: &str = r#"it is forbidden: User "u" cannot list resource "persistentvolumeclaims""#;

fn bound(name: &str) -> Value {
    pvc(name).with(json!({"spec": {"volumeName": "disk"}, "status": {"phase": "Bound"}}))
}

fn volume(policy: &str, phase: &str) -> Value {
    let claim = json!({"namespace": "home", "name": "data", "uid": "data"});
    let spec = json!({"persistentVolumeReclaimPolicy": policy, "claimRef": claim});
    cluster_object("v1", "PersistentVolume", "disk").with(json!({"spec": spec, "status": {"phase": phase}}))
}

fn expendable(object: Value) -> Value {
    object.annotated("kubeplan.dev/keep", "false")
}

fn pruning(objects: impl IntoIterator<Item = Value>) -> Case {
    sync([config("a")]).members([config("a")]).members(objects)
}

fn allowing(case: Case) -> Case {
    case.options(|options| options.allow = vec![EffectType::DataLoss])
}

fn cascading(case: Case) -> Case {
    case.options(|options| options.allow_cascade = true)
}

fn denying(case: Case) -> Case {
    case.options(|options| options.policy = Some(Policy { deny: vec![EffectType::DataLoss], ..Policy::default() }))
}

#[test]
fn a_pvc_needs_consent_if_it_has_been_bound() {
    let refused = "refused: denied-effect data";
    let pending = || bound("data").with(json!({"status": {"phase": "Pending"}}));
    let replaced = bound("data").annotated("kubeplan.dev/replace", "true");
    let owned = || pruning([config("owner")]).others([bound("data").owned_by(&[&config("owner")])]);
    let pod = object("v1", "Pod", "pod");
    let in_old = |object: Value| object.in_namespace("old");
    let unlistable = |owner: Value| {
        pruning([owner]).others([pvc("x")]).refusing(Verb::List, "persistentvolumeclaims", 403, FORBIDDEN)
    };
    check([
        ("bound", pruning([bound("data")]), refused),
        ("to a volume that is retained", pruning([bound("data")]).others([volume("Retain", "Bound")]), refused),
        ("never bound", denying(pruning([pvc("data")])), "destroy data"),
        ("waiting for a volume that does not exist", pruning([pending()]), "destroy data"),
        ("about to be bound", pruning([pending()]).others([volume("Delete", "Bound")]), refused),
        ("terminating already", pruning([bound("data").terminating()]), "destroy data"),
        ("--allow", allowing(pruning([bound("data")])), "destroy data"),
        ("keep: false", pruning([expendable(bound("data"))]), "destroy data"),
        ("the same, if the set denies it", denying(pruning([expendable(bound("data"))])), refused),
        ("delete", delete().members([bound("data")]), "destroy data"),
        ("the same, if the set denies it", denying(delete().members([bound("data")])), refused),
        ("replace", sync([replaced.clone().changed()]).members([replaced.clone()]).immutable("data"), "replace data"),
        ("replace is no consent to a destroy", pruning([replaced]), refused),
        ("--allow-cascade with no cascade", cascading(pruning([bound("data")])), refused),
        ("with its Namespace", pruning([namespace("old"), in_old(bound("data"))]), refused),
        (
            "the same, with --allow-cascade",
            cascading(pruning([namespace("old"), in_old(bound("data"))])),
            "destroy data | destroy old",
        ),
        ("with its owner", owned(), "refused: denied-effect owner"),
        (
            "a Pod's ephemeral volume",
            pruning([pod.clone()]).others([bound("pod-tmp").owned_by(&[&pod])]),
            "destroy pod",
        ),
        ("a custom resource may own unseen ones", unlistable(widget("w")), "refused: denied-effect w"),
        ("a ConfigMap is not taken to", unlistable(config("c")), "destroy c"),
    ]);
}

#[test]
fn a_volume_needs_consent_if_it_is_deleted_or_wiped() {
    let refused = "refused: denied-effect disk";
    let wanted = |policy| volume(policy, "").with(json!({"status": null}));
    let changing = |policy, phase| sync([wanted(policy)]).members([volume("Retain", phase)]);
    let other_claim = || pvc("data").with(json!({"metadata": {"uid": "another"}}));
    check([
        ("released, and pruned", pruning([volume("Retain", "Released")]), refused),
        ("available, and pruned", pruning([volume("Retain", "Available")]), "destroy disk"),
        ("released, to Delete", changing("Delete", "Released"), refused),
        ("released, to Recycle", changing("Recycle", "Released"), refused),
        ("bound, to Delete", changing("Delete", "Bound").others([bound("data")]), "update disk"),
        ("its claim is terminating", changing("Delete", "Bound").others([bound("data").terminating()]), refused),
        ("created with the UID of an earlier claim", sync([wanted("Delete")]).others([other_claim()]), refused),
        ("the same, retained", sync([wanted("Retain")]).others([other_claim()]), "create disk"),
    ]);
}

#[test]
fn a_stateful_set_needs_consent_to_start_on_empty_volumes() {
    let running = |name: &str, image: &str| {
        let pods = json!({"spec": {"containers": [{"name": "a", "image": image}]}});
        stateful_set(name).with(json!({"spec": {"selector": {"matchLabels": {"app": name}}, "template": pods}}))
    };
    let db = || running("db", "postgres:16");
    let with_spec = |spec: Value| db().with(json!({"spec": spec}));
    let becoming = |new: Value| sync([new]).members([db()]).others([bound("data-db-0")]);
    let replaced = |new| becoming(new).immutable("db").options(|options| options.allow_replace = true);
    let renamed = || running("new", "mirror.example.com/postgres:17");
    let cloned =
        json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": {"dataSource": {}}}]}});
    let empty_dir =
        json!({"volumeClaimTemplates": null, "template": {"spec": {"volumes": [{"name": "data", "emptyDir": {}}]}}});
    let two_claims = json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}}, {"metadata": {"name": "logs"}}]});
    let refused = "refused: denied-effect db";
    let refused_new = "refused: denied-effect new";
    let by_selector =
        || json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": {"selector": {}}}]}});
    let mounting = |workload: Value, claim: &str| {
        let pods = json!({"spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}});
        workload.with(json!({"spec": {"volumeClaimTemplates": null, "template": pods}}))
    };
    let only_creates = |case: Case| case.options(|options| options.no_prune = true);
    let swapped = "create new | destroy db";
    check([
        ("renamed", becoming(renamed()), refused_new),
        ("the old one is not pruned yet", only_creates(becoming(renamed())), refused_new),
        ("the old one is kept", sync([renamed()]).members([db().kept()]).others([bound("data-db-0")]), refused_new),
        ("the new PVC is there, and empty", becoming(renamed()).others([pvc("data-new-0")]), refused_new),
        (
            "both choose volumes alike",
            sync([renamed().with(by_selector())]).members([db().with(by_selector())]).others([bound("data-db-0")]),
            refused_new,
        ),
        (
            "its own PVC is renamed with it",
            sync([mounting(renamed(), "b"), pvc("b")]).members([mounting(db(), "a"), bound("a").kept()]),
            refused_new,
        ),
        ("it mounts its old PVC", becoming(mounting(renamed(), "data-db-0")), swapped),
        ("moved", becoming(db().in_namespace("other").with(json!({"metadata": {"uid": "moved"}}))), refused),
        (
            "its claim is renamed",
            replaced(with_spec(json!({"volumeClaimTemplates": [{"metadata": {"name": "b"}}]}))),
            refused,
        ),
        ("its claim becomes an emptyDir", replaced(with_spec(empty_dir)), refused),
        ("other ordinals", becoming(with_spec(json!({"ordinals": {"start": 5}}))), refused),
        (
            "its PVCs cannot be listed",
            becoming(renamed()).refusing(Verb::List, "persistentvolumeclaims", 403, FORBIDDEN),
            refused_new,
        ),
        ("--allow", allowing(becoming(renamed())), swapped),
        ("its PVC was never bound", sync([renamed()]).members([db()]).others([pvc("data-db-0")]), swapped),
        ("its PVC is expendable", sync([renamed()]).members([db()]).others([expendable(bound("data-db-0"))]), swapped),
        ("the new PVC is there", becoming(renamed()).others([bound("data-new-0")]), swapped),
        ("the new PVC is cloned", becoming(renamed().with(cloned)), swapped),
        ("another application", becoming(running("new", "redis")), swapped),
        ("it gains a claim", replaced(with_spec(two_claims)), "replace db"),
        ("scaled to zero", becoming(with_spec(json!({"replicas": 0}))), "update db"),
        ("removed", pruning([db()]).others([bound("data-db-0")]), "destroy db"),
    ]);
}

#[test]
fn keep_wins_over_every_consent() {
    let forced = |case| allowing(cascading(case));
    let marked = |key: &str, value: &str| pruning([bound("data").annotated(key, value)]);
    let replaced = crd("x").annotated("kubeplan.dev/replace", "true");
    let owned = bound("data").owned_by(&[&config("owner")]);
    check([
        (
            "another's object in a Namespace",
            forced(pruning([namespace("old")]).others([config("c").kept().in_namespace("old")])),
            "release old",
        ),
        ("another's instance of a CRD", forced(pruning([crd("x")]).others([widget("w").kept()])), "release x"),
        (
            "the same, if that is replaced",
            forced(sync([replaced.clone().changed()]).members([replaced]).immutable("x").others([widget("w").kept()])),
            "refused: cascade-delete x",
        ),
        (
            "the volume of a PVC that a controller deletes",
            forced(pruning([config("owner")]).others([owned, volume("Delete", "Bound").kept()])),
            "refused: garbage-collection disk",
        ),
        ("Flux's reconcile", forced(marked("kustomize.toolkit.fluxcd.io/reconcile", "disabled")), "release data"),
        ("Flux's ssa", forced(marked("kustomize.toolkit.fluxcd.io/ssa", "ignore")), "release data"),
        ("another of its values", forced(marked("kustomize.toolkit.fluxcd.io/ssa", "Merge")), "destroy data"),
    ]);
}

#[test]
fn a_member_is_released_if_another_manager_has_set_a_tools_mark() {
    let marked_by = |manager: &str, map: &str, key: &str, value: &str| {
        let mut object = applied(config("c")).with(json!({"metadata": {map: {key: value}}}));
        let fields = json!({"f:metadata": {format!("f:{map}"): {format!("f:{key}"): {}}}});
        let entry = json!({"manager": manager, "operation": "Update", "fieldsV1": fields});
        object["metadata"]["managedFields"].as_array_mut().unwrap().push(entry);
        delete().others([object])
    };
    let tracking = "argocd.argoproj.io/tracking-id";
    check([
        ("Helm", marked_by("helm", "annotations", "meta.helm.sh/release-name", "web"), "release c"),
        ("Flux", marked_by("kustomize-controller", "labels", "kustomize.toolkit.fluxcd.io/name", "a"), "release c"),
        ("kapp", marked_by("kapp", "labels", "kapp.k14s.io/app", "1"), "release c"),
        ("Argo CD", marked_by("argocd", "annotations", tracking, "a:/ConfigMap:home/c"), "release c"),
        (
            "Argo CD, by its label",
            marked_by("argocd-controller", "labels", "app.kubernetes.io/instance", "a"),
            "release c",
        ),
        (
            "a copy of another's tracking id",
            marked_by("copier", "annotations", tracking, "a:/Secret:home/b"),
            "destroy c",
        ),
        ("any other edit", marked_by("kubectl-label", "labels", "team", "a"), "destroy c"),
        (
            "a mark in our own template",
            delete().members([config("c").annotated("meta.helm.sh/release-name", "web")]),
            "destroy c",
        ),
    ]);
}
