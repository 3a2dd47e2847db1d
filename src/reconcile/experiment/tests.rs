use serde_json::{Value, json};

use super::*;
use crate::model::json;
use crate::reconcile::testing::{NOW, Settled, World, column, merged};

const HOUR_AGO: &str = "2026-01-01T11:00:00Z";

/// Fixtures are written with `P/` for the prefix and `FIN` for the finalizer.
fn localised(api: Api, body: Value) -> Value {
    let text = body.to_string().replace("P/", &api.qualify("")).replace("FIN", &api.finalizer());
    merged(serde_json::from_str(&text).unwrap(), json!({"apiVersion": api.version()}))
}

fn experiment(extra: Value) -> Value {
    merged(json!({"kind": "Experiment", "metadata": {"name": "e", "namespace": "a"}, "spec": {}}), extra)
}

/// Conditions are given as `patched=True ready=Unknown`.
fn trial(conditions: &str, extra: Value) -> Value {
    let condition = |pair: &str| {
        let (name, status) = pair.split_once('=').unwrap();
        let mut condition = json!({"type": format!("P/trial-{name}"), "status": status, "message": "out of memory"});
        json_patch::merge(&mut condition, &json!({"lastProbeTime": HOUR_AGO, "lastTransitionTime": HOUR_AGO}));
        condition
    };
    let conditions: Vec<_> = conditions.split_whitespace().map(condition).collect();
    let metadata = json!({"name": "t", "namespace": "a", "labels": {"P/experiment": "e"}});
    let status = (!conditions.is_empty()).then(|| json!({"conditions": conditions}));
    merged(json!({"kind": "Trial", "metadata": metadata, "status": status}), extra)
}

fn world(api: Api, objects: &[Value]) -> World {
    let objects: Vec<_> = objects.iter().map(|object| localised(api, object.clone())).collect();
    World::serving(&[(api.version(), "Experiment"), (api.version(), "Trial")], &objects)
}

fn settle(api: Api, objects: &[Value]) -> (World, Settled) {
    let mut world = world(api, objects);
    let settled = world.settle(&Experiments { scope: Scope::default() });
    (world, settled)
}

/// The experiment as `phase, active[, fin]`, and the trial as `phase|assignments|values`.
fn outcome(world: &World) -> (String, String) {
    let experiment = world.body("Experiment", "e");
    let trial = world.body("Trial", "t");
    let finalizer = if experiment["metadata"]["finalizers"].is_null() { "" } else { ", fin" };
    let status = &experiment["status"];
    let gone = || "gone".to_owned();
    let summary = ["phase", "assignments", "values"].map(|field| json::text(&trial["status"][field])).join("|");
    let phase = format!("{}, {}{finalizer}", json::text(&status["phase"]), status["activeTrials"]);
    (if experiment.is_null() { gone() } else { phase }, if trial.is_null() { gone() } else { summary })
}

fn annotated(annotations: Value, replicas: i64) -> Value {
    json!({"metadata": {"annotations": annotations}, "spec": {"replicas": replicas}})
}

#[test]
fn worked_examples_without_trials() {
    let url = json!({"P/experiment-url": "u"});
    let verdicts = |first, second| {
        let condition = |name| json!({"type": format!("P/experiment-{name}"), "status": "True"});
        json!({"status": {"conditions": [condition(first), condition(second)]}})
    };
    for (name, extra, red_sky, storm_forge) in [
        ("1", json!({}), "Never run", "Never run"),
        ("2", json!({"metadata": {"annotations": url, "finalizers": ["FIN"]}}), "Created", "Created"),
        ("3", annotated(json!({}), 0), "Paused", "Paused"),
        ("4", annotated(url.clone(), 0), "Completed", "Paused"),
        ("5", annotated(json!({"P/experiment-url": "u", "P/next-trial-url": "n"}), 0), "Paused", "Paused"),
        ("an empty URL", annotated(json!({"P/experiment-url": ""}), 1), "Never run", "Never run"),
        ("the other prefix", annotated(json!({"stormforge.io/experiment-url": "u"}), 1), "Never run", "Created"),
        ("complete first", verdicts("complete", "failed"), "Failed", "Completed"),
        ("failed first", verdicts("failed", "complete"), "Failed", "Failed"),
    ] {
        for (api, phase) in [(Api::RedSky, red_sky), (Api::StormForge, storm_forge)] {
            let (world, _) = settle(api, &[experiment(extra.clone())]);
            assert_eq!(outcome(&world).0, format!("{phase}, 0"), "{name}, {api:?}");
        }
    }
}

#[test]
fn worked_examples_with_a_trial() {
    let none = || json!({});
    let spec = |spec| json!({"spec": spec});
    let assignments = json!([{"name": "cpu", "value": 500}, {"name": "gc", "value": "g1"}]);
    let elsewhere = json!({"metadata": {"namespace": "b"}, "spec": {"assignments": assignments}});
    let failed = json!({"status": {"conditions": [{"type": "P/experiment-failed", "status": "True"}]}});
    let values = |left| {
        let foo = json!({"name": "foo", "value": "1.0", "attemptsRemaining": left});
        spec(json!({"values": [foo, {"name": "bar", "value": "2.0"}]}))
    };
    let ttl = |finish: i64, failure: Option<i64>| {
        spec(json!({"ttlSecondsAfterFinished": finish, "ttlSecondsAfterFailure": failure}))
    };
    let terminating = |finalizer| json!({"metadata": {"deletionTimestamp": HOUR_AGO, "finalizers": [finalizer]}});
    let started = json!({"status": {"startTime": HOUR_AGO}});
    let foreign = spec(json!({"experimentRef": {"name": "e", "namespace": "b"}}));
    let running = "Running, 1, fin";
    let idle = "Idle, 0, fin";
    let failure = "Failed||out of memory";
    for (name, experiment_extra, conditions, trial_extra, after, trial_after) in [
        ("6", none(), "", elsewhere, running, "Created|cpu=500, gc=g1|"),
        ("7", failed, "setup-created=Unknown setup-deleted=Unknown", none(), "Failed, 1, fin", "Setting up||"),
        ("8", none(), "setup-created=True setup-deleted=Unknown", none(), running, "Setup Created||"),
        ("9", none(), "patched=True ready=True", started, running, "Running||"),
        ("9, not started", none(), "patched=True ready=True", none(), running, "Stabilized||"),
        ("10", none(), "observed=False", values(1), running, "Capturing||bar=2.0"),
        ("11", none(), "observed=True", values(0), idle, "Completed||foo=1.0, bar=2.0"),
        ("12", none(), "failed=True setup-deleted=Unknown", ttl(0, None), running, failure),
        ("13", none(), "complete=True", ttl(60, None), "Never run, 0", "gone"),
        ("14", none(), "failed=True", ttl(60, Some(86400)), idle, failure),
        ("15", none(), "", terminating("own"), idle, "Created||"),
        ("16", terminating("FIN"), "", none(), "gone", "gone"),
        ("17", none(), "", foreign, "Never run, 0", "||"),
        ("complete and failed", none(), "complete=True failed=True", none(), idle, "Completed||out of memory"),
        ("the first entry counts", none(), "ready=False ready=True", none(), running, "Waiting||"),
        ("tearing down", none(), "setup-deleted=False", none(), running, "Tearing Down||"),
        ("patching", none(), "patched=Unknown complete=False", none(), running, "Patching||"),
        ("no fallback from a negative TTL", none(), "failed=True", ttl(60, Some(-1)), idle, failure),
        ("a failure TTL on a success", none(), "complete=True", ttl(7200, Some(0)), idle, "Completed||"),
        ("expiry is strict", none(), "complete=True", ttl(3600, None), idle, "Completed||"),
        ("a second later", none(), "complete=True", ttl(3599, None), "Never run, 0", "gone"),
        ("a TTL beyond the calendar", none(), "complete=True", ttl(i64::MAX, None), idle, "Completed||"),
    ] {
        for api in Api::ALL {
            let objects = [experiment(experiment_extra.clone()), trial(conditions, trial_extra.clone())];
            let (world, settled) = settle(api, &objects);
            assert_eq!(outcome(&world), (after.into(), trial_after.into()), "{name}, {api:?}");
            let deletions = settled.writes.iter().filter(|write| write.operation == Operation::Delete).count();
            assert_eq!(deletions, usize::from(trial_after == "gone"), "{name}");
            assert_eq!((settled.errors().len(), settled.warnings().len()), (0, usize::from(name == "17")), "{name}");
        }
    }
}

#[test]
fn completing_keeps_the_probe_time_and_sorts_the_conditions() {
    let objects = [experiment(json!({})), trial("custom=True complete=False observed=True patched=True", json!({}))];
    let conditions = settle(Api::StormForge, &objects).0.body("Trial", "t")["status"]["conditions"].clone();
    let types = ["patched", "observed", "complete", "custom"].map(|name| format!("stormforge.io/trial-{name}"));
    assert_eq!(column(&conditions, "type"), types);
    let complete = json!({"type": types[2], "status": "True", "lastProbeTime": HOUR_AGO, "lastTransitionTime": NOW});
    assert_eq!(conditions[2], complete);
}

#[test]
fn an_initializer_holds_the_phase_and_the_order() {
    let initializer = |names| json!({"metadata": {"annotations": {"P/initializer": names}}});
    for (names, phase, first) in [("x", "Setting up", "ready"), (" \t", "Stabilized", "patched")] {
        let objects = [experiment(json!({})), trial("ready=True patched=True", initializer(names))];
        let status = settle(Api::RedSky, &objects).0.body("Trial", "t")["status"].clone();
        assert_eq!(status["phase"], phase);
        assert_eq!(status["conditions"][0]["type"], format!("redskyops.dev/trial-{first}"));
    }
}

#[test]
fn order_alone_causes_no_write() {
    let objects = [experiment(json!({})), trial("ready=True patched=True", json!({"status": {"phase": "Stabilized"}}))];
    assert!(settle(Api::RedSky, &objects).1.writes.iter().all(|write| write.object.gvk.kind == "Experiment"));
}

#[test]
fn the_timer_is_set_from_the_latest_ending() {
    let mut finished = trial("complete=True setup-deleted=True", json!({"spec": {"ttlSecondsAfterFinished": 60}}));
    finished["status"]["conditions"][1]["lastTransitionTime"] = NOW.into();
    let (_, settled) = settle(Api::RedSky, &[experiment(json!({})), finished]);
    assert_eq!(settled.last.wake_at, "2026-01-01T12:01:00Z".parse().ok());
}

#[test]
fn a_selector_replaces_the_default_one() {
    let expression = |operator| json!({"matchExpressions": [{"key": "P/experiment", "operator": operator}]});
    for (selector, after) in [
        (json!({}), "Running, 1, fin"),
        (json!({"matchLabels": {"team": "x"}}), "Never run, 0"),
        (expression("Exists"), "Running, 1, fin"),
        (expression("Near"), ", null"),
    ] {
        let objects = [experiment(json!({"spec": {"selector": selector}})), trial("", json!({}))];
        let (world, settled) = settle(Api::RedSky, &objects);
        assert_eq!(outcome(&world).0, after);
        assert_eq!(settled.writes.is_empty(), !settled.errors().is_empty());
    }
}

#[test]
fn a_trial_that_two_experiments_select_is_written_once() {
    let other = experiment(json!({"metadata": {"name": "f", "finalizers": ["kept"]}, "spec": {"selector": {}}}));
    let (world, settled) = settle(Api::RedSky, &[experiment(json!({})), other, trial("", json!({}))]);
    assert_eq!(settled.writes.len(), 3);
    assert_eq!(world.body("Experiment", "f")["metadata"]["finalizers"], json!(["kept", Api::RedSky.finalizer()]));
}

#[test]
fn a_malformed_trial_is_named_and_holds_the_finalizer() {
    let malformed = trial("", json!({"spec": {"ttlSecondsAfterFinished": "soon"}}));
    let (world, settled) = settle(Api::RedSky, &[experiment(json!({})), malformed]);
    assert_eq!(outcome(&world), ("Running, 1, fin".into(), "||".into()));
    assert_eq!(settled.errors(), ["Trial a/t is malformed: spec.ttlSecondsAfterFinished: expected an integer"]);
}

#[test]
fn a_failed_list_of_trials_releases_nothing() {
    let mut world = world(Api::RedSky, &[experiment(json!({"metadata": {"finalizers": ["FIN"]}}))]);
    world.forbidden.push("Trial");
    let settled = world.settle(&Experiments { scope: Scope::default() });
    assert_eq!((settled.writes.len(), settled.errors()), (0, vec!["forbidden"]));
}

#[test]
fn any_trial_settles_and_only_a_finished_one_is_deleted() {
    let stages = ["setup-created", "setup-deleted", "patched", "ready", "observed", "complete", "failed"];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let statuses = stages.map(|_| random.choice([None, Some("True"), Some("False"), Some("Unknown")]).unwrap());
        let pairs = stages.iter().zip(statuses).filter_map(|(stage, status)| Some(format!("{stage}={} ", status?)));
        let conditions: String = pairs.collect();
        let objects = [experiment(json!({})), trial(&conditions, json!({"spec": {"ttlSecondsAfterFinished": 60}}))];
        let (world, settled) = settle(Api::StormForge, &objects);
        let is_over = statuses[5..].contains(&Some("True")) && statuses[1].is_none_or(|status| status == "True");
        assert_eq!(world.body("Trial", "t").is_null(), is_over, "{conditions}");
        assert_eq!(world.body("Experiment", "e")["metadata"]["finalizers"].is_null(), is_over, "{conditions}");
        assert!(settled.writes.len() <= 4, "{conditions}");
    }
}
