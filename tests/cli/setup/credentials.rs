//! Who the server takes us for. A user without permissions is refused by name, which shows who that is.

use std::fs;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use rcgen::{CertificateParams, DnType, Issuer, KeyPair};
use serde_json::{Value, json};

use crate::support::{Command, Fault, Proxy, Test, eventually};

fn list_as(t: &Test, user: Value) -> Command {
    t.kubeplan("list").kubeconfig(t.kubeconfig_with("user", |file| file["users"][0]["user"] = user))
}

/// A client certificate from the sandbox's authority, and its key.
fn certificate(t: &Test, user: &str, group: &str) -> (String, String) {
    let key = KeyPair::from_pem(&fs::read_to_string(t.sandbox_folder().join("ca.key")).unwrap()).unwrap();
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "kubeplan sandbox CA");
    let mut client = CertificateParams::default();
    client.distinguished_name.push(DnType::CommonName, user);
    client.distinguished_name.push(DnType::OrganizationName, group);
    let client_key = KeyPair::generate().unwrap();
    (client.signed_by(&client_key, &Issuer::new(authority, key)).unwrap().pem(), client_key.serialize_pem())
}

/// A user whose plugin notes each of its runs in `runs`, and prints the status that is in `status.json`.
fn plugin(t: &Test, status: Value) -> Value {
    t.write("status.json", status.to_string());
    t.script(
        "../home/bin/plugin",
        r#"
        echo "$1 $GREETING $KUBERNETES_EXEC_INFO" >>runs
        printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": %s}' "$(cat status.json)"
        "#,
    );
    json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1", "command": "bin/plugin", "args": ["login"],
        "env": [{"name": "GREETING", "value": "hello"}], "provideClusterInfo": true,
    }})
}

fn through(t: &Test, proxy: &Proxy, user: Value) -> PathBuf {
    t.kubeconfig_with("proxied", |file| {
        file["clusters"][0]["cluster"]["server"] = json!(proxy.server.url);
        file["users"][0]["user"] = user;
    })
}

#[test]
fn client_certificates_are_inline_or_beside_the_kubeconfig() {
    let t = Test::new();
    let (chain, key) = certificate(&t, "ada", "system:masters");
    let inline = json!({"client-certificate-data": STANDARD.encode(chain), "client-key-data": STANDARD.encode(key)});
    list_as(&t, inline).run().succeeds();

    let (chain, key) = certificate(&t, "grace", "visitors");
    t.write("../home/grace.crt", chain);
    t.write("../home/grace.key", key);
    let files = json!({"client-certificate": "grace.crt", "client-key": "grace.key"});
    list_as(&t, files).run().fails().says(r#"User "grace""#);
}

#[test]
fn a_token_file_beats_a_token_and_may_end_in_a_line_break() {
    let t = Test::new();
    t.write("../home/token", format!("{}\n", t.token()));
    list_as(&t, json!({"tokenFile": "token", "token": "stale"})).run().succeeds();
}

#[test]
fn a_plugin_runs_once_and_is_told_about_the_cluster() {
    let t = Test::new();
    list_as(&t, plugin(&t, json!({"token": t.token(), "expirationTimestamp": "2999-01-01T00:00:00Z"})))
        .run()
        .succeeds();
    let runs = t.read("runs");
    assert_eq!(runs.lines().count(), 1);
    let request: Value = serde_json::from_str(runs.strip_prefix("login hello ").unwrap()).unwrap();
    assert_eq!(request["spec"]["interactive"], false);
    assert_eq!(request["spec"]["cluster"]["server"], t.server());
}

#[test]
fn a_plugin_runs_again_when_its_token_has_expired() {
    let t = Test::new();
    let user = plugin(&t, json!({"token": "first", "expirationTimestamp": "2001-01-01T00:00:00Z"}));
    let (status, renewed) = (t.path("status.json"), json!({"token": t.token()}).to_string());
    let proxy = t.proxy(move |request| {
        fs::write(&status, &renewed).unwrap();
        if request.headers["authorization"] == "Bearer first" { Fault::status(429) } else { Fault::None }
    });
    t.kubeplan("list").kubeconfig(through(&t, &proxy, user)).run().succeeds();
    assert_eq!(t.read("runs").lines().count(), 2);
}

#[test]
fn a_plugin_may_give_a_certificate() {
    let t = Test::new();
    let (chain, key) = certificate(&t, "edsger", "visitors");
    let user = plugin(&t, json!({"clientCertificateData": chain, "clientKeyData": key}));
    list_as(&t, user).run().fails().says(r#"User "edsger""#);
    assert_eq!(t.read("runs").lines().count(), 1);
}

#[test]
fn a_renewed_certificate_is_used_from_then_on() {
    let t = Test::new();
    t.write("held.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}");
    t.run("sync -f held.yaml --name shop").succeeds();
    let expired = |(chain, key)| json!({"clientCertificateData": chain, "clientKeyData": key, "expirationTimestamp": "2001-01-01T00:00:00Z"});
    let user = plugin(&t, expired(certificate(&t, "before", "system:masters")));
    let kubeconfig = t.kubeconfig_with("user", |file| file["users"][0]["user"] = user);
    let mut delete = t.kubeplan("delete --name shop").kubeconfig(kubeconfig).spawn();
    eventually("the delete waits", || t.get("ConfigMap/held")["metadata"]["deletionTimestamp"].is_string());

    fs::rename(t.write("next.json", expired(certificate(&t, "after", "visitors")).to_string()), t.path("status.json"))
        .unwrap();
    let runs = t.read("runs");
    eventually("the plugin has run again", || t.read("runs") != runs);
    t.patch("ConfigMap/held", json!({"metadata": {"finalizers": null}}));
    delete.wait().fails().says(r#"User "after""#);
}

#[test]
fn a_failing_plugin_is_named_and_its_output_is_not_printed() {
    let t = Test::new();
    let run = |command: &str, mode: &str| {
        let exec = json!({
            "apiVersion": "client.authentication.k8s.io/v1beta1", "command": "sh", "args": ["-c", command],
            "interactiveMode": mode,
        });
        list_as(&t, json!({"exec": exec})).run().fails().omits("hunter2")
    };
    run("echo hunter2; echo please log in >&2; exit 7", "Never")
        .says("please log in")
        .says("sh failed (exit status: 7)");
    run("echo hunter2", "Never").says("did not print an ExecCredential");
    run("echo '{\"status\": {}}'", "IfAvailable").says("neither a token nor a certificate");
    run("true", "Always").says("needs a terminal");
    let missing =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "absent", "installHint": "get\nit"});
    list_as(&t, json!({"exec": missing})).run().fails().says("absent was not found").says("get it");
}

#[test]
fn an_oidc_token_and_a_password_are_sent_as_they_are() {
    let t = Test::new();
    let proxy = t.proxy(|_| Fault::status(401));
    let token = format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(r#"{"exp": 32503680000}"#));
    for (user, header) in [
        (json!({"auth-provider": {"name": "oidc", "config": {"id-token": token}}}), format!("Bearer {token}")),
        (json!({"username": "me", "password": "pw"}), format!("Basic {}", STANDARD.encode("me:pw"))),
    ] {
        t.kubeplan("list").kubeconfig(through(&t, &proxy, user)).run().fails();
        assert_eq!(proxy.requests().last().unwrap().headers["authorization"], header);
    }
}

#[test]
fn impersonation_comes_from_flags_or_the_kubeconfig() {
    let t = Test::new();
    t.run("list --as ada -o json").fails().error("forbidden", None).says(r#"User "ada""#);
    t.run("list --as ada --as-group visitors --as-group system:masters").succeeds();

    let proxy = t.proxy(|_| Fault::None);
    let user = json!({
        "token": t.token(), "as": "grace", "as-uid": "7", "as-groups": ["one", "two"],
        "as-user-extra": {"example.com/reason": ["testing"]},
    });
    t.kubeplan("list").kubeconfig(through(&t, &proxy, user)).run().fails().says(r#"User "grace""#);
    let headers = &proxy.requests()[0].headers;
    assert_eq!(headers.get_all("impersonate-group").iter().collect::<Vec<_>>(), ["one", "two"]);
    assert_eq!(headers["impersonate-uid"], "7");
    assert_eq!(headers["impersonate-extra-example.com%2freason"], "testing");
}
