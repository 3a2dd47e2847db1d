use serde_json::{Value, json};

use super::*;
use crate::reconcile::Operation;
use crate::reconcile::testing::{NOW, Settled, World, merged};

const ENO: &str = "eno.azure.io/v1";

fn input(key: &str, extra: Value) -> Value {
    merged(json!({"key": key, "resource": {"version": "v1", "kind": "ConfigMap"}}), extra)
}

fn required(key: &str) -> Value {
    input(key, json!({}))
}

fn synthesizer(refs: &[Value]) -> Value {
    json!({"apiVersion": ENO, "kind": "Synthesizer", "metadata": {"name": "s", "generation": 3}, "spec": {"refs": refs}})
}

/// Bindings are given as `foo=app/a bar=b`.
fn composition(bindings: &str, entries: Value) -> Value {
    let binding = |text: &str| {
        let (key, address) = text.split_once('=').unwrap();
        let (namespace, name) = address.split_once('/').unwrap_or(("", address));
        json!({"key": key, "resource": {"name": name, "namespace": namespace}})
    };
    let spec =
        json!({"synthesizer": {"name": "s"}, "bindings": bindings.split_whitespace().map(binding).collect::<Vec<_>>()});
    let metadata = json!({"name": "c", "namespace": "app", "generation": 5});
    json!({"apiVersion": ENO, "kind": "Composition", "metadata": metadata, "spec": spec, "status": {"inputRevisions": entries}})
}

/// Its `resourceVersion` is 10 if it is called `a`, and 20 otherwise.
fn config_map(name: &str, annotations: &[(&str, &str)]) -> Value {
    let annotations: BTreeMap<_, _> = annotations.iter().map(|(key, it)| (format!("eno.azure.io/{key}"), it)).collect();
    let version = if name == "a" { "10" } else { "20" };
    let metadata = json!({"name": name, "namespace": "app", "resourceVersion": version, "annotations": annotations});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
}

fn entry(key: &str, version: &str) -> Value {
    json!({"key": key, "resourceVersion": version})
}

fn revised(key: &str, version: &str, revision: i64) -> Value {
    merged(entry(key, version), json!({"revision": revision}))
}

fn world(objects: &[Value]) -> World {
    let kinds =
        [(ENO, "Synthesizer"), (ENO, "Composition"), ("v1", "ConfigMap"), ("v1", "Secret"), ("v1", "Namespace")];
    World::serving(&kinds, objects)
}

/// The entries afterwards, and how it went.
fn settle(mut world: World) -> (Value, Settled) {
    let settled = world.settle(&Inputs { scope: Scope::default() });
    (world.body("Composition", "c")["status"]["inputRevisions"].clone(), settled)
}

#[test]
fn worked_examples() {
    let a = || config_map("a", &[]);
    let b = || config_map("b", &[]);
    let refs = |refs: &[Value]| Some(synthesizer(refs));
    let foo = || refs(&[required("foo")]);
    let pair = || refs(&[required("x"), required("y")]);
    let implicit = || refs(&[input("foo", json!({"resource": {"name": "b", "namespace": "app"}}))]);
    let deferred = refs(&[input("foo", json!({"defer": true}))]);
    let optional = refs(&[required("req"), input("opt", json!({"optional": true}))]);
    let at = |version| json!([entry("foo", version)]);
    let none = || Value::Null;
    let ignored = config_map("a", &[("revision", "123"), ("ignore-side-effects", "true")]);
    let ignored_entry = json!([merged(revised("foo", "10", 123), json!({"ignoreSideEffects": true}))]);
    let unparseable = config_map("a", &[("revision", "abc")]);
    let two = vec![config_map("a", &[("revision", "1")]), config_map("b", &[("revision", "2")])];
    let req = entry("req", "10");
    let opt = entry("opt", "1");
    let x = revised("x", "10", 1);
    let y = revised("y", "20", 2);
    for (number, synthesizer, bindings, objects, before, after, finding) in [
        (1, foo(), "foo=app/a", vec![a()], none(), at("10"), None),
        (2, foo(), "foo=app/a", vec![a()], at("10"), at("10"), None),
        (3, deferred, "foo=app/a", vec![ignored], at("1"), ignored_entry, None),
        (4, foo(), "foo=app/a", vec![unparseable], json!([revised("foo", "1", 4)]), at("10"), None),
        (5, implicit(), "", vec![b()], none(), at("20"), None),
        (6, implicit(), "foo=app/a", vec![a(), b()], none(), at("20"), None),
        (7, foo(), "bar=app/a", vec![a()], none(), none(), Some(("missing", "foo"))),
        (8, foo(), "", vec![], at("1"), none(), Some(("missing", "foo"))),
        (9, optional, "req=app/a opt=app/b", vec![a()], json!([req, opt]), json!([req]), None),
        (10, foo(), "foo=app/a", vec![], at("1"), at("1"), Some(("stale", "foo"))),
        (11, foo(), "foo=a", vec![a()], none(), none(), Some(("missing", "foo"))),
        (12, pair(), "x=app/a y=app/b", two, none(), json!([x, y]), Some(("mismatched", "x"))),
        (13, None, "foo=app/a", vec![a()], json!([entry("foo", "1"), entry("bar", "1")]), at("1"), None),
        (14, pair(), "x=app/a y=app/a", vec![a()], none(), json!([entry("x", "10"), entry("y", "10")]), None),
    ] {
        let objects: Vec<_> =
            synthesizer.into_iter().chain(objects).chain([composition(bindings, before.clone())]).collect();
        let (entries, settled) = settle(world(&objects));
        assert_eq!(entries, after, "{number}");
        assert_eq!(settled.writes.len(), usize::from(before != after), "{number}");
        assert_eq!((settled.errors().len(), settled.warnings().len()), (0, usize::from(number == 6)), "{number}");
        for list in ["missing", "stale", "mismatched"] {
            let keys: Vec<_> = finding.iter().filter(|(name, _)| *name == list).map(|(_, key)| key).collect();
            assert_eq!(settled.finding("composition")[list], json!(keys), "{number}, {list}");
        }
    }
}

#[test]
fn an_emptied_list_is_sent_as_null_to_the_status() {
    let (_, settled) = settle(world(&[composition("", json!([entry("foo", "1")]))]));
    assert_eq!(settled.writes[0].operation, Operation::Merge(json!({"status": {"inputRevisions": null}})));
    assert!(settled.writes[0].status);
}

#[test]
fn a_bad_ref_keeps_its_entry_and_the_others_go_on() {
    for (resource, error) in [
        (json!({"version": ""}), "Synthesizer s, ref bad: it has no version"),
        (json!({"kind": "Widget"}), "Synthesizer s, ref bad: the cluster does not serve Widget (v1)"),
        (json!({"kind": "Secret"}), "Composition app/c, input bad: forbidden"),
    ] {
        let refs = [input("bad", json!({"optional": true, "resource": resource})), required("foo")];
        let composition = composition("bad=app/a foo=app/a", json!([entry("bad", "1")]));
        let mut world = world(&[synthesizer(&refs), composition, config_map("a", &[])]);
        world.forbidden.push("Secret");
        let (entries, settled) = settle(world);
        assert_eq!(entries, json!([entry("bad", "1"), entry("foo", "10")]));
        assert_eq!(settled.errors(), [error]);
    }
}

#[test]
fn nothing_is_pruned_on_a_synthesizer_that_cannot_be_read() {
    let objects =
        [merged(synthesizer(&[]), json!({"spec": {"refs": "all"}})), composition("", json!([entry("x", "1")]))];
    let (_, malformed) = settle(world(&objects));
    assert_eq!(malformed.errors(), ["Synthesizer s is malformed: spec.refs: expected a list"]);
    let mut world = world(&objects);
    world.forbidden.push("Synthesizer");
    let (_, forbidden) = settle(world);
    assert_eq!((malformed.writes.len(), forbidden.writes.len(), forbidden.errors()), (0, 0, vec!["forbidden"]));
}

#[test]
fn a_cluster_scoped_input_takes_no_namespace() {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "n", "resourceVersion": "7"}});
    let refs = ["bare", "placed"].map(|key| input(key, json!({"resource": {"kind": "Namespace"}})));
    let (entries, _) = settle(world(&[synthesizer(&refs), composition("bare=n placed=app/n", Value::Null), namespace]));
    assert_eq!(entries, json!([entry("bare", "7")]));
}

#[test]
fn a_terminating_synthesizer_counts_only_where_a_live_one_uses_the_type() {
    let refs = [input("foo", json!({"resource": {"name": "a", "namespace": "app"}}))];
    let terminating = merged(synthesizer(&refs), json!({"metadata": {"deletionTimestamp": NOW, "finalizers": ["x"]}}));
    let mut objects = vec![terminating, composition("", json!([entry("foo", "1")])), config_map("a", &[])];
    let (entries, settled) = settle(world(&objects));
    assert_eq!((entries, settled.finding("watchSet")), (json!([entry("foo", "1")]), json!({"kinds": []})));
    objects.push(merged(synthesizer(&[required("other")]), json!({"metadata": {"name": "live"}})));
    assert_eq!(settle(world(&objects)).0, json!([entry("foo", "10")]));
}

#[test]
fn entries_are_replaced_in_place_and_the_others_kept_whole() {
    let kept = merged(entry("y", "20"), json!({"novel": true}));
    let composition = composition("x=app/a y=app/b", json!([entry("x", "99"), kept]));
    let refs = [required("y"), required("x")];
    let a = config_map("a", &[("ignore-side-effects", "0")]);
    let (entries, _) = settle(world(&[synthesizer(&refs), composition, a, config_map("b", &[])]));
    assert_eq!(entries, json!([{"key": "x", "resourceVersion": "10", "ignoreSideEffects": false}, kept]));
}

#[test]
fn old_generations_are_mismatched() {
    for (annotation, generation, mismatched) in [
        ("synthesizer-generation", "2", json!(["foo"])),
        ("synthesizer-generation", "3", json!([])),
        ("composition-generation", "4", json!(["foo"])),
        ("composition-generation", "6", json!([])),
    ] {
        let a = config_map("a", &[(annotation, generation)]);
        let (_, settled) = settle(world(&[synthesizer(&[required("foo")]), composition("foo=app/a", Value::Null), a]));
        assert_eq!(settled.finding("composition")["mismatched"], mismatched, "{annotation} {generation}");
    }
}

#[test]
fn changes_are_measured_against_the_latest_synthesis() {
    let seen = |version| json!({"inputRevisions": [entry("x", version), entry("y", version)]});
    let both = json!([{"key": "x", "deferred": false}, {"key": "y", "deferred": true}]);
    for (status, ignores, side_effects, changed, disregarded) in [
        (json!({}), "", "false", json!([]), false),
        (json!({"currentSynthesis": seen("9")}), "True", "", both.clone(), false),
        (json!({"currentSynthesis": seen("9"), "inFlightSynthesis": seen("10")}), "true", "", json!([]), false),
        (json!({"currentSynthesis": seen("9")}), "true", "", both.clone(), true),
        (json!({"currentSynthesis": seen("9")}), "true", "false", both, false),
    ] {
        let extra =
            json!({"metadata": {"annotations": {"eno.azure.io/ignore-side-effects": ignores}}, "status": status});
        let (_, settled) = settle(world(&[
            synthesizer(&[required("x"), input("y", json!({"defer": true}))]),
            merged(composition("x=app/a y=app/a", Value::Null), extra),
            config_map("a", &[("ignore-side-effects", side_effects)]),
        ]));
        let finding = settled.finding("composition");
        assert_eq!((&finding["changed"], &finding["changesDisregarded"]), (&changed, &json!(disregarded)), "{status}");
    }
}

#[test]
fn any_composition_is_written_at_most_once() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let mut keys = || (0..random.usize(..5)).map(|_| ["x", "y", "z"][random.usize(..3)]).collect::<Vec<_>>();
        let asked = keys();
        let bound = keys();
        let stored = keys();
        let mut name = || ["a", "b", "absent", ""][random.usize(..4)];
        let bindings: Vec<_> = bound.iter().map(|key| format!("{key}=app/{}", name())).collect();
        let mut extra = || json!({"optional": name() < "b", "resource": {"name": name(), "namespace": "app"}});
        let refs: Vec<_> = asked.iter().map(|key| input(key, extra())).collect();
        let composition = composition(&bindings.join(" "), stored.iter().map(|key| entry(key, "1")).collect());
        let objects = [synthesizer(&refs), composition, config_map("a", &[]), config_map("b", &[])];
        assert!(settle(world(&objects)).1.writes.len() <= 1, "{objects:#?}");
    }
}
