//! `kubeplan reconcile`. Each scenario runs twice: on the CRDs of our examples, and on the upstream ones.

/// Makes a test of each scenario, and lists them in `SCENARIOS` for the run on upstream CRDs.
macro_rules! scenarios {
    ($($name:ident),* $(,)?) => {
        pub const SCENARIOS: &[(&str, fn(&Test))] = &[$((stringify!($name), $name)),*];

        mod on_example_crds {
            $(#[test]
            fn $name() {
                super::SUITE.run(super::$name);
            })*
        }
    };
}

mod clusters;
mod experiment;
mod inputs;
mod operator;
mod profiles;

use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use crate::support::{
    Api, Fault, Latch, Output, Printed, Proxy, Request, Running, Signal, Test, eventually, repository,
};

/// The scenarios of one controller. They take turns, because controllers list some kinds in every namespace.
struct Suite {
    crds: fn() -> String,
    /// The cluster-wide paths of its kinds.
    collections: &'static [&'static str],
    /// Whether the CRDs are installed.
    turn: Mutex<bool>,
}

impl Suite {
    fn run(&self, scenario: fn(&Test)) {
        let t = Test::new();
        let mut installed = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        if !std::mem::replace(&mut *installed, true) {
            t.apply((self.crds)());
        }
        self.sweep(&t);
        scenario(&t);
    }

    /// Removes what earlier scenarios left.
    fn sweep(&self, t: &Test) {
        let own = ["/api/v1/namespaces/$NS/configmaps", "/api/v1/namespaces/$NS/secrets"];
        own.iter().for_each(|path| assert_eq!(t.request("DELETE", path, None).0, 200));
        for collection in self.collections {
            let (root, plural) = collection.rsplit_once('/').unwrap();
            for object in t.request("GET", collection, None).1["items"].as_array().unwrap() {
                let metadata = &object["metadata"];
                let scope = metadata["namespace"].as_str().map(|it| format!("/namespaces/{it}")).unwrap_or_default();
                let path = format!("{root}{scope}/{plural}/{}", metadata["name"].as_str().unwrap());
                let release = json!({"metadata": {"finalizers": null}});
                for (method, body) in [("PATCH", Some(&release)), ("DELETE", None)] {
                    let (status, reply) = t.request(method, &path, body);
                    // One that was terminating goes with its finalizers.
                    assert!(status < 300 || status == 404, "{method} {path}: {reply}");
                }
            }
        }
    }
}

fn example_crds(controller: &str) -> String {
    std::fs::read_to_string(repository(&format!("templates/reconcile-{controller}/crd.yaml"))).unwrap()
}

fn recorder(t: &Test) -> Proxy {
    t.proxy(|_| Fault::None)
}

fn through(t: &Test, proxy: &Proxy, line: &str) -> Output {
    t.kubeplan(line).kubeconfig(&proxy.kubeconfig).run()
}

/// A proxy that lets somebody else `interfere` just before the first write arrives.
fn racing(t: &Test, interfere: impl FnOnce() + Send + 'static) -> Proxy {
    let mut interfere = Some(interfere);
    t.proxy(move |request| {
        interfere.take_if(|_| request.is_write()).into_iter().for_each(|interfere| interfere());
        Fault::None
    })
}

/// A proxy that refuses some requests as RBAC would.
fn forbidding(t: &Test, refused: impl Fn(&Request) -> bool + Send + 'static) -> Proxy {
    let message = r#"forbidden: User "u" cannot do that to resource "r""#;
    let status = json!({"kind": "Status", "status": "Failure", "code": 403, "reason": "Forbidden", "message": message});
    t.proxy(move |request| if refused(request) { Fault::Answer(403, status.to_string()) } else { Fault::None })
}

fn statuses(proxy: &Proxy) -> Vec<u16> {
    proxy.writes().iter().filter_map(|request| request.status).collect()
}

/// Checks the promise of every controller: a dry run writes nothing and shows what the real run then does, and a
/// second real run writes nothing. Returns the real run's document.
#[track_caller]
fn settles(t: &Test, line: &str) -> Value {
    let proxy = recorder(t);
    let planned = through(t, &proxy, &format!("{line} --dry-run --exit-code -o json")).exits(3).json();
    assert_eq!(proxy.writes().len(), 0);
    let done = through(t, &proxy, &format!("{line} -o json")).succeeds().json();
    let changes = |document: &Value, result: &str| {
        let times = regex::Regex::new(r"\d{4}-\d\d-\d\dT[\d:]+Z").unwrap();
        let change = |change: &Value| {
            assert_eq!((&change["result"], &change["checked"]), (&json!(result), &json!("server")), "{change}");
            let facts = json!([change["action"], change["kind"], change["name"], change["phase"], change["patch"]]);
            times.replace_all(&facts.to_string(), "TIME").into_owned()
        };
        document["changes"].as_array().unwrap().iter().map(change).collect::<Vec<_>>()
    };
    assert_eq!(changes(&planned, "planned"), changes(&done, "done"));
    proxy.clear();
    through(t, &proxy, line).succeeds().prints("No changes.");
    assert_eq!(proxy.writes().len(), 0);
    done
}

/// Waits until a field of an object has a value.
#[track_caller]
fn becomes(t: &Test, object: &str, pointer: &str, value: Value) {
    let holds = || t.find(object).is_some_and(|object| *object.pointer(pointer).unwrap_or(&Value::Null) == value);
    eventually(&format!("{pointer} of {object} is {value}"), holds);
}

/// Stops a watch, which must end well.
#[track_caller]
fn stop(mut watch: Running, signal: Signal) -> Printed {
    watch.signal(signal).wait().succeeds()
}

/// The findings of one type.
fn findings(document: &Value, topic: &str) -> Vec<Value> {
    document["findings"].as_array().unwrap().iter().filter(|finding| finding["type"] == topic).cloned().collect()
}

/// The documents of `--watch -o json`.
fn documents(output: &Printed) -> Vec<Value> {
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A transcript without the server's port.
fn transcript(output: &Printed) -> String {
    regex::Regex::new(r"https://127\.0\.0\.1:\d+").unwrap().replace_all(&output.transcript(), "SERVER").into_owned()
}

fn merged(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}

#[test]
fn contradictory_flags_are_usage_errors() {
    let t = Test::offline();
    for line in [
        "experiment e -A",
        "experiment -A -n a",
        "inputs --exit-code",
        "inputs --watch --dry-run --exit-code",
        "inputs --watch -o markdown",
        "profiles -f sandbox.yaml --assign",
        "operator",
        "operator o --stop --watch",
    ] {
        t.run(&format!("reconcile {line}")).exits(2);
    }
}
