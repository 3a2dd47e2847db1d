//! `downtime`, and the prunes that wait in order to avoid it. `tests/cli/real_pods/` measures the same on a node.

use serde_json::{Value, json};

use super::fixture::{Case, Verb, sync};
use super::objects::*;
use crate::model::{Certainty, EffectType};

const FORBIDDEN: &str = r#"it is forbidden: User "u" cannot list resource "pods""#;

fn front(selector: Value, target: impl Into<Value>) -> Value {
    let ports = json!([{"port": 80, "targetPort": target.into()}]);
    object("v1", "Service", "front").with(json!({"spec": {"selector": selector, "ports": ports}}))
}

fn web(name: &str, version: &str, container: Value) -> Value {
    let usual = json!({"name": "c", "ports": [{"name": "http", "containerPort": 8080}], "readinessProbe": {}});
    let labels = json!({"app": "web", "v": version});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [usual.with(container)]}});
    object("apps/v1", "Deployment", name).with(json!({"spec": {"replicas": 1, "template": template}}))
}

fn ready() -> Value {
    let status = json!({"name": "c", "ready": true, "state": {"running": {}}});
    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [status]})
}

fn pod_of(workload: &Value, status: Value) -> Value {
    let name = workload["metadata"]["name"].as_str().unwrap();
    let pod = object("v1", "Pod", &format!("{name}-h-1")).with(workload["spec"]["template"].clone());
    let pod = pod.with(json!({"metadata": {"labels": {"pod-template-hash": "h"}}, "status": status}));
    pod.owned_by(&[&object("apps/v1", "ReplicaSet", &format!("{name}-h"))])
}

/// Each workload of `before` has one Pod, with this status.
fn change_with(status: &Value, before: &[Value], after: &[Value]) -> Case {
    let is_workload = |it: &&Value| it["kind"] == "Deployment";
    let pods = before.iter().filter(is_workload).map(|it| pod_of(it, status.clone()));
    let counts = json!({"status": {"readyReplicas": u8::from(*status == ready())}});
    let members = before.iter().map(|it| if is_workload(&it) { it.clone().with(counts.clone()) } else { it.clone() });
    sync(after.to_vec()).members(members).others(pods)
}

fn change(before: &[Value], after: &[Value]) -> Case {
    change_with(&ready(), before, after)
}

/// The messages, with `?` before one that is not certain.
fn downtime(case: &Case) -> String {
    let plan = case.plan();
    assert!(plan.errors.is_empty(), "{:?}", plan.errors);
    let effects = plan.steps().flat_map(|step| &step.change.effects).filter(|it| it.r#type == EffectType::Downtime);
    effects.map(|it| format!("{}{}", if it.certainty == Certainty::Certain { "" } else { "?" }, it.message)).collect()
}

#[test]
fn a_service_needs_a_ready_pod_with_its_labels_and_its_port_after_every_step() {
    const GAP: &str = "Service home/front has no ready Pod for its port 80 until the new ones are ready";
    let all = |target: Value| front(json!({"app": "web"}), target);
    let only = |version: &str| front(json!({"v": version}), 8080);
    let one = web("web", "1", json!({}));
    let two = web("web", "2", json!({}));
    let green = web("green", "2", json!({}));
    let on = |port: u16, name: &str| web("web", "1", json!({"ports": [{"name": name, "containerPort": port}]}));
    let plain = all(json!(8080));
    let named = all(json!("http"));
    let recreated = |it: &Value| it.clone().with(json!({"spec": {"strategy": {"type": "Recreate"}}}));
    let absent = |port: &str| {
        format!("Service home/front leads its port 80 to the port {port}, which none of its Pods has afterwards")
    };
    let check = |before: &[&Value], after: &[&Value], expected: &str| {
        let [before, after] = [before, after].map(|all| Vec::from_iter(all.iter().copied().cloned()));
        assert_eq!(downtime(&change(&before, &after)), expected, "{before:?} to {after:?}");
    };
    check(&[&plain, &one], &[&plain, &two], "");
    check(&[&plain, &one], &[&named, &one], "");
    check(&[&plain, &one], &[&all(json!("www")), &one], &absent("www"));
    check(&[&plain, &one], &[&all(json!(9090)), &one], &format!("?{}", absent("9090")));
    check(&[&plain, &one], &[&plain, &on(9090, "http")], &format!("?{}", absent("8080")));
    check(&[&all(json!(9090)), &one], &[&plain, &one], "");
    check(&[&plain, &one], &[&plain, &web("web", "1", json!({"ports": null}))], "");
    check(&[&named, &one], &[&named, &on(9090, "http")], "");
    check(&[&named, &one], &[&all(json!("www")), &on(8080, "www")], GAP);
    check(&[&plain, &one], &[&all(json!(9090)), &on(9090, "http")], &format!("?{GAP}"));
    let moved = plain.clone().with(json!({"spec": {"ports": [{"port": 81, "targetPort": 8080}]}}));
    check(&[&plain, &one], &[&moved, &one], "Service home/front no longer has its port 80");

    check(&[&only("1"), &one], &[&only("2"), &two], GAP);
    check(&[&only("1"), &one], &[&only("2").wave(1), &two], GAP);
    check(&[&plain, &one], &[&only("2").wave(1), &two], "");
    check(&[&only("1"), &one], &[&only("1"), &two], "Service home/front selects 1 Pod now, and none afterwards");
    check(&[&only("1"), &one], &[&only("2"), &green], GAP);
    check(&[&only("1"), &one], &[&only("2").wave(1), &green], "");
    check(&[&only("1"), &one, &green], &[&only("2"), &green], "");
    check(&[&plain, &one], &[&plain, &green], "");
    check(&[&plain, &one], &[&plain, &green.clone().annotated("kubeplan.dev/wait", "false")], GAP);

    let stops = "its only Pod stops before a new one starts, by the Recreate strategy";
    check(&[&plain, &recreated(&one)], &[&plain, &recreated(&two)], stops);
    check(&[&plain, &recreated(&one), &green], &[&plain, &recreated(&two), &green], "");
    check(&[&recreated(&one), &green], &[&recreated(&two), &green], stops);
    let daemon = |it: &Value| it.clone().with(json!({"kind": "DaemonSet"}));
    let on_one_node = daemon(&one).with(json!({"status": {"desiredNumberScheduled": 1}}));
    check(&[&on_one_node], &[&daemon(&two)], "its only Pod stops before a new one is ready");
    check(&[&daemon(&one)], &[&daemon(&two)], "");
    let worker = web("worker", "1", json!({"ports": null}));
    check(&[&plain, &recreated(&one), &worker], &[&plain, &recreated(&two), &worker], stops);
    let silent = |version| recreated(&web("web", version, json!({"ports": null})));
    check(&[&plain, &silent("1"), &worker], &[&plain, &silent("2"), &worker], stops);
    let exposed = |name| web(name, "1", json!({"ports": [{"containerPort": 8080, "hostPort": 80}]}));
    check(&[&plain, &exposed("web")], &[&plain, &exposed("green")], GAP);
    let ingress = |name: &str| {
        let backend = json!({"service": {"name": name, "port": {"number": 80}}});
        object("networking.k8s.io/v1", "Ingress", "in").with(json!({"spec": {"defaultBackend": backend}}))
    };
    let next = only("2").with(json!({"metadata": {"name": "next", "uid": "next"}}));
    let early = "it moves on to Service home/next before that has a ready Pod";
    check(&[&ingress("front"), &only("1"), &one], &[&ingress("next"), &next, &green], early);
    check(&[&ingress("front"), &only("1"), &one], &[&ingress("next").wave(1), &next, &green], "");
    let unprobed = web("web", "2", json!({"readinessProbe": null}));
    check(&[&plain, &one], &[&plain, &unprobed], "?its new Pods have no readiness probe, so requests may be dropped");
    check(&[&one], &[&unprobed], "");

    let balanced = plain.clone().with(json!({"spec": {"type": "LoadBalancer"}}));
    check(&[&balanced, &one], &[&one], "it loses its load balancer, and the address of that, while its Pods stay");
    check(&[&balanced, &one], &[&config("other")], "");
    check(&[&plain, &one], &[&one], "");
}

#[test]
fn pods_that_are_all_failing_have_nothing_to_lose() {
    let release = |version| {
        let workload = web("web", version, json!({})).with(json!({"spec": {"strategy": {"type": "Recreate"}}}));
        [front(json!({"v": version}), 8080), workload]
    };
    let waiting =
        |reason| json!({"phase": "Pending", "containerStatuses": [{"state": {"waiting": {"reason": reason}}}]});
    let restarted = |at: &str| {
        let status = json!({"name": "c", "ready": true, "restartCount": 4, "state": {"running": {"startedAt": at}}});
        ready().with(json!({"containerStatuses": [status]}))
    };
    for (status, has_downtime) in [
        (ready(), true),
        (waiting("ContainerCreating"), true),
        (waiting("ImagePullBackOff"), false),
        (json!({"phase": "Running"}), false),
        (restarted("2025-12-31T23:59:58Z"), false),
        (restarted("2025-06-01T00:00:00Z"), true),
    ] {
        assert_eq!(!downtime(&change_with(&status, &release("1"), &release("2"))).is_empty(), has_downtime, "{status}");
    }
}

#[test]
fn a_prune_waits_only_for_what_takes_over_from_running_pods() {
    let plain = front(json!({"app": "web"}), 8080);
    let blue = web("blue", "1", json!({}));
    let green = web("green", "2", json!({}));
    let reading = |name: &str| [config(name), web("web", "1", json!({"envFrom": [{"configMapRef": {"name": name}}]}))];
    let renamed = |status| change_with(&status, &[plain.clone(), blue.clone()], &[plain.clone(), green.clone()]);
    let blind = |case: Case| case.refusing(Verb::List, "pods", 403, FORBIDDEN);
    for (name, case, expected) in [
        ("renamed", renamed(ready()), "create green | await green, destroy blue"),
        ("renamed, with Pods hidden", blind(renamed(ready())), "create green | await green, destroy blue"),
        ("renamed while it is down", renamed(json!({"phase": "Running"})), "create green | destroy blue"),
        (
            "behind no Service",
            change(std::slice::from_ref(&blue), std::slice::from_ref(&green)),
            "create green | destroy blue",
        ),
        ("with no successor", change(&[plain.clone(), blue.clone()], std::slice::from_ref(&plain)), "destroy blue"),
        (
            "a ConfigMap, with Pods hidden",
            blind(change(&reading("a"), &reading("b"))),
            "create b | update web | await web, destroy a",
        ),
    ] {
        assert_eq!(case.outline(), expected, "{name}");
    }
    let starting = pod_of(&green, json!({"phase": "Running"}));
    let again = change(&[plain.clone(), blue.clone()], &[plain.clone(), green.clone()])
        .members([green.clone()])
        .others([starting]);
    assert_eq!((again.outline(), downtime(&again)), ("await green, destroy blue".into(), String::new()));
    let [second, workload] = reading("b");
    let unfinished =
        workload.clone().with(json!({"status": {"replicas": 2, "updatedReplicas": 1, "readyReplicas": 1}}));
    let again =
        sync([second.clone(), workload]).members([config("a"), second, unfinished]).others([pod_of(&blue, ready())]);
    assert_eq!(blind(again).outline(), "await web, destroy a");

    let notes = |status| {
        let plan = change_with(&status, &reading("a"), &reading("b")).plan();
        let change = &plan.steps().last().unwrap().change;
        assert_eq!(change.effects, []);
        String::from_iter(change.notes.iter().map(ToString::to_string))
    };
    assert_eq!(notes(ready()), "goes when its old Pods have gone: web-h-1");
    assert_eq!(notes(json!({"phase": "Pending"})), "");
}

#[test]
fn a_rollout_that_finds_no_place_for_a_new_pod_can_never_finish() {
    let claim = |mode: &str| pvc("data").with(json!({"spec": {"accessModes": [mode]}}));
    let mounting = json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]});
    let exposed = json!({"containers": [{"name": "c", "ports": [{"containerPort": 80, "hostPort": 80}]}]});
    let apart = json!([{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}]);
    let apart = json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}});
    let node = |name| cluster_object("v1", "Node", name);
    for (pod, unavailable, others, expected) in [
        (&mounting, 0, vec![claim("ReadWriteOncePod")], "is ReadWriteOncePod"),
        (&mounting, 1, vec![claim("ReadWriteOncePod")], ""),
        (&mounting, 0, vec![claim("ReadWriteOnce")], ""),
        (&exposed, 0, vec![node("a")], "the hostPort 80 needs a node with no old Pod"),
        (&exposed, 0, vec![node("a"), node("b")], ""),
        (&apart, 0, vec![node("a")], "its podAntiAffinity needs a node"),
    ] {
        let spec = json!({"strategy": {"rollingUpdate": {"maxUnavailable": unavailable}}, "template": {"spec": pod}});
        let release = |version| [web("web", version, json!({})).with(json!({"spec": spec}))];
        let plan = change(&release("1"), &release("2")).others(others).plan();
        let effects =
            plan.steps().flat_map(|step| &step.change.effects).filter(|it| it.r#type == EffectType::PodRejected);
        let said = String::from_iter(effects.map(|it| it.message.as_str()));
        assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{pod} {unavailable}: {said}");
    }
}
