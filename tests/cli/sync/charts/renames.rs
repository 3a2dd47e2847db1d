//! A made-up password whose Secret, key or user gets another name.

use super::*;

#[test]
fn a_password_is_not_replaced_unasked_because_its_secret_or_key_is_renamed() {
    let t = Test::new();
    t.chart("app", &[secret("{{ .Values.name }}", json!({"{{ .Values.key }}": "{{ randAlphaNum 20 }}"}))]);
    t.upgrade(json!({"name": "a", "key": "pw"}));
    for (name, key) in [("b", "pw"), ("b", "password"), ("c", "other")] {
        t.with_values(json!({"name": name, "key": key}));
        let refused = t.run("sync -o json").fails().error("unstable-chart", &*format!("Secret $NS/{name}"));
        t.run("sync --no-prune").fails();
        t.run(&format!("sync --dry-run --regenerate Secret/{name}")).succeeds();
        t.follow_hint(&refused);
        t.run("sync").succeeds();
    }
    t.chart("app", &[secret("d", json!({"other": "{{ .Values.given }}", "more": "{{ randAlphaNum 20 }}"}))]);
    t.upgrade(json!({"given": t.secret("c", "other")}));
}

#[test]
fn a_new_password_takes_the_place_of_no_constant_and_of_nobody_elses_key() {
    let t = Test::new();
    let random = "{{ randAlphaNum 16 }}";
    t.chart("app", &[secret("db", json!({"pw": random, "host": "mail.example.com"}))]);
    t.upgrade(json!({}));
    let password = t.secret("db", "pw");
    t.patch("Secret/db", json!({"stringData": {"theirs": "0123456789abcdef"}}));
    t.chart("app", &[secret("db", json!({"pw": random, "cookie": random}))]);
    t.upgrade(json!({}));
    assert_eq!(t.secret("db", "pw"), password);
}

#[test]
fn a_new_user_does_not_get_the_password_of_one_who_has_left() {
    let t = Test::new();
    let users = "{{ range .Values.users }}user={{ . }} password={{ randAlphaNum 20 }}\n{{ end }}";
    t.chart("app", &[secret("users", json!({"all": users}))]);
    t.upgrade(json!({"users": ["al", "bo"]}));
    let before = t.secret("users", "all");
    t.with_values(json!({"users": ["al", "cy"]}));
    t.run("sync -o json").fails().error("unstable-chart", "Secret $NS/users").says("remove it in one sync");
    t.upgrade(json!({"users": ["al"]}));
    t.upgrade(json!({"users": ["al", "cy"]}));
    let after = t.secret("users", "all");
    let is_same = before.split("password=").zip(after.split("password=")).skip(1).map(|(a, b)| a[..20] == b[..20]);
    assert_eq!(Vec::from_iter(is_same), [true, false]);
}

#[test]
fn the_users_of_a_custom_resource_are_not_told_by_their_position() {
    let t = Test::new();
    let free = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": free}});
    let crd = crd(&[]).with(json!({"spec": {"versions": [version]}}));
    let sync = |users: [&str; 2]| {
        let users = users.map(|user| json!({"user": user, "password": "{{ randAlphaNum 20 }}"}));
        t.chart("app", &[crd.clone(), object("$NS.example.com/v1", "Widget", "db", json!({"users": users}))]);
        t.with_values(json!({}));
        t.run("sync").succeeds();
        let users = t.get("Widget/db")["users"].take();
        [0, 1].map(|index| users[index]["password"].clone())
    };
    let [al, bo] = sync(["al", "bo"]);
    assert_eq!(sync(["bo", "al"]), [bo.clone(), al.clone()]);
    let [cy, same] = sync(["cy", "al"]);
    assert!(cy != bo && same == al);
}
