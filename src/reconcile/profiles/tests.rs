use serde_json::Value;

use super::*;
use crate::reconcile::testing::{Settled, World, column, merged};

const API: &str = "sandbox.opensandbox.io/v1alpha1";

fn config_map(data: Value) -> Value {
    let metadata = json!({"name": "pool-assign-profiles", "namespace": "system"});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
}

/// The built-in profile with changes, as the ConfigMap's `default`.
fn variant(changes: Value) -> Option<Value> {
    let built_in = json!(ProfileSet::load(&pools(None), None).look_up("default"));
    Some(config_map(json!({"profiles": json!([merged(built_in, changes)]).to_string()})))
}

fn strategy(strategy: Value) -> Option<Value> {
    variant(json!({"pluginConf": [{"name": "resbalance", "args": {"strategy": strategy}}]}))
}

fn pod(spec: Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

fn image(image: &str) -> Value {
    pod(json!({"containers": [{"image": image}]}))
}

fn requests(containers: &[Value]) -> Value {
    let container = |requests| json!({"image": "nginx", "resources": {"requests": requests}});
    pod(json!({"containers": containers.iter().map(container).collect::<Vec<_>>()}))
}

fn cpu(amount: &str) -> Value {
    requests(&[json!({"cpu": amount})])
}

fn labels(labels: Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

fn pool_with(name: &str, allocated: i64, total: i64, extra: Value) -> Value {
    let head = json!({"apiVersion": API, "kind": "Pool", "metadata": {"name": name, "namespace": "app"}});
    merged(merged(merged(head, image("nginx")), json!({"status": {"allocated": allocated, "total": total}})), extra)
}

fn pool(name: &str, allocated: i64, total: i64) -> Value {
    pool_with(name, allocated, total, json!({}))
}

/// The sandbox's `poolRef` afterwards, and how it went.
fn assign(config_map: Option<Value>, sandbox: Value, pools: &[Value]) -> (String, Settled) {
    let head = json!({"apiVersion": API, "kind": "BatchSandbox", "metadata": {"name": "s", "namespace": "app"}});
    let sandbox = merged(merged(merged(head, json!({"spec": {"poolRef": "*"}})), image("nginx")), sandbox);
    let objects: Vec<_> = config_map.into_iter().chain([sandbox]).chain(pools.iter().cloned()).collect();
    let mut world = World::serving(&[("v1", "ConfigMap"), (API, "Pool"), (API, "BatchSandbox")], &objects);
    let subjects = Subjects::Cluster { scope: Scope::default(), assign: true };
    let settled = world.settle(&Profiles { namespace: "system".into(), profile: "default".into(), subjects });
    (json::text(&world.body("BatchSandbox", "s")["spec"]["poolRef"]).into(), settled)
}

fn load(text: &str) -> ProfileSet {
    ProfileSet::load(&pools(None), Some(&Live::from_json(&config_map(json!({"profiles": text})))))
}

#[test]
fn worked_examples_of_loading() {
    let text = |text: &str| Some(config_map(json!({"profiles": text})));
    for (number, config_map, origin, names, warnings) in [
        (1, None, "builtIn", vec!["default"], 0),
        (1, Some(config_map(json!({}))), "builtIn", vec!["default"], 0),
        (1, text(""), "builtIn", vec!["default"], 0),
        (1, text("not json"), "builtIn", vec!["default"], 1),
        (2, text(r#"[{"name":"fast","plugins":{"predicate":["image"]}}]"#), "configMap", vec!["fast"], 0),
        (3, text(r#"[{"name":"default"}]"#), "configMap", vec!["default"], 0),
        (4, text(r#"{"name":"default"}"#), "builtIn", vec!["default"], 1),
    ] {
        let (winner, settled) =
            assign(config_map, json!({}), &[pool_with("a", 9, 10, image("redis")), pool("b", 0, 1)]);
        let finding = settled.finding("profiles");
        assert_eq!((json::text(&finding["origin"]), column(&finding["profiles"], "name")), (origin, names), "{number}");
        assert_eq!((settled.warnings().len(), settled.errors().len()), (warnings, 0), "{number}");
        assert_eq!(winner, if number == 3 { "a" } else { "b" }, "{number}");
    }
}

#[test]
fn the_last_of_a_name_wins_and_an_unknown_name_gives_the_built_in() {
    let set = load(r#"[{"name":"default"}, {"name":"default","plugins":{"predicate":["image","Image"]}}]"#);
    assert_eq!(set.look_up("default").plugins.predicate, ["image", "Image"]);
    assert_eq!(set.look_up("other"), load("").look_up("default"));
    assert_eq!(set.warnings[0].message, r#"profile "default": the unknown predicate "Image" is skipped"#);
}

#[test]
fn worked_examples_of_choosing() {
    let none = || json!({});
    let spread = || vec![pool("a", 2, 10), pool("b", 8, 10)];
    let no_template = json!({"spec": {"template": null}});
    let images = vec![pool_with("a", 5, 10, image("redis")), pool_with("b", 1, 10, image("python"))];
    let sizes = vec![pool_with("a", 0, 10, cpu("250m")), pool_with("b", 5, 10, cpu("1")), pool("c", 0, 10)];
    let zones = vec![pool("a", 0, 10), pool_with("b", 5, 10, labels(json!({"zone": "x"})))];
    let tier = |tier| labels(json!({"tier": tier}));
    let tiers = vec![pool_with("a", 0, 10, tier("free")), pool_with("b", 5, 10, tier("gold"))];
    let by_tier = variant(json!({
        "plugins": {"predicate": ["image", "resource", "nodeselector", "labelselector"]},
        "pluginConf": [{"name": "labelselector", "args": {"keys": ["tier", 7]}}, {"name": "labelselector"}],
    }));
    let weights = |weights: &[i64]| {
        let score: Vec<_> = weights.iter().map(|weight| json!({"name": "resbalance", "weight": weight})).collect();
        variant(json!({"plugins": {"score": score}}))
    };
    let unlisted =
        variant(json!({"plugins": {"score": []}, "pluginConf": [{"name": "resbalance", "args": {"strategy": "x"}}]}));
    for (name, profile, sandbox, pools, pool_ref) in [
        ("5", None, none(), spread(), "a"),
        ("6", strategy(json!("MostAllocated")), none(), spread(), "b"),
        ("7", None, none(), vec![pool("b", 5, 10), pool("a", 5, 10)], "a"),
        ("8", None, none(), vec![pool("a", 0, 0), pool("b", 9, 10)], "b"),
        ("9", None, none(), vec![pool_with("a", 5, 10, image("redis"))], "*"),
        ("10", None, no_template, images, "b"),
        ("11", None, cpu("500m"), sizes, "b"),
        ("12", None, pod(json!({"nodeSelector": {"zone": "x"}})), zones, "b"),
        ("13", by_tier.clone(), tier("gold"), tiers.clone(), "b"),
        ("14", strategy(json!("Random")), none(), vec![pool("a", 5, 10)], "*"),
        ("15", None, json!({"spec": {"poolRef": "b"}}), vec![pool("a", 0, 10), pool("b", 9, 10)], "b"),
        ("no label", by_tier, none(), tiers, "*"),
        ("a strategy that is no string", strategy(json!(1)), none(), spread(), "a"),
        ("a bad strategy of no scorer", unlisted, none(), spread(), "a"),
        ("scorers add up, to below zero", weights(&[1, -2]), none(), spread(), "b"),
        ("another namespace", None, json!({"metadata": {"namespace": "other"}}), spread(), "*"),
    ] {
        let (after, settled) = assign(profile, sandbox, &pools);
        assert_eq!(after, pool_ref, "{name}");
        assert_eq!(settled.writes.len(), usize::from(pool_ref != "*" && name != "15"), "{name}");
        assert_eq!(settled.errors().len(), usize::from(pool_ref == "*"), "{name}");
        assert_eq!(settled.finding("assignment")["tie"] == true, ["7", "a bad strategy of no scorer"].contains(&name));
    }
}

#[test]
fn totals_are_not_rounded() {
    let (_, settled) = assign(None, json!({}), &[pool("a", 2, 10), pool("b", 8, 10)]);
    let pools = &settled.finding("assignment")["pools"];
    assert_eq!((&pools[0]["total"], &pools[1]["total"]), (&json!(80.0), &json!(19.999999999999996)));
}

#[test]
fn predicates() {
    let memory = |amount| requests(&[json!({"memory": amount})]);
    let terms = |terms: Value| {
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}});
        pod(json!({"affinity": {"nodeAffinity": required}}))
    };
    let term = |key: &str, operator: &str, value: &str| json!({"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]});
    let node = || labels(json!({"zone": "x", "cores": "8"}));
    let zone = |zone| pod(json!({"nodeSelector": {"zone": zone}}));
    let mut cases = vec![
        (image("nginx:latest"), json!({}), false),
        (pod(json!({"containers": [{"image": "redis"}, {"image": "nginx"}]})), json!({}), true),
        (image(""), json!({"spec": {"template": null}}), true),
        (json!({}), json!({"spec": {"template": null}}), false),
        (cpu("1000m"), requests(&[json!({"cpu": 0.5}), json!({"cpu": "500m"})]), true),
        (requests(&[json!({"cpu": 1}), json!({"cpu": "1m"})]), cpu("1"), false),
        (memory("1Gi"), memory("1G"), false),
        (memory("1G"), memory("1Gi"), true),
        (memory("0"), cpu("1"), false),
        (pod(json!({"initContainers": [{"resources": {"requests": {"cpu": 9}}}]})), json!({}), true),
        (zone("x"), merged(node(), zone("y")), false),
        (zone("y"), merged(node(), zone("y")), true),
        (terms(json!([])), node(), true),
        (terms(json!([term("zone", "In", "y"), {"matchFields": [{"key": "no"}]}])), node(), true),
        (merged(zone("y"), terms(json!([term("zone", "In", "x")]))), node(), false),
    ];
    let expressions = [
        ("zone", "In", "x", true),
        ("rack", "In", "x", false),
        ("zone", "NotIn", "x", false),
        ("rack", "NotIn", "x", true),
        ("zone", "Exists", "", true),
        ("zone", "DoesNotExist", "", false),
        ("cores", "Gt", "-10", true),
        ("cores", "Gt", "8", false),
        ("cores", "Lt", "10", true),
        ("zone", "Lt", "10", false),
        ("zone", "in", "x", false),
    ];
    cases
        .extend(expressions.map(|(key, operator, it, holds)| (terms(json!([term(key, operator, it)])), node(), holds)));
    for (sandbox, pool, eligible) in cases {
        let (pool_ref, _) = assign(None, sandbox.clone(), &[pool_with("a", 0, 1, pool.clone())]);
        assert_eq!(pool_ref == "a", eligible, "{sandbox} on {pool}");
    }
}

#[test]
fn a_bad_quantity_fails_a_sandbox_and_only_disqualifies_a_pool() {
    let complaint =
        r#"is malformed: spec.template.spec.containers[0].resources.requests.cpu: "lots" is not a quantity"#;
    let (pool_ref, settled) = assign(None, cpu("lots"), &[pool("a", 0, 1)]);
    assert_eq!((pool_ref.as_str(), settled.errors()), ("*", vec![&*format!("BatchSandbox app/s {complaint}")]));
    let (pool_ref, settled) = assign(None, json!({}), &[pool_with("a", 0, 1, cpu("lots")), pool("b", 1, 1)]);
    assert_eq!((pool_ref.as_str(), settled.errors()), ("b", vec![]));
    assert_eq!(settled.finding("assignment")["pools"][0]["error"], format!("Pool app/a {complaint}"));
}
