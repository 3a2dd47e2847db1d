use serde_json::{Value, json};

use super::fixture::{Verb, check, delete, sync};
use super::objects::*;

const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

fn one_of_each_rank() -> [Value; 7] {
    let binding = object("rbac.authorization.k8s.io/v1", "RoleBinding", "binding");
    [widget("w"), webhook("hook"), deployment("web"), binding, config("a"), crd("crd"), namespace("new")]
}

#[test]
fn writes_follow_kinds_waves_and_dependencies() {
    let after =
        |name: &str, other: &str| config(name).annotated(DEPENDS_ON, &format!("/namespaces/home/ConfigMap/{other}"));
    let reader = job("j").with(json!({"spec": {"template": {"spec": {"volumes": [{"configMap": {"name": "a"}}]}}}}));
    check([
        (
            "kinds",
            sync(one_of_each_rank()),
            "create crd, create new | await crd, await new, create a | create binding | create web | create hook | create w",
        ),
        ("creates first", sync([config("a").changed(), config("b")]).members([config("a")]), "create b, update a"),
        ("waves beat kinds", sync([config("a"), job("j").wave(-1)]), "create j | await j, create a"),
        (
            "an unchanged wave is awaited",
            sync([config("a").wave(1), job("j")]).members([job("j")]),
            "await j, create a",
        ),
        ("a dependency", sync([after("a", "b"), config("b"), config("c")]), "create b, create c | await b, create a"),
        (
            "a sync-wave that is no number",
            sync([config("a").annotated("argocd.argoproj.io/sync-wave", "")]),
            "create a",
        ),
        ("a cycle", sync([after("a", "b"), after("b", "a")]), "refused: dependency-cycle a"),
        ("a dependency that is not there", sync([after("a", "b")]), "refused: unmet-dependency a"),
        ("a Pod needs a later wave", sync([reader.wave(-1), config("a")]), "refused: unmet-dependency j"),
    ]);
}

#[test]
fn destroys_come_last_and_in_reverse() {
    let held = || config("held").with(json!({"metadata": {"finalizers": ["example.com/clean-up"]}}));
    let dependent = config("b").annotated(DEPENDS_ON, "apps/namespaces/home/Deployment/web");
    check([
        (
            "kinds",
            delete().members(one_of_each_rank()).members([namespace("home")]),
            "destroy w | destroy hook | destroy web | destroy a | destroy binding | destroy crd | destroy new | destroy home",
        ),
        ("after every write", sync([deployment("web")]).members([widget("w")]), "create web | destroy w"),
        ("waves", delete().members([config("a").wave(1), deployment("web")]), "destroy a | destroy web"),
        ("a dependency", delete().members([dependent, deployment("web")]), "destroy b | destroy web"),
        (
            "a finalizer needs its controller",
            delete().members([held(), deployment("web")]),
            "destroy held | destroy web",
        ),
        ("whatever the waves say", delete().members([held(), deployment("web").wave(1)]), "destroy held | destroy web"),
    ]);
}

#[test]
fn a_write_comes_after_the_step_that_it_cannot_do_without() {
    let quota = "exceeded quota: q, requested: configmaps=1, used: configmaps=1, limited: configmaps=1";
    let over_quota = || sync([config("a")]).refusing(Verb::Create, "a", 403, quota);
    let denial = r#"admission webhook "check.example.com" denied the request"#;
    let denied =
        |template: Vec<Value>| sync(template).members([webhook("hook")]).refusing(Verb::Create, "a", 400, denial);
    let class = cluster_object("scheduling.k8s.io/v1", "PriorityClass", "high");
    let no_class = |template: Vec<Value>| {
        sync(template).refusing(Verb::Create, "a", 403, "no PriorityClass with name high was found")
    };
    let wants_port = |more: Option<Value>| sync([node_port("new", 30_000)].into_iter().chain(more));
    let holder = || [node_port("old", 30_000)];
    check([
        ("a pruned member frees the quota", over_quota().members([config("b")]), "destroy b | create a"),
        ("a kept one does not", over_quota().members([config("b").kept()]), "refused: quota-exceeded a"),
        ("the webhook that denies it is pruned", denied(vec![config("a")]), "destroy hook | create a"),
        ("it is changed", denied(vec![config("a"), webhook("hook").changed()]), "update hook | create a"),
        ("it stays", denied(vec![config("a"), webhook("hook")]), "refused: admission-denied a"),
        ("what it needs is created", no_class(vec![config("a"), class]), "create high | create a"),
        ("what it needs is not", no_class(vec![config("a")]), "refused: rejected a"),
        ("the holder of its port is pruned", wants_port(None).members(holder()), "destroy old | create new"),
        ("the holder moves", wants_port(Some(node_port("old", 30_001))).members(holder()), "update old | create new"),
        ("the holder is not ours", wants_port(None).others(holder()), "refused: address-conflict new"),
    ]);
}
