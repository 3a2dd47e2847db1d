//! Secret values stay out of all output.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::sync::fixtures::*;

#[track_caller]
fn hides(output: Printed, values: &[&str]) -> Printed {
    values.iter().fold(output, |output, value| output.omits(value).omits(STANDARD.encode(value).trim_end_matches('=')))
}

#[test]
fn no_format_shows_a_secret_value_and_each_shows_which_key_changes() {
    let t = Test::new();
    let values = ["old-password", "new-password", "same-value", "dropped-value"];
    t.declare(&[
        secret("db", json!({"password": values[0], "same": values[2], "dropped": values[3]})),
        secret("other", json!({"a": values[0]})),
    ]);
    t.kubectl("apply -f app.yaml").succeeds();
    t.run(&format!("{SYNC} --dry-run")).fails();
    let next =
        [secret("db", json!({"password": values[1], "same": values[2]})), secret("new", json!({"a": values[1]}))];
    for format in ["text", "json", "markdown"] {
        hides(t.sync(&next, &format!("--adopt -v --dry-run --save-plan plan.json -o {format}")).succeeds(), &values)
            .prints("password")
            .omits("same:");
        assert!(values.iter().all(
            |value| !t.read("plan.json").contains(value) && !t.read("plan.json").contains(&STANDARD.encode(value))
        ));
    }
    hides(t.settle(&next, "--adopt -v"), &values);
    hides(t.run("delete --name shop -v -o json").succeeds(), &values);
}

#[test]
fn errors_that_would_quote_a_secret_do_not() {
    let t = Test::new();
    t.write("app.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {pin: 918273}\n");
    hides(t.run(&format!("{SYNC} -o json")).fails(), &["918273"]).says("app.yaml:4");
    for (doubled, code) in [
        ("stringData:\n  pin: first-pin\n  pin: second-pin", 0),
        ("stringData: {pin: first-pin}\nstringData: {pin: second-pin}", 0),
        ("stringData: {pin: first-pin}\napiVersion: v1\nkind: ConfigMap\nstringData: {}", 1),
        ("stringData: {pin: second-pin}\n...\n  pin: first-pin", 0),
    ] {
        t.write("app.yaml", format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\n{doubled}\n"));
        hides(t.run("validate -f app.yaml").exits(code), &["first-pin", "second-pin"]).says("is ignored");
    }
    let broken = secret("s", json!({".dockerconfigjson": "not-json-at-all"}))
        .with(json!({"type": "kubernetes.io/dockerconfigjson"}));
    hides(t.sync(&[broken], "-o json").fails(), &["not-json-at-all"]).says("dockerconfigjson");

    let with_token = |token| [job("once", json!({"env": [{"name": "TOKEN", "value": token}]}))];
    t.sync(&with_token("first-token"), "").succeeds();
    hides(t.sync(&with_token("second-token"), "-o json").fails(), &["first-token", "second-token"])
        .error("immutable-field", "Job.batch $NS/once");
}

#[test]
fn a_webhook_that_echoes_a_secret_is_masked() {
    let t = Test::new();
    let server = t.webhook(|request| Verdict::Deny(format!("bad: {}", request["object"]["data"])));
    t.create(webhook("Validating", server.client_config(), &["secrets"]));
    eventually("the webhook is called", || t.sync(&[secret("s", json!({"a": "echoed-value"}))], "--dry-run").code == 1);
    hides(t.run(&format!("{SYNC} -o json")).fails(), &["echoed-value"])
        .error("admission-denied", "Secret $NS/s")
        .says("bad: {\"a\":\"(secret)\"}");
}

#[test]
fn a_secret_variable_stays_masked_after_it_changed_and_without_the_template() {
    let t = Test::new();
    let header =
        object("kubeplan.dev/v1", "Template", "shop", json!({"spec": {"vars": {"password": {"secret": true}}}}));
    let settings = config(
        "settings",
        json!({"conf": "host db\npassword ${{ vars.password }}\n", "basic": "${{ ('u:' ~ vars.password) | b64encode }}"}),
    );
    let web = deployment(
        "web",
        0,
        json!({"args": ["--db=pg://u:${{ vars.password }}@db"], "env": [{"name": "P", "value": "${{ vars.password }}"}]}),
    );
    let values = ["first-password", "second-password", "u:first-password", "u:second-password"];
    let objects = [header.clone(), settings, web];
    hides(t.sync(&objects, "-v --var password=first-password").succeeds(), &values);
    hides(t.sync(&objects, "-d -o json --var password=second-password").succeeds(), &values);
    hides(t.sync(&objects, "--var password=second-password").succeeds(), &values)
        .prints("pg://u:(secret)@db")
        .prints("host db");
    hides(t.run("delete --name shop --dry-run -v").succeeds(), &values);
    hides(
        t.sync(&[header, config("settings", json!({"conf": "none"}))], "-v --var password=third").succeeds(),
        &values,
    );
}

#[test]
fn a_secret_variable_stays_masked_when_it_moves_or_a_rollback_revives_it() {
    let t = Test::new();
    let header =
        object("kubeplan.dev/v1", "Template", "shop", json!({"spec": {"vars": {"password": {"secret": true}}}}));
    let values = ["zeroth-password", "first-password", "second-password"];
    let template = |name: &str| {
        let (args, env) =
            (json!(["-v", "--pw=${{ vars.password }}"]), json!([{"name": name, "value": "${{ vars.password }}"}]));
        [header.clone(), deployment("web", 0, json!({"args": args, "env": env}))]
    };
    t.as_manager("kubectl-create").create(deployment("web", 0, json!({"args": ["--pw=zeroth-password"]})));
    let revision = |number: &str| {
        let deployment = || t.get("Deployment/web");
        eventually("it rolls", || {
            deployment()["metadata"]["annotations"]["deployment.kubernetes.io/revision"] == number
        })
    };
    revision("1");
    hides(t.sync(&template("P"), "--adopt --var password=first-password").succeeds(), &values);
    revision("2");
    t.sync(&template("Q"), "--var password=second-password").succeeds();
    revision("3");
    t.kubectl("rollout undo deployment/web").succeeds();
    hides(t.sync(&template("Q"), "--var password=second-password").succeeds(), &values);
    assert!(t.get("Deployment/web").to_string().contains("first-password"));
    t.sync(&template("Q"), "--var password=second-password --dry-run --exit-code --recheck").succeeds();
    hides(t.run("delete --name shop --dry-run -v").succeeds(), &values);
    hides(t.run("export --name shop").succeeds(), &values);
}

#[test]
fn a_secret_variable_in_a_name_is_masked_in_the_object_of_an_error() {
    let t = Test::new();
    let header = object("kubeplan.dev/v1", "Template", "shop", json!({"spec": {"vars": {"key": {"secret": true}}}}));
    t.create(namespace("$NS-hunter2"));
    t.in_namespace("$NS-hunter2").create(note("db-hunter2"));
    for (leaky, code, masked) in [
        (
            note("db-${{ vars.key }}").in_namespace("$NS-${{ vars.key }}"),
            "foreign-object",
            "ConfigMap $NS-(secret)/db-(secret)",
        ),
        (note("a").in_namespace("${{ vars.key }}"), "namespace-missing", "Namespace (secret)"),
    ] {
        let output = t.sync(&[header.clone(), leaky], "--var key=hunter2 -o json").fails();
        hides(output, &["hunter2"]).error(code, masked);
    }
}

fn with_password() -> Value {
    object("kubeplan.dev/v1", "Template", "shop", json!({"spec": {"vars": {"password": {"secret": true}}}}))
}

#[test]
fn a_common_word_is_masked_only_where_it_went() {
    let t = Test::new();
    let env = json!([{"name": "URL", "value": "postgres://u:${{ vars.password }}@db"}, {"name": "P", "value": "${{ vars.password }}"}]);
    let objects = [with_password(), deployment("postgres", 0, json!({"image": "postgres:16", "env": env}))];
    for word in ["create", "add", "postgres"] {
        let report = t.sync(&objects, &format!("-d -v -o json --var password={word}")).succeeds().json();
        let change = &report["changes"][0];
        assert_eq!([&change["action"], &change["name"]], ["create", "postgres"]);
        assert_eq!(report["warnings"], json!([]));
    }
    let created = t.sync(&objects, "-v --var password=postgres").succeeds().prints("postgres://u:(secret)@db");
    for output in [created, t.run("delete --name shop -d -v").succeeds()] {
        output.prints("$NS/postgres").prints("image: postgres:16").prints("app: postgres").omits("value: postgres\n");
    }
}

#[test]
fn a_chart_shows_a_name_that_equals_its_password() {
    let t = Test::new();
    t.write("chart/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}");
    let data = json!({"image": "postgres:16", "url": "postgres://u:{{ .Values.password }}@db"});
    t.write("chart/templates/all.yaml", config("postgres", data).to_string());
    let include = json!([{"helm": {"chart": "chart", "values": {"password": "${{ vars.password }}"}}}]);
    let output =
        t.sync(&[with_password().with(json!({"spec": {"include": include}}))], "-d -v --var password=postgres");
    output.succeeds().prints("$NS/postgres").prints("postgres:16").prints("postgres://u:(secret)@db").omits("warning");
    t.run("validate -f app.yaml --var password=postgres").succeeds().omits("warning");
}

#[test]
fn a_secret_in_a_name_gets_a_warning() {
    let t = Test::new();
    let output = t.sync(&[with_password(), note("db-${{ vars.password }}")], "-v -o json --var password=hunter2");
    hides(output.succeeds(), &["hunter2"]).warning("secret-exposed", "ConfigMap db-(secret)").says("names are public");
}

#[test]
fn a_rotated_key_shows_as_a_change_and_drift_does_not_name_it() {
    let t = Test::new();
    let objects = [with_password(), config("keys", json!({"${{ vars.password }}": "admin", "plain": "text"}))];
    t.sync(&objects, "--var password=first-key").succeeds();
    assert!(!t.get("ConfigMap/keys")["metadata"]["annotations"].to_string().contains("first-key"));
    t.as_manager("editor").patch("ConfigMap/keys", json!({"data": {"first-key": "root"}}));
    hides(t.sync(&objects, "--var password=first-key").succeeds(), &["first-key"]).prints("undoes an edit by editor");
    let output = hides(t.sync(&objects, "--var password=second-key").succeeds(), &["first-key", "second-key"]);
    output.prints(r#"-  "(old secret)": admin"#).prints(r#"+  "(new secret)": admin"#);
    hides(t.run("export --name shop").succeeds(), &["second-key"]).prints("plain: text").prints("vars.keys_key");
}

#[test]
fn a_webhook_that_echoes_the_old_object_is_masked() {
    let t = Test::new();
    let objects = [with_password(), config("c", json!({"a": "${{ vars.password }}"}))];
    t.sync(&objects, "--var password=first-value").succeeds();
    let server = t.webhook(|request| Verdict::Deny(format!("was: {}", request["oldObject"]["data"])));
    t.create(webhook("Validating", server.client_config(), &["configmaps"]));
    let change = || t.sync(&objects, "-d --var password=second-value");
    eventually("the webhook is called", || change().code == 1);
    hides(change().fails(), &["first-value"]).says(r#"was: {"a":"(secret)"}"#);
}

#[test]
fn status_hides_a_secret_variable_that_a_controller_quotes() {
    let t = Test::new();
    let pod = json!({"spec": {"template": {"spec": {"serviceAccountName": "${{ vars.password }}"}}}});
    t.sync(&[with_password(), deployment("web", 1, json!({})).with(pod)], "--var password=hunter2secret9").succeeds();
    eventually("a Pod is refused", || t.get("Deployment/web")["status"].to_string().contains("hunter2secret9"));
    for flags in [
        "--name shop",
        "--name shop -o json",
        "--name shop --wait --timeout 1s",
        "-f app.yaml --var password=hunter2secret9 -o markdown",
        "-f app.yaml --var password=rotated",
    ] {
        let shown = t.run(&format!("status {flags}")).fails().omits("hunter2").transcript();
        assert!(shown.contains("secret"), "{shown}");
    }
}

#[test]
fn the_wait_of_a_delete_hides_secrets_without_the_template() {
    let t = Test::new();
    let held = note("held").with(json!({"metadata": {"finalizers": ["example.com/${{ vars.password }}"]}}));
    t.sync(&[with_password(), held], "--var password=hunter2").succeeds();
    t.run("delete --name shop --timeout 1s").fails().says("finalizer (secret)").omits("hunter2");
    t.run("delete --name shop --timeout 1s --force-finalizers").succeeds().omits("hunter2");
}

#[test]
fn an_edit_that_holds_a_common_word_is_no_copy_of_the_password() {
    let t = Test::new();
    let env = json!([{"name": "P", "value": "${{ vars.password }}"}, {"name": "${{ vars.password }}", "value": "a"}]);
    let container = json!({"name": "postgres", "image": "postgres:16", "env": env});
    let objects = [with_password(), deployment("postgres", 0, container)];
    t.sync(&objects, "--var password=postgres").succeeds();
    t.kubectl("set image deployment/postgres postgres=postgres:17").succeeds();
    t.kubectl("set env deployment/postgres postgres=b").succeeds();
    t.kubectl("annotate deployment/postgres owner=postgres-team").succeeds();
    let diff = t.sync(&objects, "-d --var password=postgres").succeeds();
    diff.prints("image: postgres:17").prints("containers[name=postgres].image").omits("env[name=postgres]");
    let export = t.run("export --name shop").succeeds();
    export.prints("image: postgres:17").prints("owner: postgres-team").omits("value: postgres\n");
}
