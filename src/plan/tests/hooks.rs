use serde_json::{Value, json};

use super::fixture::{Case, Verb, check, delete, sync};
use super::objects::*;
use crate::model::{AdoptFrom, Code};
use crate::plan::{Inventory, JobRecord, Plan};

fn of(chart: &str, object: Value) -> Value {
    object.with(json!({"metadata": {"labels": {"chart": chart, "release": chart}}}))
}

fn app() -> Value {
    of("a", deployment("app"))
}

fn hook(object: Value, events: &str) -> Value {
    of("a", object).annotated("helm.sh/hook", events)
}

fn weighted(object: Value, weight: i32) -> Value {
    hook(object, "pre-install").annotated("helm.sh/hook-weight", &weight.to_string())
}

fn fleeting(object: Value) -> Value {
    object.annotated("helm.sh/hook-delete-policy", "hook-succeeded")
}

/// A sync of `template` after one of `earlier` has succeeded, and has left `left`.
fn after(earlier: &[Value], left: &[Value], template: &[Value]) -> Case {
    let inventory = sync(earlier.to_vec()).plan().inventory_after;
    sync(template.to_vec()).members(left.to_vec()).with_inventory(inventory)
}

/// The inventory of a run that failed after this many phases.
fn stopped_after(plan: &Plan, phases: usize) -> Inventory {
    let mut inventory = plan.inventory_during.clone();
    for (key, record) in plan.phases.iter().chain(&plan.teardown).take(phases).flat_map(|phase| &phase.records) {
        inventory.record_release(key, record.clone());
    }
    inventory
}

#[test]
fn hooks_run_one_at_a_time_by_weight_then_name_then_kind() {
    let account = object("v1", "ServiceAccount", "b");
    let post = || hook(job("j"), "post-install");
    check([
        (
            "the order",
            sync([weighted(job("b"), 0), weighted(job("a"), 0), weighted(account, 0), weighted(job("z"), -1), app()]),
            "pre-install z | pre-install a | pre-install b | pre-install b | create app",
        ),
        (
            "both before and after",
            sync([hook(job("j"), "Post-Install,pre-install"), app()]),
            "pre-install j | create app | post-install j",
        ),
        (
            "the same, with nothing to run",
            sync([hook(config("c"), "pre-install,post-install"), app()]),
            "pre-install c | create app",
        ),
        ("a post hook awaits nothing", sync([post(), app()]), "create app | post-install j"),
        (
            "with --wait",
            sync([post(), app(), config("x")]).options(|it| it.wait = true),
            "create x | create app | await app, post-install j",
        ),
        ("--no-hooks", sync([post(), app()]).options(|it| it.no_hooks = true), "create app"),
        (
            "Argo CD's wave",
            sync([post(), app().annotated("argocd.argoproj.io/sync-wave", "3")]),
            "create app | post-install j",
        ),
        ("our wave", sync([weighted(job("j"), 0), app().wave(-1)]), "create app | await app, pre-install j"),
    ]);
}

#[test]
fn a_delete_policy_takes_effect_after_the_last_hook_of_the_event() {
    let check_only = |object| sync([fleeting(weighted(object, 0)), weighted(job("j"), 1), app()]);
    check([
        ("an object", check_only(config("c")), "pre-install c | pre-install j, clean c | create app"),
        ("a PVC", check_only(pvc("c")), "pre-install c | pre-install j | create app"),
        ("a kept object", check_only(config("c").kept()), "pre-install c | pre-install j | create app"),
        ("a CRD", check_only(crd("c")), "create c | await c, pre-install j | create app"),
        (
            "one with the name of an ordinary object",
            sync([fleeting(weighted(config("c"), 0)), of("a", config("c"))]),
            "pre-install c | create c",
        ),
    ]);
}

#[test]
fn upgrade_hooks_run_when_their_own_release_changes() {
    let setup = hook(job("setup"), "pre-install");
    let migrate = hook(job("migrate"), "pre-upgrade");
    let first = [setup.clone(), migrate.clone(), app(), of("a", config("more")), config("plain")];
    let next = |edit: &dyn Fn(&mut Vec<Value>)| {
        let mut template = first.to_vec();
        edit(&mut template);
        after(&first, &first[2..], &template)
    };
    let new_hook = || next(&|it| it[1] = migrate.clone().changed());
    check([
        ("nothing", next(&|_| {}), ""),
        ("an object", next(&|it| it[2] = app().changed()), "pre-upgrade migrate | update app"),
        ("a prune", next(&|it| drop(it.remove(3))), "pre-upgrade migrate | destroy more"),
        ("something else in the set", next(&|it| it[4] = config("plain").changed()), "update plain"),
        ("the values, to no effect", next(&|_| {}).with_inputs("new"), ""),
        ("the hook, by its values", new_hook().with_inputs("new"), "pre-upgrade migrate"),
        ("the hook, only because it is installed now", new_hook(), ""),
        ("a new release is an install", next(&|it| it.push(of("b", hook(job("b"), "pre-install")))), "pre-install b"),
    ]);
    assert_eq!(next(&|_| {}).plan().unchanged, 3);
}

#[test]
fn a_failed_install_is_tried_again_as_an_install_from_where_it_can_be() {
    let template =
        [hook(job("pre"), "pre-install"), hook(job("post"), "post-install"), hook(job("up"), "pre-upgrade"), app()];
    let plan = sync(template.clone()).plan();
    let retry = |phases, left: &[Value]| {
        sync(template.clone()).members(left.to_vec()).with_inventory(stopped_after(&plan, phases))
    };
    check([
        ("in its pre hook", retry(0, &template[..1]), "pre-install pre | create app | post-install post"),
        ("in its objects", retry(1, &[]), "pre-install pre | create app | post-install post"),
        ("in its post hook", retry(2, &[app()]), "post-install post"),
        ("the same, with new values", retry(2, &[app()]).with_inputs("new"), "pre-install pre | post-install post"),
        ("elsewhere in the set", retry(3, &[app()]), ""),
    ]);
}

#[test]
fn what_a_hook_left_stays_as_long_as_its_release() {
    let key = hook(config("key"), "pre-install");
    let other = config("other");
    let first = [key.clone(), app(), other.clone()];
    check([
        ("the chart no longer renders it", after(&first, &first, &[app(), other.clone()]), ""),
        ("the release leaves", after(&first, &first, &[other]), "destroy app | destroy key"),
        ("there are no records", sync([app()]).members([key, app()]), ""),
    ]);
}

#[test]
fn a_hook_and_an_object_may_share_a_name() {
    let first = [hook(config("c"), "pre-upgrade,post-upgrade").changed(), of("a", config("c")), app()];
    let template = [first[0].clone(), first[1].clone(), app().changed()];
    check([("the object is put back", after(&first, &first[1..], &template), "pre-upgrade c | update c | update app")]);
}

#[test]
fn adopting_takes_over_what_hooks_left_and_runs_none() {
    let of_helm = |object: Value| object.annotated("meta.helm.sh/release-name", "a");
    let migrate = hook(job("migrate"), "pre-install,pre-upgrade");
    let adopting = |wanted| {
        let case = sync([migrate.clone(), wanted]).others([of_helm(app()), migrate.clone()]);
        case.options(|options| options.adopt = vec![AdoptFrom::Anyone])
    };
    check([
        ("unchanged", adopting(app()), "update app, update migrate"),
        ("changed", adopting(app().changed()), "pre-upgrade migrate | update app"),
    ]);
}

#[test]
fn a_set_with_no_records_of_releases_owes_only_what_did_not_succeed() {
    let pre = hook(job("pre"), "pre-install,pre-upgrade");
    let post = hook(job("post"), "post-install");
    let old = || sync([pre.clone(), post.clone(), app()]).members([pre.clone(), app()]);
    check([
        ("all succeeded", old(), ""),
        ("a post hook did not", old().job_record(&post, JobRecord::Due(None)), "post-install post"),
        ("a hook changed", old().job_record(&pre, JobRecord::Ran("other".into())), "pre-upgrade pre"),
    ]);
    let (observed, plan) = old().planned();
    assert_eq!(
        observed.inventory.as_ref(),
        Some(&plan.inventory_after),
        "a sync that changes nothing need not store the records"
    );
    assert!(observed.release_records().map(|(_, record)| record.installed).eq([true]));
}

#[test]
fn a_release_waits_for_another_only_if_it_needs_it() {
    let template = [hook(job("ha"), "pre-install"), app(), of("b", deployment("b")), of("b", config("bc"))];
    let follows = |case: Case| {
        let plan = case.plan();
        let name = |index: usize| plan.phases[index].steps[0].target.id.name.clone();
        let line = |index: usize| {
            format!("{}<{}", name(index), plan.phases[index].follows.iter().map(|it| name(*it)).collect::<String>())
        };
        Vec::from_iter((0..plan.phases.len()).map(line)).join(" ")
    };
    assert_eq!(follows(sync(template.clone())), "bc< ha<bc b<bc app<hab");
    assert_eq!(follows(sync(template.clone()).needing("b", "a")), "ha< app<ha bc<haapp b<bc");
    let waved = [app().wave(2), of("b", config("late").wave(1)), of("b", deployment("b")), of("c", config("c"))];
    check([(
        "its own waves still count",
        sync(waved).needing("b", "a").needing("c", "b"),
        "create app | await app, create b | await b, create late | await app, await late, await b, create c",
    )]);
}

#[test]
fn a_kind_is_unknown_unless_a_hook_job_comes_first() {
    let custom = || of("a", object("example.com/v1", "Unserved", "x"));
    check([
        ("no hook", sync([custom()]), "refused: unknown-kind x"),
        ("a pre hook", sync([custom(), hook(job("j"), "pre-install")]), "pre-install j | create x"),
        ("a post hook", sync([custom(), hook(job("j"), "post-install")]), "refused: unknown-kind x"),
        ("one that does not run", sync([custom(), hook(job("j"), "pre-upgrade")]), "refused: unknown-kind x"),
        ("another release's", sync([of("b", custom()), hook(job("j"), "pre-install")]), "refused: unknown-kind x"),
    ]);
}

#[test]
fn the_hooks_of_argo_cd_run_whenever_anything_in_the_set_changes() {
    let argo = |name, event| job(name).annotated("argocd.argoproj.io/hook", event);
    let first = [argo("pre", "PreSync"), argo("post", "PostSync"), app().wave(5), config("c")];
    let next = |template: &[Value]| after(&first, &first, template);
    check([
        ("nothing", next(&first), ""),
        ("a prune", next(&first[..3]), "PreSync pre | await app, await pre, PostSync post | destroy c"),
    ]);
}

#[test]
fn delete_hooks_stand_around_the_teardown() {
    let pre = hook(job("pre"), "pre-delete");
    let post = hook(job("post"), "post-delete");
    let template = [pre, post, hook(config("left"), "pre-install"), app(), of("a", crd("crd"))];
    let deleting = || after(&template, &template[2..], &template).deleting();
    let forbidden = || deleting().refusing(Verb::Create, "pre", 403, r#"User "x" cannot create resource "jobs""#);
    let teardown = "destroy app | destroy left | destroy crd";
    let resumed = sync(template.clone()).deleting().with_inventory(stopped_after(&deleting().plan(), 1));
    check([
        (
            "in order",
            deleting(),
            "pre-delete pre | destroy app | post-delete post, clean pre, clean post | destroy left | destroy crd",
        ),
        ("--no-hooks", deleting().options(|it| it.no_hooks = true), teardown),
        ("a user who may only delete", forbidden(), teardown),
        ("a second try", resumed, "post-delete post, clean post"),
        ("a set that does not exist", sync(template.clone()).deleting(), ""),
    ]);
    let inventory = sync(template.clone()).plan().inventory_after;
    for case in [forbidden(), delete().with_inventory(inventory.clone()), sync([config("c")]).with_inventory(inventory)]
    {
        assert_eq!(Vec::from_iter(case.plan().warnings.iter().map(|warning| warning.code)), [Code::HooksSkipped]);
    }
}

#[test]
fn what_an_interrupted_run_did_not_clean_up_is_pruned_unless_a_hook_runs_again() {
    let role = fleeting(hook(config("role"), "pre-install"));
    let interrupted = stopped_after(&sync([role.clone(), app()]).plan(), 0);
    let next = |template: Vec<Value>| sync(template).members([role.clone()]).with_inventory(interrupted.clone());
    check([
        ("it runs again", next(vec![role.clone(), app()]), "pre-install role, clean role | create app"),
        ("the chart dropped it", next(vec![app()]), "create app | destroy role"),
        ("--no-hooks", next(vec![role.clone(), app()]).options(|it| it.no_hooks = true), "create app | destroy role"),
    ]);
}

#[test]
fn a_chain_of_needs_holds_through_an_include_with_nothing_to_do() {
    let idle = of("m", config("m"));
    let chain =
        sync([app(), idle.clone(), of("z", deployment("z"))]).members([idle]).needing("a", "m").needing("m", "z");
    check([("a needs m needs z", chain, "create z | await m, await z, create app")]);
}
