use serde_json::json;

use super::fixture::{Verb, check, delete, sync};
use super::objects::*;
use crate::model::{Checked, Code, PART_OF};
use crate::plan::Inventory;

#[test]
fn only_members_that_the_template_lacks_are_pruned() {
    let stays = || sync([config("a")]).members([config("a")]);
    let labelled = config("copy").with(json!({"metadata": {"labels": {PART_OF: set().label()}}}));
    let autoscaler = |version: &str| object(&format!("autoscaling/{version}"), "HorizontalPodAutoscaler", "web");
    check([
        ("nothing left the template", stays(), ""),
        ("a member left", stays().members([config("b")]), "destroy b"),
        ("an object of others", stays().others([config("b")]), ""),
        ("our label on what we did not apply", stays().others([labelled.clone()]), ""),
        ("a new API version", sync([autoscaler("v2")]).members([autoscaler("v1")]), "update web"),
        ("a new name", sync([config("b")]).members([config("a")]), "create b | destroy a"),
        ("the whole set", delete().members([config("a"), config("b")]).others([config("c")]), "destroy a, destroy b"),
    ]);
    let warnings = stays().others([labelled]).plan().warnings;
    assert_eq!(Vec::from_iter(warnings.iter().map(|warning| warning.code)), [Code::NotAMember]);
}

#[test]
fn what_must_stay_is_released() {
    let inside = || config("inside").in_namespace("old");
    let released = applied(inside().kept()).with(json!({"metadata": {"labels": null}}));
    check([
        ("our keep mark", delete().members([config("a").kept()]), "release a"),
        ("Helm's", delete().members([config("a").annotated("helm.sh/resource-policy", "keep")]), "release a"),
        (
            "a keep mark that is off",
            delete().members([config("a").annotated("kubeplan.dev/keep", "false")]),
            "destroy a",
        ),
        ("an unclear value", delete().members([config("a").annotated("kubeplan.dev/keep", "yes")]), "release a"),
        ("no value", delete().members([config("a").annotated("kubeplan.dev/keep", "")]), "release a"),
        ("a misspelt key", delete().members([config("a").annotated("kubeplan.dev/Keep", "true")]), "release a"),
        ("kept, but going already", delete().members([config("a").kept().terminating()]), "destroy a"),
        ("it holds an object of the template", sync([inside()]).members([namespace("old"), inside()]), "release old"),
        (
            "it holds a kept member",
            delete().members([namespace("old"), inside().kept()]),
            "release inside | release old",
        ),
        ("it holds what was released earlier", delete().members([namespace("old")]).others([released]), "release old"),
        ("it defines an object of the template", sync([widget("w")]).members([crd("crd"), widget("w")]), "release crd"),
        (
            "it holds the inventory",
            sync([namespace("new")]).members([namespace("home"), namespace("new")]),
            "release home",
        ),
        ("the inventory goes too", delete().members([namespace("home")]), "destroy home"),
        ("Kubernetes protects it", delete().members([namespace("kube-system")]), "release kube-system"),
    ]);
}

#[test]
fn a_refused_dry_run_of_a_delete_stops_the_plan_unless_the_plan_may_change_that() {
    let refusing = |status, message| delete().members([config("a")]).refusing(Verb::Delete, "a", status, message);
    let forbidden = || refusing(403, r#"User "x" cannot delete resource "configmaps""#);
    let dead = || refusing(500, r#"failed calling webhook "check.example.com": connection refused"#);
    check([
        ("no permission", forbidden(), "refused: forbidden a"),
        ("no permission, in a dry run", forbidden().options(|options| options.dry_run = true), "destroy a"),
        ("admission says no", refusing(400, r#"admission webhook "x" denied the request"#), "destroy a"),
        ("a dead webhook of others", dead(), "refused: webhook-unavailable a"),
        (
            "a dead webhook that goes too",
            dead().members([webhook("hook"), widget("w")]),
            "destroy hook | destroy w | destroy a",
        ),
    ]);
}

#[test]
fn of_many_deletes_a_real_run_dry_runs_one_for_each_kind_and_namespace() {
    for (count, dry_run, checked) in [(98, false, 100), (99, false, 3), (99, true, 101)] {
        let case = delete().members((0..count).map(|n| config(&format!("c{n}"))));
        let case = case.members([config("far").in_namespace("other"), deployment("web")]);
        let plan = case.options(|options| options.dry_run = dry_run).plan();
        assert_eq!(plan.steps().filter(|step| step.change.checked == Checked::Server).count(), checked, "{count}");
    }
}

#[test]
fn the_inventory_covers_a_pruned_member_until_it_is_gone() {
    let plan = sync([deployment("web")]).members([config("old").in_namespace("other")]).plan();
    let covered =
        |inventory: &Inventory| plan.steps().map(|step| inventory.covers(&set(), &step.target.id)).collect::<Vec<_>>();
    assert_eq!(covered(&plan.inventory_during), [true, true]);
    assert_eq!(covered(&plan.inventory_after), [true, false]);
}
