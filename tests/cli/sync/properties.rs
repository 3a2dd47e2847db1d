//! Random templates, hand edits, a controller and kills. `KUBEPLAN_TEST_ROUNDS` and `KUBEPLAN_TEST_SEED` make a longer or another run.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

use fastrand::Rng;

use super::fixtures::*;
use crate::sync::ownership::ignored_fields::IGNORE;

const KINDS: [&str; 5] = ["ConfigMap", "Secret", "Service", "ServiceAccount", "Deployment"];

fn setting(name: &str) -> Option<usize> {
    std::env::var(name).ok().map(|text| text.parse().expect("a number"))
}

pub fn rounds(quick: usize) -> usize {
    setting("KUBEPLAN_TEST_ROUNDS").unwrap_or(quick)
}

pub fn seeded(usual: usize) -> Rng {
    Rng::with_seed(setting("KUBEPLAN_TEST_SEED").unwrap_or(usual) as u64)
}

/// The field of each kind that a controller writes: in an atomic map, in an atomic list, and on its own.
fn ignored(kind: &str) -> Option<(&'static str, &'static str)> {
    match kind {
        "Service" => Some(("spec.selector.slot", "/spec/selector/slot")),
        "Deployment" => {
            Some(("spec.template.spec.containers[name=main].args[1]", "/spec/template/spec/containers/0/args/1"))
        }
        "ServiceAccount" => Some(("metadata.labels.slot", "/metadata/labels/slot")),
        _ => None,
    }
}

/// Fields that a chart may leave null.
fn unset(kind: &str) -> &'static [&'static str] {
    match kind {
        "Service" => &["/spec/clusterIP", "/spec/type", "/spec/ports/0/targetPort", "/metadata/labels"],
        "Deployment" => {
            &["/spec/strategy", "/spec/template/spec/volumes", "/spec/template/spec/containers/0/resources"]
        }
        "ServiceAccount" => &["/imagePullSecrets", "/metadata/labels/none"],
        _ => &["/data/none", "/metadata/annotations/none"],
    }
}

fn set(object: &mut Value, pointer: &str, value: Value) {
    let (parent, last) = pointer.rsplit_once('/').unwrap();
    let parent = object.pointer_mut(parent).unwrap();
    match last.parse::<usize>() {
        Ok(index) => parent[index] = value,
        Err(_) => parent[last] = value,
    }
}

fn random_template(random: &mut Rng) -> Vec<Value> {
    let mut objects = vec![note("anchor")];
    let kinds: Vec<_> = KINDS.into_iter().filter(|_| random.u8(..4) > 0).collect();
    for (kind, name) in kinds.into_iter().flat_map(|kind| ["a", "b"].map(|name| (kind, name))) {
        let value = random.u8(..2).to_string();
        let data = if random.bool() { json!({"x": value}) } else { json!({"x": value, "y": "1"}) };
        let object = match kind {
            "ConfigMap" => config(name, data).with(json!({"immutable": name == "b"})),
            "Secret" => object("v1", kind, name, json!({"data": {"x": if value == "0" { "MA==" } else { "MQ==" }}})),
            "Service" => service(name).with(json!({"spec": {"selector": data}})),
            "ServiceAccount" => account(name).with(json!({"metadata": {"labels": data}})),
            _ => deployment(
                name,
                0,
                json!({"image": format!("app:{value}"), "env": [{"name": format!("V{}", random.u8(..2)), "value": "1"}], "args": [value, ""]}),
            ),
        };
        let mut object = object.annotated("mark", "ours").annotated("kubeplan.dev/wave", &random.u8(..2).to_string());
        if let Some((path, pointer)) = ignored(kind) {
            object = object.annotated(IGNORE, path);
            set(&mut object, pointer, json!(format!("template-{}", random.u8(..2))));
        }
        for pointer in unset(kind).iter().filter(|_| random.bool()) {
            set(&mut object, pointer, Value::Null);
        }
        objects.extend(
            (random.u8(..4) > 0).then(|| object.in_namespace(if random.u8(..4) == 0 { "$NS-b" } else { "$NS" })),
        );
    }
    objects
}

/// Every object of the kinds in play, by kind, namespace and name, without what controllers write.
fn snapshot(t: &Test) -> BTreeMap<[String; 3], Value> {
    let mut all = BTreeMap::new();
    for (kind, namespace) in
        KINDS.into_iter().flat_map(|kind| [t.ns.clone(), format!("{}-b", t.ns)].map(|namespace| (kind, namespace)))
    {
        for object in t.in_namespace(&namespace).list(kind) {
            let name = object["metadata"]["name"].as_str().unwrap().to_owned();
            let churn = json!({"resourceVersion": null, "generation": null, "managedFields": null, "annotations": {"deployment.kubernetes.io/revision": null}});
            if !["default", "kube-root-ca.crt"].contains(&name.as_str()) && !name.starts_with("kubeplan.") {
                all.insert(
                    [kind.into(), namespace.clone(), name],
                    object.with(json!({"status": null, "metadata": churn})),
                );
            }
        }
    }
    all
}

fn key(t: &Test, object: &Value, metadata: &Value) -> [String; 3] {
    [&object["kind"], metadata.get("namespace").unwrap_or(&json!("$NS")), &metadata["name"]]
        .map(|text| text.as_str().unwrap().replace("$NS", &t.ns))
}

fn holds(live: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(name, value)| match name.as_str() {
            "apiVersion" | "kind" | "namespace" => true,
            "data" => live[name] == json!({}).with(value.clone()),
            // The server may have a default for it.
            _ if value.is_null() => live.get(name).is_none_or(|stored| !stored.is_null() && *stored != ""),
            _ => holds(&live[name], value),
        }),
        Value::Array(items) => live
            .as_array()
            .is_some_and(|live| live.len() == items.len() && live.iter().zip(items).all(|(a, b)| holds(a, b))),
        _ => live == wanted,
    }
}

/// From a chosen write on nothing more gets through, and the run is killed there.
struct Killer {
    proxy: Proxy,
    writes_left: Arc<AtomicIsize>,
}

impl Killer {
    fn new(t: &Test) -> Self {
        let writes_left = Arc::new(AtomicIsize::new(0));
        let left = writes_left.clone();
        let stalls = move |request: &Request| request.is_write() && left.fetch_sub(1, Ordering::SeqCst) <= 0;
        Self { proxy: t.proxy(move |request| if stalls(request) { Fault::Hang } else { Fault::None }), writes_left }
    }

    fn run(&self, t: &Test, line: &str, writes: isize) {
        let Self { proxy, writes_left } = self;
        writes_left.store(writes, Ordering::SeqCst);
        proxy.clear();
        let mut run = t.kubeplan(line).kubeconfig(&proxy.kubeconfig).spawn();
        eventually("the run stalls or ends", || writes_left.load(Ordering::SeqCst) < 0 || !run.is_running());
        // Before the kill, which makes the proxy drop the requests in flight without learning their fate.
        eventually("its writes have landed", || {
            proxy.writes().iter().take(writes as usize).all(|write| write.status.is_some())
        });
        let ended = run.signal(Signal::KILL).wait();
        assert!([0, KILLED].contains(&ended.code), "it failed by itself\n{ended}");
        // Stands for the 15 seconds that its lock would take to expire.
        if t.exists("Lease/kubeplan.shop") {
            t.patch("Lease/kubeplan.shop", json!({"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}));
        }
    }
}

#[test]
fn whatever_went_before_a_sync_does_what_it_showed_and_ends_at_the_template() {
    let t = Test::new();
    let mut random = seeded(1);
    t.create(namespace("$NS-b"));
    for bystander in [note("bystander"), service("bystander"), account("bystander").in_namespace("$NS-b")] {
        t.create(bystander);
    }
    t.write("other.yaml", note("other-set").to_string());
    t.run("sync -f other.yaml --name other").succeeds();
    let bystanders = snapshot(&t);
    let killer = Killer::new(&t);

    for round in 0..rounds(10) {
        if random.bool() {
            t.declare(&random_template(&mut random));
            let line =
                if random.u8(..4) == 0 { "delete --name shop".into() } else { format!("{SYNC} --allow-replace") };
            killer.run(&t, &line, random.isize(0..14));
        }
        for [kind, namespace, name] in snapshot(&t).into_keys().filter(|key| !bystanders.contains_key(key)) {
            let (api, object) = (t.in_namespace(&namespace), format!("{kind}/{name}"));
            match random.u8(..8) {
                0 => api.delete(&object),
                1 => drop(api.patch(&object, json!({"metadata": {"annotations": {"mark": "edited"}}}))),
                2..5 if let Some((_, pointer)) = ignored(&kind) => {
                    let patch = json!([{"op": "replace", "path": pointer, "value": format!("controller-{round}")}]);
                    api.as_manager("controller").patch(&object, patch);
                }
                _ => {}
            }
        }

        let (template, before) = (random_template(&mut random), snapshot(&t));
        let shown = t.sync(&template, "--allow-replace --dry-run -o json").succeeds().json();
        assert_eq!(snapshot(&t), before, "round {round}: the dry run wrote");
        let done = t.settle(&template, "--allow-replace -o json").json();
        assert_eq!(
            (actions(&done), column(&done, "patch")),
            (actions(&shown), column(&shown, "patch")),
            "round {round}"
        );

        let after = snapshot(&t);
        let planned: BTreeMap<_, _> = shown["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|change| (key(&t, change, change), change["action"].clone()))
            .collect();
        for key in before.keys().chain(after.keys()) {
            let happened = match (before.get(key), after.get(key)) {
                (None, _) => Some("create"),
                (_, None) => Some("destroy"),
                (Some(old), Some(new)) if old["metadata"]["uid"] != new["metadata"]["uid"] => Some("replace"),
                (old, new) => (old != new).then_some("update"),
            };
            assert_eq!(planned.get(key).and_then(Value::as_str), happened, "round {round}: {key:?}");
        }
        assert!(
            bystanders.iter().all(|(key, object)| after.get(key) == Some(object)),
            "round {round}: a bystander changed"
        );
        assert_eq!(after.len(), bystanders.len() + template.len(), "round {round}: {:?}", after.keys());
        for mut object in template {
            let key = key(&t, &object, &object["metadata"]);
            if let (Some((_, pointer)), Some(old)) = (ignored(&key[0]), before.get(&key)) {
                set(&mut object, pointer, old.pointer(pointer).unwrap().clone());
            }
            let live = &after[&key];
            assert!(holds(live, &object), "round {round}: {live:#} is not {object:#}");
        }
    }
}

/// What a rollback has to bring back of each object.
fn contents(t: &Test) -> BTreeMap<[String; 3], Value> {
    let mut all = snapshot(t);
    all.retain(|[kind, namespace, _], _| kind != "Secret" || *namespace == t.ns);
    for ([kind, ..], object) in &mut all {
        if let Some((_, pointer)) = ignored(kind) {
            set(object, pointer, Value::Null);
        }
        let chosen = json!({"metadata": {"uid": null, "creationTimestamp": null}, "spec": {"clusterIP": null, "clusterIPs": null}});
        *object = object.take().with(chosen);
    }
    all
}

#[test]
fn whatever_came_after_a_revision_a_rollback_brings_it_back() {
    let t = Test::new();
    let mut random = seeded(1);
    t.create(namespace("$NS-b"));
    t.sync(&random_template(&mut random), "").succeeds();
    let (killer, mut states) = (Killer::new(&t), vec![(json!(1), contents(&t))]);
    let flags = "--allow-replace --history 100 -o json";
    for round in 0..rounds(16) {
        let (template, before) = (random_template(&mut random), snapshot(&t));
        let (number, state) = states[random.usize(..states.len())].clone();
        let rollback = format!("rollback --name shop --to {number} {flags}");
        t.declare(&template);
        let report = match random.u8(..5) {
            0 => {
                let (line, latest) =
                    (if random.bool() { rollback } else { format!("{SYNC} {flags}") }, t.history().remove(0));
                // The lock, the inventory and the revision are the first three writes.
                killer.run(&t, &line, random.isize(1..6));
                let now = t.history().remove(0);
                let is_new = now["revision"] != latest["revision"];
                assert!(is_new || snapshot(&t) == before, "round {round}: it wrote with no revision");
                assert!(!is_new || now["result"] != "failed", "round {round}: {now:#}");
                continue;
            }
            1 => t.run(&format!("{SYNC} {flags}")).succeeds().json(),
            2 => {
                let kind = template[random.usize(..template.len())]["kind"].as_str().unwrap().to_owned();
                let whole = t.run(&format!("{SYNC} {flags} --dry-run")).succeeds().json();
                let prunes = if random.bool() { "--no-prune" } else { "" };
                let report = t.run(&format!("{SYNC} {flags} --only {kind}/* {prunes}")).succeeds().json();
                let after = snapshot(&t);
                for key in before.keys().chain(after.keys()) {
                    assert!(key[0] == kind || before.get(key) == after.get(key), "round {round}: {key:?} changed");
                    assert!(prunes.is_empty() || after.contains_key(key), "round {round}: {key:?} was pruned");
                }
                let left = t.run(&format!("{SYNC} {flags} --dry-run")).succeeds().json();
                let pending = actions(&whole).len() - actions(&report).len();
                assert_eq!(
                    (&report["summary"]["pending"], actions(&left).len()),
                    (&json!(pending), pending),
                    "round {round}"
                );
                report
            }
            _ => {
                let shown = t.run(&format!("{rollback} --dry-run")).succeeds().json();
                let report = t.run(&rollback).succeeds().json();
                assert_eq!(column(&report, "patch"), column(&shown, "patch"), "round {round}");
                assert_eq!(contents(&t), state, "round {round}: back to {number}");
                t.run(&format!("{rollback} --dry-run --exit-code")).succeeds();
                report
            }
        };
        if !report["revision"].is_null() {
            states.push((report["revision"].clone(), contents(&t)));
        }
    }
}
