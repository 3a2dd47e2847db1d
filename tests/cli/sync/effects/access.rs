//! `access`.

use super::*;

fn allowing(name: &str, resource: &str, verbs: &[&str]) -> Value {
    role(name).with(json!({"rules": [{"apiGroups": [""], "resources": [resource], "verbs": verbs}]}))
}

fn may_read_secrets(t: &Test) -> bool {
    t.kubectl("auth can-i get secrets --as system:serviceaccount:$NS:ci").code == 0
}

#[test]
fn a_subject_that_gains_secrets_wildcards_or_an_escalating_verb_is_named() {
    let t = Test::new();
    let bound = binding("b", "Role", "r", "ci");
    assert_eq!(t.effects(&[role("r"), bound.clone(), allowing("unbound", "secrets", &["get"])], "", "access"), NONE);
    t.sync(&[role("r"), bound.clone()], "").succeeds();
    for (resource, verb, gain) in [
        ("secrets", "get", "access to Secrets"),
        ("pods", "*", "wildcard permissions"),
        ("users", "impersonate", "the verb impersonate"),
    ] {
        let said = format!("Role/r: ServiceAccount $NS/ci gains, in namespace $NS: {gain}");
        assert_eq!(t.effects(&[allowing("r", resource, &[verb]), bound.clone()], "", "access"), [said]);
    }
    let edit = t.effects(&[binding("edit", "ClusterRole", "edit", "ci")], "", "access").concat();
    assert!(
        edit.starts_with("RoleBinding/edit: ServiceAccount $NS/ci gains, in namespace $NS: access to Secrets"),
        "{edit}"
    );
    assert_eq!(t.effects(&[binding("view", "ClusterRole", "view", "ci")], "", "access"), NONE);

    assert!(!may_read_secrets(&t));
    let reader = allowing("r", "secrets", &["get"]);
    t.sync(&[reader.clone(), bound.clone()], "").succeeds();
    eventually("it may read Secrets", || may_read_secrets(&t));
    assert_eq!(
        t.effects(&[reader.annotated("a", "b"), bound, binding("again", "Role", "r", "ci")], "", "access"),
        NONE
    );
}

#[test]
fn a_cluster_role_reaches_the_subjects_of_those_that_aggregate_it() {
    let t = Test::new();
    let selectors = json!({"clusterRoleSelectors": [{"matchLabels": {"$NS": "yes"}}]});
    t.create(object("rbac.authorization.k8s.io/v1", "ClusterRole", "$NS", json!({"aggregationRule": selectors})));
    t.create(binding("theirs", "ClusterRole", "$NS", "ci"));
    let part = |label: &str| {
        [allowing("$NS-part", "secrets", &["get"])
            .with(json!({"kind": "ClusterRole", "metadata": {"labels": {"$NS": label}}}))]
    };
    assert_eq!(t.effects(&part("no"), "", "access"), NONE);
    assert_eq!(
        t.effects(&part("yes"), "", "access"),
        ["ClusterRole/$NS-part: ServiceAccount $NS/ci gains, in namespace $NS: access to Secrets"]
    );
    t.sync(&part("yes"), "").succeeds();
    eventually("it may read Secrets", || may_read_secrets(&t));
}

#[test]
fn a_service_that_becomes_reachable_from_outside_is_named_once() {
    let t = Test::new();
    let of = |spec: Value| [service("web").with(json!({"spec": spec}))];
    assert_eq!(t.effects(&of(json!({})), "", "access"), NONE);
    t.sync(&of(json!({})), "").succeeds();
    for (spec, how) in [
        (json!({"externalIPs": ["192.0.2.1"]}), "at an external IP"),
        (json!({"type": "NodePort"}), "through a port on every node"),
    ] {
        assert_eq!(
            t.effects(&of(spec), "", "access"),
            [format!("Service/web: it becomes reachable from outside the cluster, {how}")]
        );
    }
    let backend = json!({"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}});
    let ingress = object("networking.k8s.io/v1", "Ingress", "i", json!({"spec": backend}));
    assert_eq!(
        t.effects(&[service("web"), ingress], "", "access"),
        ["Ingress/i: it makes Service $NS/web reachable from outside the cluster"]
    );
    t.sync(&of(json!({"type": "NodePort"})), "").succeeds();
    assert!(t.get("Service/web")["spec"]["ports"][0]["nodePort"].is_number());
    assert_eq!(t.effects(&of(json!({"type": "NodePort", "sessionAffinity": "ClientIP"})), "", "access"), NONE);
}
