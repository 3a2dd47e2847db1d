//! The `downtime` that a plan predicts, against what a client of the Service sees. `docs/effects.md` has the result.

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use super::*;

/// How long a Pod takes to start.
const START: u8 = 6;
/// A longer time with no answer is an outage. Half of `START`, and well above the moment that kube-proxy takes.
const OUTAGE: f64 = 3.0;

struct Change {
    name: &'static str,
    before: Vec<Value>,
    after: Vec<Value>,
}

fn app(replicas: u32) -> Value {
    on_port(replicas, 8080, "http")
}

fn on_port(replicas: u32, port: u16, name: &str) -> Value {
    let ports = json!({"ports": [{"name": name, "containerPort": port}]});
    web(replicas, &server(port, START)).with_container(probed(port).with(ports))
}

fn updated(workload: Value) -> Value {
    workload.with_container(json!({"env": [{"name": "VERSION", "value": "2"}]}))
}

fn front(target: impl Into<Value>) -> Value {
    service("web").with_spec(json!({"ports": [{"port": 80, "targetPort": target.into()}]}))
}

fn selecting(labels: Value) -> Value {
    front(8080).with_spec(json!({"selector": labels}))
}

fn changes() -> Vec<Change> {
    let change = |name, before: &[Value], after: &[Value]| Change { name, before: before.into(), after: after.into() };
    let of_workload = |name, before, after| change(name, &[front(8080), before], &[front(8080), after]);
    let roll = |name, workload: Value| of_workload(name, workload.clone(), updated(workload));
    let of_service = |name, after| change(name, &[front(8080), app(1)], &[after, app(1)]);
    let rolling = |replicas, limits: Value| app(replicas).with_spec(json!({"strategy": {"rollingUpdate": limits}}));
    let recreated = app(1).with_spec(json!({"strategy": {"type": "Recreate"}}));
    let stateful = |replicas| app(replicas).with(json!({"kind": "StatefulSet"}));
    let daemon = app(1).with(json!({"kind": "DaemonSet", "spec": {"replicas": null}}));
    let surge = json!({"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}});
    let unprobed = |start| deployment("web", 1, running_script(&server(8080, start)));
    let versioned = |version: &str| [selecting(json!({"v": version})), app(1).with_labels(json!({"v": version}))];
    let coloured = |name: &str| [selecting(json!({"name": name})), renamed(app(1), name)];
    let later = |object: Value| object.annotated("kubeplan.dev/wave", "1");
    let [to_green, green] = coloured("green");
    let [narrowed, labelled] = versioned("2");
    let configured = |name: &str| {
        [front(8080), note(name), app(1).with_container(json!({"envFrom": [{"configMapRef": {"name": name}}]}))]
    };
    let two_ports = web(1, &format!("echo ok > /tmp/index.html; httpd -p 9090 -h /tmp; {}", server(8080, 0)));
    let spare = renamed(app(1), "spare");
    vec![
        roll("a roll of one Pod", app(1)),
        roll("a roll of three Pods", app(3)),
        roll("Recreate", recreated.clone()),
        roll("maxSurge 0, one Pod", rolling(1, json!({"maxSurge": 0}))),
        roll("maxSurge 0, two Pods", rolling(2, json!({"maxSurge": 0}))),
        roll("maxUnavailable 1, one Pod", rolling(1, json!({"maxUnavailable": 1}))),
        roll("maxUnavailable 99%, one Pod", rolling(1, json!({"maxUnavailable": "99%"}))),
        roll("maxUnavailable 100%, two Pods", rolling(2, json!({"maxUnavailable": "100%"}))),
        roll("a StatefulSet of one Pod", stateful(1)),
        roll("a StatefulSet of two Pods", stateful(2)),
        roll("a DaemonSet on one node", daemon.clone()),
        roll("a DaemonSet that surges", daemon.with_spec(surge)),
        roll("no probe, and a slow start", unprobed(START)),
        roll("no probe, and a quick start", unprobed(0)),
        of_workload("a roll to Pods that crash", app(1), web(1, CRASH)),
        of_workload("scaled to zero", app(1), app(0)),
        of_workload("scaled down", app(2), app(1)),
        of_workload("replaced for its selector", app(1), renamed(app(1), "web")),
        of_workload("renamed", app(1), renamed(app(1), "next")),
        of_workload("a Deployment becomes a StatefulSet", app(1), stateful(1)),
        of_workload("the Pods move to another port", app(1), on_port(1, 9090, "http")),
        of_service("a selector that matches nothing", selecting(json!({"app": "typo"}))),
        of_service("a port name that no Pod has", front("typo")),
        of_service("a port number that no Pod has", front(9090)),
        of_service("from a port's number to its name", front("http")),
        of_service(
            "another port of the Service",
            service("web").with_spec(json!({"ports": [{"port": 81, "targetPort": 8080}]})),
        ),
        change("selector and label change together", &versioned("1"), &versioned("2")),
        change("a new label, and the selector in a later wave", &[front(8080), app(1)], &[later(narrowed), labelled]),
        change(
            "a port's name changes on both sides",
            &[front("http"), app(1)],
            &[front("www"), on_port(1, 8080, "www")],
        ),
        change(
            "a port's number changes on both sides",
            &[front(8080), app(1)],
            &[front(9090), on_port(1, 9090, "http")],
        ),
        change(
            "a number changes behind its name",
            &[front("http"), app(1)],
            &[front("http"), on_port(1, 9090, "http")],
        ),
        change("to a port that is open and not declared", &[front(8080), two_ports.clone()], &[front(9090), two_ports]),
        change("blue to green at once", &coloured("blue"), &coloured("green")),
        change("blue to green in a later wave", &coloured("blue"), &[later(to_green), green]),
        change("a ConfigMap is renamed", &configured("first"), &configured("second")),
        change(
            "Recreate, beside another Deployment",
            &[front(8080), renamed(recreated.clone(), "web"), spare.clone()],
            &[front(8080), updated(renamed(recreated, "web")), spare],
        ),
    ]
}

/// Whether the plan has the effect, and the longest time in which a Pod got no answer from the Service.
fn measure(change: &Change) -> (bool, f64) {
    let t = RealTest::new();
    t.sync(&change.before, "--wait").succeeds();
    let address = t.get("Service/web")["spec"]["clusterIP"].take();
    let request = format!("timeout 1 wget -q -O /dev/null http://{}", address.as_str().unwrap());
    let script = format!(
        "trap exit TERM; while sleep 0.2; do {request} 2>/dev/null; echo $? $(cut -d' ' -f1 /proc/uptime); done"
    );
    t.create(object("v1", "Pod", "client", json!({"spec": pod_template("client", running_script(&script))["spec"]})));
    let log =
        || t.request("GET", "/api/v1/namespaces/$NS/pods/client/log", None).1.as_str().unwrap_or_default().to_owned();
    eventually("the Service answers", || log().lines().any(|line| line.starts_with("0 ")));

    let report = t.sync(&change.after, "--allow-replace -o json").succeeds().json();
    let is_predicted = column(&report, "effects").to_string().contains(r#""type":"downtime""#);
    // One change never becomes ready. With no probe, Pods are ready long before they answer.
    let _ = t.run("status --name shop --wait --timeout 40s");
    thread::sleep(Duration::from_secs((START + 1).into()));

    let mut last_answer = None;
    let mut longest = 0.0;
    for (code, time) in log().lines().filter_map(|line| line.split_once(' ')) {
        let time: f64 = time.parse().unwrap();
        longest = f64::max(longest, time - last_answer.unwrap_or(time));
        if code == "0" {
            last_answer = Some(time);
        }
    }
    (is_predicted, longest)
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_CLUSTER"]
fn no_outage_is_missed_and_few_alarms_are_false() {
    let open = Mutex::new(changes());
    let results = Mutex::new(Vec::new());
    let next = || open.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                while let Some(change) = next() {
                    let (is_predicted, longest) = measure(&change);
                    println!(
                        "{longest:5.1} s  {}  {}",
                        if is_predicted { "downtime" } else { "none    " },
                        change.name
                    );
                    results.lock().unwrap().push((change.name, is_predicted, longest > OUTAGE));
                }
            });
        }
    });
    let results = results.into_inner().unwrap();
    let wrong = |said: bool| Vec::from_iter(results.iter().filter(|it| it.1 == said && it.2 != said).map(|it| it.0));
    assert!(wrong(false).is_empty() && wrong(true).len() <= 2, "missed: {:?}, false: {:?}", wrong(false), wrong(true));
}
