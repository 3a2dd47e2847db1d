//! Services that ask for a fixed address or port. All tests share one cluster, so each takes its own numbers.

use crate::sync::fixtures::*;

pub fn node_port(t: &Test, name: &str, offset: u64) -> Value {
    // The server allocates from the top of the range, and leaves these for fixed numbers.
    let spec = json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 30_001 + offset}]});
    service(name).with(json!({"spec": spec})).in_namespace(&t.ns)
}

fn at(name: &str, host: u8) -> Value {
    service(name).with(json!({"spec": {"clusterIP": format!("10.96.0.{host}")}}))
}

#[test]
fn a_member_that_blocks_a_write_is_pruned_first() {
    let t = Test::new();
    t.settle(&[node_port(&t, "old", 1), note("other")], "");
    let report = t.settle(&[node_port(&t, "new", 1)], "-o json").json();
    assert_eq!(actions(&report), ["destroy Service/old", "create Service/new", "destroy ConfigMap/other"]);
}

#[test]
fn a_port_moves_between_two_services_that_stay() {
    let t = Test::new();
    t.settle(&[node_port(&t, "b", 3), service("a")], "");
    let report = t.settle(&[node_port(&t, "b", 4), node_port(&t, "a", 3)], "-o json").json();
    assert_eq!(actions(&report), ["update Service/b", "update Service/a"]);
}

#[test]
fn a_cluster_ip_passes_from_a_member_that_gives_it_up() {
    let t = Test::new();
    t.settle(&[at("old", 80), at("other", 81)], "");
    let renamed = t.settle(&[at("new", 80), at("other", 81)], "-o json").json();
    assert_eq!(actions(&renamed), ["destroy Service/old", "create Service/new"]);
    let moved = t.settle(&[at("other", 80)], "--allow-replace -o json").json();
    assert_eq!(actions(&moved), ["destroy Service/new", "replace Service/other"]);
}

#[test]
fn an_address_that_nobody_gives_up_is_refused_in_the_plan() {
    let t = Test::new();
    t.create(at("theirs", 82));
    let port = |name, offset| node_port(&t, name, offset);
    let unsaid = service("p").with(json!({"spec": {"type": "NodePort"}}));
    t.settle(&[at("a", 83), at("b", 84), port("p", 5), port("q", 6)], "");
    for (objects, code, name, complaint) in [
        (vec![at("new", 82)], "address-conflict", "new", "already allocated to Service $NS/theirs"),
        (
            vec![at("a", 85), at("b", 85)],
            "address-conflict",
            "b",
            "Service $NS/a and Service $NS/b both ask for \"10.96.0.85\"",
        ),
        (vec![port("x", 7), port("y", 7)], "address-conflict", "y", "both ask for 30008"),
        (vec![at("a", 84), at("b", 83)], "address-conflict", "a", "wait for one another's"),
        (vec![port("p", 6), port("q", 5)], "address-conflict", "p", "wait for one another's"),
        (
            vec![port("new", 5).with(json!({"spec": {"externalTrafficPolicy": "local"}}))],
            "rejected",
            "new",
            "Unsupported value",
        ),
        (vec![unsaid, port("new", 5)], "address-conflict", "new", "already allocated to Service $NS/p"),
    ] {
        t.sync(&objects, "--allow-replace --dry-run -o json")
            .fails()
            .error(code, &*format!("Service $NS/{name}"))
            .says(complaint);
    }
}

#[test]
fn an_empty_address_leaves_the_choice_to_the_server() {
    let t = Test::new();
    let open = |name| service(name).with(json!({"spec": {"clusterIP": ""}}));
    t.sync(&[open("a"), open("b")], "-v").succeeds().prints("clusterIP: \"(assigned by the server)\"");
}

#[test]
fn an_edit_of_the_port_behind_a_fixed_node_port_is_undone() {
    let t = Test::new();
    t.settle(&[node_port(&t, "web", 8)], "");
    t.patch("Service/web", json!([{"op": "replace", "path": "/spec/ports/0/port", "value": 8080}]));
    t.settle(&[node_port(&t, "web", 8)], "").prints("undoes an edit by someone-else");
    let ports = json!([{"port": 80, "targetPort": 80, "nodePort": 30_009, "protocol": "TCP"}]);
    assert_eq!(t.get("Service/web")["spec"]["ports"], ports);
}
