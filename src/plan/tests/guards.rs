use serde_json::{Value, json};

use super::fixture::{Case, Verb, check, delete, sync};
use super::objects::*;
use crate::model::{Code, PART_OF, SetId};
use crate::plan::guards::stale_plan;
use crate::plan::{ClusterId, PlanFile, SavedPlan};

#[test]
fn foreign_object() {
    let of_helm = || sync([config("a")]).others([config("a").annotated("meta.helm.sh/release-name", "web")]);
    let adopting = |case: Case, owner: &str| case.options(|options| options.adopt = vec![owner.parse().unwrap()]);
    let labelled = |label: &str| config("a").with(json!({"metadata": {"labels": {PART_OF: label}}}));
    let account = || object("v1", "ServiceAccount", "default");
    check([
        ("another tool's", of_helm(), "refused: foreign-object a"),
        ("--adopt", adopting(of_helm(), "any"), "update a"),
        ("--adopt for its owner", adopting(of_helm(), "helm:web"), "update a"),
        ("--adopt for another release", adopting(of_helm(), "helm:db"), "refused: foreign-object a"),
        ("--adopt for another tool", adopting(of_helm(), "flux"), "refused: foreign-object a"),
        ("another set's", sync([config("a")]).others([labelled("other")]), "refused: foreign-object a"),
        ("ours, with its managedFields reset", sync([config("a")]).others([labelled(&set().label())]), "update a"),
        (
            "a controller's copy of our label",
            sync([config("a")]).others([labelled(&set().label()).owned_by(&[&deployment("web")])]),
            "refused: foreign-object a",
        ),
        (
            "what came with our Namespace",
            sync([namespace("home"), account()]).members([namespace("home")]).others([account()]),
            "await home, update default",
        ),
        ("what came with another", sync([account()]).others([account()]), "refused: foreign-object default"),
    ]);
}

#[test]
fn immutable_field() {
    let changed = |object: Value| sync([object.clone().changed()]).members([object]).immutable("x");
    let allowed = |object| changed(object).options(|options| options.allow_replace = true);
    let marked = |object: Value| changed(object.annotated("kubeplan.dev/replace", "true"));
    let deletes_pvcs =
        || stateful_set("x").with(json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}}));
    let argo = |object: Value, options| object.annotated("argocd.argoproj.io/sync-options", options);
    let refused = "refused: immutable-field x";
    check([
        ("no permission", changed(deployment("x")), refused),
        ("--allow-replace", allowed(deployment("x")), "replace x"),
        ("the annotation", marked(deployment("x")), "replace x"),
        ("a PVC, with the flag", allowed(pvc("x")), refused),
        ("a PVC, with the annotation", marked(pvc("x")), "replace x"),
        ("a CRD, with the flag", allowed(crd("x")), refused),
        ("Argo CD's update by PUT", changed(argo(deployment("x"), "Replace=true")), refused),
        ("Argo CD's Force alone", changed(argo(deployment("x"), "Force=true")), refused),
        ("Argo CD's delete and create", changed(argo(deployment("x"), "Force=true,Replace=true")), "replace x"),
        ("the same for a PVC", changed(argo(pvc("x"), "Force=true,Replace=true")), refused),
        ("Flux's for a CRD", changed(crd("x").annotated("kustomize.toolkit.fluxcd.io/force", "enabled")), refused),
        ("a StatefulSet that keeps its PVCs", allowed(stateful_set("x")), "replace x"),
        ("a StatefulSet that deletes them", allowed(deletes_pvcs()), refused),
        ("a kept object", marked(deployment("x").kept()), refused),
        ("a CRD with instances in the set", marked(crd("x")).members([widget("w")]), refused),
        ("a CRD with others' instances", marked(crd("x")).others([widget("w")]), "refused: cascade-delete x"),
    ]);
}

#[test]
fn cascade_delete() {
    let holding = |object: Value| delete().members([namespace("old")]).others([object.in_namespace("old")]);
    let web = deployment("web").in_namespace("old");
    let db = stateful_set("db").in_namespace("old");
    let replicas = object("apps/v1", "ReplicaSet", "web-1").in_namespace("old").owned_by(&[&web]);
    let pod = || object("v1", "Pod", "pod").owned_by(&[&replicas]);
    let unlistable = || holding(config("kube-root-ca.crt")).refusing(Verb::List, "configmaps", 403, "forbidden");
    let allow = |case: Case| case.options(|options| options.allow_cascade = true);
    let of_other_set = |object: Value| object.with(json!({"metadata": {"labels": {PART_OF: "other"}}}));
    let of_helm = |object: Value| object.annotated("meta.helm.sh/release-name", "web");
    let account = |name| object("v1", "ServiceAccount", name);
    let openshift = object("authorization.openshift.io/v1", "RoleBinding", "system:image-pullers").in_namespace("old");
    let refused = "refused: cascade-delete old";
    check([
        ("others' object", holding(config("theirs")), refused),
        ("--allow-cascade", allow(holding(config("theirs"))), "destroy old"),
        ("others' object that is going already", holding(config("theirs").terminating()), "destroy old"),
        ("what every namespace has", holding(config("kube-root-ca.crt")), "destroy old"),
        (
            "what a member made",
            holding(pod()).others([replicas.clone()]).members([web.clone()]),
            "destroy web | destroy old",
        ),
        ("what others' workload made", holding(pod()).others([replicas.clone(), web.clone()]), refused),
        ("our StatefulSet's PVC", holding(pvc("data-db-0")).members([db.clone()]), "destroy db | destroy old"),
        ("the same, kept", holding(pvc("data-db-0").kept()).members([db.clone()]), "destroy db | release old"),
        ("another PVC", holding(pvc("data-db-backup")).members([db.clone()]), refused),
        ("our name on another set's PVC", holding(of_other_set(pvc("data-db-0"))).members([db.clone()]), refused),
        ("our name on Helm's PVC", holding(of_helm(pvc("data-db-0"))).members([db.clone()]), refused),
        ("a default's name on Helm's object", holding(of_helm(config("kube-root-ca.crt"))), refused),
        ("OpenShift's account", holding(account("builder")).others([openshift.clone()]), "destroy old"),
        ("the same name elsewhere", holding(account("builder")), refused),
        ("a kind that cannot be listed", unlistable(), refused),
        ("the same, with --allow-cascade", allow(unlistable()), "destroy old"),
        ("others' instance of a CRD", delete().members([crd("old")]).others([widget("w")]), refused),
        ("our own instance", delete().members([crd("old"), widget("w")]), "destroy w | destroy old"),
    ]);
}

#[test]
fn pvc_in_use() {
    let volumes = json!({"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]});
    let mounting = |workload: Value| workload.with(json!({"spec": {"template": {"spec": volumes}}}));
    let pod = object("v1", "Pod", "pod").with(json!({"spec": volumes}));
    let running = || [pod.clone().with(json!({"spec": {"nodeName": "a"}}))];
    let pruned_under = |workload: Value| sync([workload.clone()]).members([workload, pvc("data")]);
    let web = || mounting(deployment("web"));
    let replaced = pvc("data").annotated("kubeplan.dev/replace", "true");
    check([
        ("a running Pod mounts it", pruned_under(web()).others(running()), "refused: pvc-in-use data"),
        (
            "it is replaced",
            sync([web(), replaced.clone().changed()]).members([web(), replaced]).immutable("data").others(running()),
            "refused: pvc-in-use data",
        ),
        ("the Pod has no node", pruned_under(web()).others([pod.clone()]), "destroy data"),
        (
            "the workload is scaled to 0",
            pruned_under(web().with(json!({"spec": {"replicas": 0}}))).others(running()),
            "destroy data",
        ),
        (
            "the workload lets go",
            sync([deployment("web")]).members([web(), pvc("data")]).others(running()),
            "update web | destroy data",
        ),
        ("a Job, which ends", pruned_under(mounting(job("j"))).others(running()), "destroy data"),
        (
            "the workload goes too",
            delete().members([web(), pvc("data")]).others(running()),
            "destroy web | destroy data",
        ),
    ]);
}

#[test]
fn garbage_collection() {
    let owner = deployment("owner");
    let other = deployment("other");
    let child = |owners: &[&Value]| config("child").owned_by(owners);
    let refused = "refused: garbage-collection child";
    check([
        ("its owner is pruned", sync([config("child")]).members([child(&[&owner]), owner.clone()]), refused),
        ("it is released", delete().members([child(&[&owner]).kept(), owner.clone()]), refused),
        (
            "its owner is replaced",
            sync([config("child"), owner.clone().changed()])
                .members([child(&[&owner]), owner.clone()])
                .immutable("owner")
                .options(|options| options.allow_replace = true),
            refused,
        ),
        (
            "another owner stays",
            sync([config("child")]).members([child(&[&owner, &other]), owner.clone()]).others([other.clone()]),
            "destroy owner",
        ),
        ("another owner is gone", sync([config("child")]).members([child(&[&owner, &other]), owner.clone()]), refused),
        ("others' kept object", delete().members([owner.clone()]).others([child(&[&owner]).kept()]), refused),
        (
            "others' kept object, further down",
            delete().members([owner.clone()]).others([other.clone().owned_by(&[&owner]), child(&[&other]).kept()]),
            refused,
        ),
        ("the template names an owner that exists", sync([child(&[&other])]).others([other.clone()]), "create child"),
        ("the template names an owner that does not", sync([child(&[&other]), owner.clone()]), refused),
        ("its owner is terminating", sync([child(&[&other])]).others([other.clone().terminating()]), refused),
        ("it goes too", delete().members([child(&[&owner]), owner.clone()]), "destroy owner | destroy child"),
    ]);
}

#[test]
fn max_deletes() {
    let at_most =
        |limit, case: Case| case.options(|options| (options.max_deletes, options.allow_replace) = (Some(limit), true));
    let two = || delete().members([config("a"), config("b")]);
    check([
        ("at the limit", at_most(2, two()), "destroy a, destroy b"),
        ("over it", at_most(1, two()), "refused: max-deletes"),
        (
            "a replace counts",
            at_most(0, sync([config("a").changed()]).members([config("a")]).immutable("a")),
            "refused: max-deletes",
        ),
        ("a release does not", at_most(0, delete().members([config("a").kept()])), "release a"),
    ]);
}

#[test]
fn empty_template() {
    check([
        ("a sync", sync([]).members([config("a")]), "refused: empty-template"),
        ("a delete", delete().members([config("a")]), "destroy a"),
    ]);
}

#[test]
fn stale_plan() {
    let cluster = |server: &str, uid: Option<&str>| ClusterId {
        context: "c".into(),
        server: server.into(),
        uid: uid.map(Into::into),
    };
    let value = |text: &str| config("a").with(json!({"data": {"a": text}}));
    let from = |live: &str, wanted: &str| sync([value(wanted)]).members([value(live)]);
    let here = cluster("s", Some("u"));
    let other_set = SetId { name: "other".into(), ..set() };
    let saved = SavedPlan::new(&from("1", "2").plan(), here.clone(), &set(), "salt".into());
    let saved = PlanFile::parse(&serde_json::to_vec(&saved).unwrap()).unwrap();
    for (name, cluster, set, case, is_stale) in [
        ("the same", here.clone(), set(), from("1", "2"), false),
        ("the cluster at a new address", cluster("moved", Some("u")), set(), from("1", "2"), false),
        ("another cluster at that address", cluster("s", Some("other")), set(), from("1", "2"), true),
        ("another address, with no UID to go by", cluster("moved", None), set(), from("1", "2"), true),
        ("another set", here.clone(), other_set, from("1", "2"), true),
        ("another new value", here.clone(), set(), from("1", "3"), true),
        ("another old value", here.clone(), set(), from("0", "2"), true),
        ("one more step", here.clone(), set(), from("1", "2").members([config("b")]), true),
        ("one step fewer", here.clone(), set(), from("2", "2"), true),
    ] {
        let refusal = stale_plan::check(&saved, &cluster, &set, &case.plan()).err();
        assert_eq!(refusal.map(|problem| problem.code), is_stale.then_some(Code::StalePlan), "{name}");
    }
}
