use serde_json::{Value, json};

use super::fixture::{Case, check, delete, sync};
use super::objects::*;
use crate::model::PART_OF;
use crate::plan::{Inventory, StackMembership};

fn dropping(object: Value) -> Case {
    sync([config("a")]).members([config("a"), object])
}

#[test]
fn the_old_set_deletes_nothing_that_another_has_or_may_have() {
    let in_stack = Inventory::of_stack(Some(StackMembership::default()));
    let inside = || Some(vec![config("b").in_namespace("x")]);
    let refused = "refused: unmet-dependency";
    check([
        ("the other has it", dropping(config("b")).beside(Some(vec![config("b")])), ""),
        ("the other has not", dropping(config("b")).beside(Some(vec![config("c")])), "destroy b"),
        ("the other cannot be rendered", dropping(config("b")).beside(None), refused),
        ("the same, for what is released anyway", dropping(config("b").kept()).beside(None), "release b"),
        ("a Namespace with the other's object", dropping(namespace("x")).beside(inside()), "release x"),
        ("a CRD with the other's instance", dropping(crd("x")).beside(Some(vec![widget("w")])), "release x"),
        ("the set runs alone", dropping(config("b")).with_inventory(in_stack.clone()), refused),
        ("it is deleted alone", delete().members([config("b")]).with_inventory(in_stack), "destroy b"),
    ]);
}

#[test]
fn the_new_set_takes_over_only_what_the_old_one_has_let_go() {
    let theirs = || applied(config("b")).with(json!({"metadata": {"labels": {PART_OF: other_set().label()}}}));
    let wanting = || sync([config("b")]).others([theirs()]);
    let refused = "refused: foreign-object b";
    check([
        ("let go", wanting().beside(Some(vec![config("c")])), "update b"),
        ("still wanted", wanting().beside(Some(vec![config("b")])), refused),
        ("the other cannot be rendered", wanting().beside(None), refused),
        ("the other is in no Stack with it", wanting(), refused),
    ]);
}
