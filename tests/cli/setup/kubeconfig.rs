//! Which cluster a command goes to.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Command, Fault, Test};

const SYNC: &str = "sync -f - --name shop";
const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}";

/// The command as it would run in a Pod of the test's cluster and namespace.
fn in_pod(t: &Test, command: Command) -> Command {
    t.write("account/token", t.token());
    t.write("account/namespace", "$NS");
    fs::copy(t.sandbox_folder().join("ca.crt"), t.path("account/ca.crt")).unwrap();
    command
        .without_env("KUBECONFIG")
        .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .env("KUBERNETES_SERVICE_PORT", t.server().rsplit(':').next().unwrap())
        .env("KUBEPLAN_SERVICE_ACCOUNT_DIR", t.path("account"))
}

#[test]
fn with_no_kubeconfig_it_suggests_the_sandbox_and_does_not_start_it() {
    let t = Test::offline();
    t.run("list -o json").fails().error("invalid-kubeconfig", None).says("no kubeconfig").says("--sandbox");
    t.kubeplan("list").kubeconfig("gone:also-gone").run().fails().says("gone:also-gone").says("--sandbox");
    assert!(!t.sandbox_folder().exists());
}

#[test]
fn a_list_of_files_is_merged_and_the_first_to_set_something_wins() {
    let t = Test::new();
    t.write("empty", "");
    t.write("blank", "{current-context: '', clusters: null, users: []}");
    t.write(
        "first",
        "
        current-context: mine
        contexts: [{name: mine, context: {cluster: sandbox, user: sandbox, namespace: $NS}}]
        ",
    );
    t.write("last", "{current-context: other, users: [{name: sandbox, user: {token: wrong}}]}");
    let list = format!("missing::empty:blank:first:{}:last", t.kubeconfig().display());
    let output = t.kubeplan(SYNC).stdin(SETTINGS).kubeconfig(list).run().succeeds().transcript();
    assert!(output.contains("mine") && output.contains(t.server()), "the plan names its context and server: {output}");
    assert!(t.exists("ConfigMap/settings"));
}

#[test]
fn flags_beat_the_variable_which_beats_the_home_folder() {
    let t = Test::new();
    let two = t.kubeconfig_with("two", |file| {
        file["current-context"] = json!("broken");
        file["contexts"].as_array_mut().unwrap().push(json!({"name": "broken", "context": {"cluster": "none"}}));
    });
    fs::create_dir(t.home().join(".kube")).unwrap();
    fs::copy(t.kubeconfig(), t.home().join(".kube/config")).unwrap();

    t.kubeplan("list").without_env("KUBECONFIG").run().succeeds();
    t.kubeplan("list").kubeconfig(&two).run().fails().says("no cluster \"none\", which context broken names");
    t.kubeplan("list --context sandbox").kubeconfig(&two).run().succeeds();
    t.kubeplan("list --context typo").kubeconfig(&two).run().fails().says("no context typo").says("sandbox, broken");
    t.kubeplan("list --kubeconfig").arg(t.kubeconfig()).kubeconfig(&two).run().succeeds();
    t.run("list --kubeconfig missing -o json").fails().error("unreadable-file", None).says("kubeconfig missing");
}

#[test]
fn in_a_pod_it_uses_the_service_account_but_never_in_place_of_a_broken_kubeconfig() {
    let t = Test::new();
    let sync = || in_pod(&t, t.kubeplan(SYNC).stdin(SETTINGS));
    sync().kubeconfig(t.write("broken", "clusters: {")).run().fails().says("malformed");
    sync().kubeconfig(t.write("empty", "")).run().fails().says("no current context");
    sync().kubeconfig("missing").run().fails().says("no kubeconfig");
    sync().arg("--context=prod").run().fails().says("no kubeconfig");
    let home = t.write("home/.kube/config", "clusters: {");
    sync().env("HOME", home.ancestors().nth(2).unwrap()).run().fails().says("malformed");
    assert!(!t.exists("ConfigMap/settings"));

    sync().run().succeeds();
    assert!(t.exists("ConfigMap/settings"));
}

#[test]
fn a_mistake_is_named_and_no_credential_is_printed() {
    const SECRET: &str = "hunter2";
    let t = Test::new();
    let (cluster, user) = ("/clusters/0/cluster", "/users/0/user");
    for (entry, fields, complaint) in [
        (user, json!({"exec": SECRET}), "is malformed"),
        (user, json!({"token": "hunter2\nmore"}), "control character"),
        (user, json!({"token": SECRET}), "Unauthorized"),
        (user, json!({"token": "", "tokenFile": "gone"}), "cannot read the tokenFile"),
        (user, json!({"client-key-data": "hunter2!"}), "client-key-data is not valid base64"),
        (user, json!({"client-certificate-data": "aHVudGVyMg=="}), "no client-key"),
        (
            user,
            json!({"client-certificate-data": "aHVudGVyMg==", "client-key-data": "aHVudGVyMg=="}),
            "client-key is not",
        ),
        (
            user,
            json!({"token": "", "auth-provider": {"name": "gcp", "config": {"access-token": SECRET}}}),
            "exec plugin",
        ),
        (user, json!({"as-groups": ["staff"]}), "without a user"),
        (cluster, json!({"server": ""}), "has no server"),
        (cluster, json!({"server": "ftp://me:hunter2@127.0.0.1"}), "not an http:// or https:// URL"),
        (cluster, json!({"server": "https://127.0.0.1:99999"}), "not an http:// or https:// URL"),
        (cluster, json!({"proxy-url": "ftp://me:hunter2@127.0.0.1"}), "proxy-url is not"),
        (cluster, json!({"certificate-authority-data": "aHVudGVyMg=="}), "not a PEM certificate"),
        (cluster, json!({"insecure-skip-tls-verify": true}), "both"),
    ] {
        let kubeconfig = t.kubeconfig_with("mistaken", |file| {
            let Value::Object(fields) = fields else { unreachable!() };
            file.pointer_mut(entry).unwrap().as_object_mut().unwrap().extend(fields);
        });
        t.kubeplan("list").kubeconfig(kubeconfig).run().fails().says(complaint).omits(SECRET).omits(t.token());
    }
}

#[test]
fn a_kubeconfig_may_start_with_a_byte_order_mark() {
    let t = Test::new();
    let text = format!("\u{feff}{}", fs::read_to_string(t.kubeconfig()).unwrap());
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        fs::write(t.path("marked"), bytes).unwrap();
        t.kubeplan("list").kubeconfig(t.path("marked")).run().succeeds();
    }
}

#[test]
fn each_sort_of_mistake_has_its_code() {
    let t = Test::new();
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "false"});
    for (user, code) in [
        (json!({"as-groups": ["staff"]}), "invalid-kubeconfig"),
        (json!({"client-certificate": "gone"}), "unreadable-file"),
        (json!({"tokenFile": "gone"}), "login-failed"),
        (json!({"exec": exec}), "login-failed"),
    ] {
        let kubeconfig = t.kubeconfig_with("mistaken", |file| file["users"][0]["user"] = user);
        t.kubeplan("list -o json").kubeconfig(kubeconfig).run().fails().error(code, None);
    }
}

#[test]
fn the_server_may_have_a_path_prefix() {
    let t = Test::new();
    let proxy = t.proxy(|request| match request.url.strip_prefix("/k8s/clusters/one") {
        Some(url) => Fault::Rewrite(url.into()),
        None => Fault::status(404),
    });
    let server = format!("{}/k8s/clusters/one/", proxy.server.url.replace("://", "://me:hunter2@"));
    let kubeconfig = t.kubeconfig_with("prefixed", |file| file["clusters"][0]["cluster"]["server"] = json!(server));
    t.kubeplan(SYNC).stdin(SETTINGS).kubeconfig(kubeconfig).run().succeeds().omits("hunter2");
    assert!(t.exists("ConfigMap/settings"));
    for request in proxy.requests() {
        assert_eq!(request.headers["user-agent"], concat!("kubeplan/", env!("CARGO_PKG_VERSION")));
    }
}

#[test]
fn what_kubectl_reads_means_the_same() {
    let t = Test::new();
    t.write("authority", fs::read_to_string(t.sandbox_folder().join("ca.crt")).unwrap());
    t.write("blank", "");
    t.kubeplan(SYNC).stdin(SETTINGS).run().succeeds();
    let usual = "
current-context: c
clusters: [{name: c, cluster: {server: SERVER, certificate-authority: authority}}]
contexts: [{name: c, context: {cluster: c, user: u, namespace: $NS}}]
users:
- {name: u, user: {token: TOKEN}}
";
    for ending in [
        "- {name: other, user: {auth-provider: {name: oidc, config: null}}}",
        "- {name: other, user: {auth-provider: {config: {id-token: null}}, as-user-extra: {reason: null}}}",
        "- {user: {exec: {args: [null], env: [{name: A, value: null}], provideClusterInfo: yes}}}",
        "- null",
        "users: [{name: u, user: {token: TOKEN, tokenFile: gone}}]",
        "users: [{name: u, user: {token: TOKEN, tokenFile: blank}}]",
        "users: [{name: u, user: {token: stale, token: TOKEN}}]",
        "clusters: [{name: c, cluster: {server: SERVER, insecure-skip-tls-verify: on}}]",
        "contexts: [{name: b, context: &b {user: x, namespace: $NS}}, {name: c, context: {<<: *b, cluster: c, user: u}}]",
    ] {
        let text =
            format!("{usual}{ending}").replace("SERVER", t.server()).replace("TOKEN", &json!(t.token()).to_string());
        let kubeconfig = t.write("odd", text);
        t.program("kubectl", "get configmap settings").kubeconfig(&kubeconfig).run().succeeds();
        t.kubeplan("status --name shop").kubeconfig(&kubeconfig).run().succeeds();
    }
}

#[test]
fn in_a_pod_a_context_with_no_namespace_has_that_of_the_pod() {
    let t = Test::new();
    let plan = |namespace: Value| {
        let kubeconfig = t.kubeconfig_with("pod", |file| file["contexts"][0]["context"]["namespace"] = namespace);
        in_pod(&t, t.kubeplan("diff -f - --name shop -o json").stdin(SETTINGS)).kubeconfig(kubeconfig)
    };
    let namespace = |command: Command| command.run().succeeds().json()["set"]["namespace"].take();
    assert_eq!(namespace(plan(Value::Null)), t.ns);
    assert_eq!(namespace(plan(Value::Null).env("POD_NAMESPACE", "kube-public")), "kube-public");
    assert_eq!(namespace(plan(Value::Null).without_env("KUBERNETES_SERVICE_HOST")), "default");
    assert_eq!(namespace(plan(json!("default"))), "default");
    assert_eq!(namespace(plan(Value::Null).arg("--sandbox")), "default");
}
