use serde_json::json;

use super::fixture::{Case, Verb, check, sync};
use super::objects::*;
use crate::model::{AdoptFrom, Checked};

fn changed() -> Case {
    sync([deployment("web").changed()]).members([deployment("web")]).options(|options| options.allow_replace = true)
}

#[test]
fn only_an_immutable_field_of_an_otherwise_valid_object_leads_to_a_replace() {
    let immutable = || changed().immutable("web");
    let denial = r#"admission webhook "x" denied the request: this label is immutable"#;
    check([
        ("a mutable field", changed(), "update web"),
        ("an immutable field", immutable(), "replace web"),
        ("an invalid value", changed().refusing(Verb::Update, "web", 422, "must be positive"), "refused: rejected web"),
        (
            "a denial in the same words",
            changed().refusing(Verb::Update, "web", 422, denial),
            "refused: admission-denied web",
        ),
        (
            "an invalid new object",
            immutable().refusing(Verb::Create, "web", 422, "must be positive"),
            "refused: rejected web",
        ),
        ("the old one is going already", sync([config("a")]).members([config("a").terminating()]), "create a"),
    ]);
}

#[test]
fn the_old_object_may_hold_the_quota_that_the_new_one_needs() {
    let quota = |used: u8| {
        let message = format!(
            "exceeded quota: q, requested: count/deployments=1, used: count/deployments={used}, limited: count/deployments=1"
        );
        changed().immutable("web").refusing(Verb::Create, "web", 403, &message)
    };
    check([("just its share", quota(1), "replace web"), ("more", quota(2), "refused: quota-exceeded web")]);
    assert!(quota(1).plan().steps().all(|step| step.change.checked == Checked::Server));
}

#[test]
fn an_object_that_vanishes_while_it_is_being_adopted_ends_the_plan() {
    let adopting = sync([config("a")]).others([config("a")]).options(|options| options.adopt = vec![AdoptFrom::Anyone]);
    check([
        ("it stays", adopting.clone(), "update a"),
        ("it goes", adopting.vanishing("a"), "refused: object-changed a"),
    ]);
}

#[test]
fn the_marks_of_flux_count_as_annotations_and_as_labels() {
    let marked = |map: &str, key: &str, value: &str| {
        let object =
            config("a").with(json!({"metadata": {map: {format!("kustomize.toolkit.fluxcd.io/{key}"): value}}}));
        sync([object.clone().changed()]).members([object]).immutable("a")
    };
    for map in ["annotations", "labels"] {
        check([
            ("IfNotPresent", marked(map, "ssa", "IfNotPresent"), ""),
            ("Merge", marked(map, "ssa", "Merge"), "refused: immutable-field a"),
            ("force", marked(map, "force", "Enabled"), "replace a"),
        ]);
    }
}
