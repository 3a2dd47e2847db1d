//! Files that the real sops has encrypted for a real age key.

use std::path::Path;

use serde_json::json;

use super::charts::chart;
use super::{config_map, rendered, template};
use crate::support::programs::SOPS;
use crate::support::{Command, Test};

/// Encrypts `text` from a pipe, so that no file ever holds it.
pub fn encrypt(t: &Test, name: &str, text: &str, flags: &str) {
    let key = t.home().join("age.txt");
    if !key.exists() {
        t.program("age-keygen", "-o").arg(&key).path_first(&*SOPS).run().succeeds();
    }
    let recipient = t.program("age-keygen", "-y").arg(&key).path_first(&*SOPS).run().succeeds().stdout;
    let line =
        format!("encrypt --age {} --filename-override {name} --output {name} {flags} /dev/stdin", recipient.trim());
    t.program("sops", &line).path_first(&*SOPS).stdin(text).run().succeeds();
}

pub fn keyless(t: &Test, line: &str) -> Command {
    t.kubeplan(line).path_first(&*SOPS)
}

fn with_key(t: &Test, line: &str) -> Command {
    keyless(t, line).env("SOPS_AGE_KEY_FILE", t.home().join("age.txt")).env("TMPDIR", t.home())
}

fn secret(name: &str, password: &str) -> String {
    format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\nstringData:\n  password: {password}\n")
}

fn holds(path: &Path, text: &str) -> bool {
    match std::fs::read_dir(path) {
        Ok(mut entries) => entries.any(|entry| holds(&entry.unwrap().path(), text)),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text),
    }
}

#[test]
fn a_rotated_secret_is_in_no_output_and_no_file() {
    let t = Test::new();
    chart(
        &t,
        "chart",
        &(config_map("chart") + "data: {url: 'db://{{ .Values.db.password }}', size: '{{ .Values.size }}'}"),
    );
    t.write("values.yaml", "size: 3");
    let spec = "
        spec:
          vars: {token: {}, pin: {}}
          include: [secrets.yaml, helm: {chart: chart, valuesFiles: [values.yaml, private.yaml]}]
          environments: {prod: {varFiles: [vars.yaml, vars.env]}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {token: 'Bearer ${{ vars.token }}', pin: '${{ vars.pin }}'}}
        ";
    template(&t, spec);
    let rotate = |word: &str| {
        let documents = format!("{}---\n{}", secret("one", &format!("{word}-1")), secret("two", &format!("{word}-2")));
        encrypt(&t, "secrets.yaml", &documents, "--encrypted-regex ^stringData$");
        encrypt(&t, "private.yaml", &format!("db: {{password: {word}-3}}"), "");
        encrypt(&t, "vars.yaml", &format!("token: {word}-4"), "");
        encrypt(&t, "vars.env", &format!("pin={word}-5\n"), "");
    };
    let run = |line: &str| {
        with_key(&t, &format!("{line} -e prod --debug")).run().succeeds().omits("hunter").omits("swordfish")
    };
    rotate("hunter");
    run("sync -v").prints("size");
    rotate("swordfish");
    for format in ["text", "json", "markdown"] {
        run(&format!("diff --save-plan plan.json -o {format}")).prints("password");
    }
    run("sync --plan plan.json").prints("4 updated");
    run("diff --exit-code");
    run("diff --var token=swordfish-6").prints("token");
    run("history --revision 2");
    assert_eq!(t.get("Secret/two")["data"]["password"], "c3dvcmRmaXNoLTI=");
    assert_eq!(t.get("ConfigMap/chart")["data"], json!({"url": "db://swordfish-3", "size": "3"}));
    assert_eq!(t.get("ConfigMap/plain")["data"], json!({"token": "Bearer swordfish-4", "pin": "swordfish-5"}));
    for text in ["hunter", "swordfish", "c3dvcmRmaXNo"] {
        assert!(!holds(&t.path(""), text) && !holds(&t.home(), text), "{text}");
    }
    keyless(&t, "sync -e prod -o json").run().fails().error("decryption-failed", None);
    keyless(&t, "delete -e prod --dry-run").run().succeeds().omits("swordfish");
}

#[test]
fn encryption_changes_no_value_and_no_error_repeats_one() {
    let t = Test::offline();
    let data = "data: {id: '${{ vars.id }}', a: '${{ vars.a }}', b: '${{ vars.b }}', c: '${{ vars.c }}'}";
    template(
        &t,
        &format!(
            "spec: {{vars: {{id: {{}}, a: {{}}, b: {{}}, c: {{}}}}, include: [db.yaml]}}\n---\n{}{data}",
            config_map("a")
        ),
    );
    encrypt(&t, "vars.json", r#"{"id": 123456789012}"#, "");
    encrypt(&t, "vars.env", "# why\na=x #\"y\\z\nb=one\\ntwo\nc='quoted'\n", "");
    encrypt(&t, "db.yaml", &secret("db", "'${{ 8000 + 80 }}'"), "--encrypted-regex ^stringData$");
    let render = || with_key(&t, "render --var-file vars.json --var-file vars.env");
    let objects = rendered(render());
    assert_eq!(objects[0]["data"], json!({"id": "123456789012", "a": "x #\"y\\z", "b": "one\ntwo", "c": "quoted"}));
    assert_eq!(objects[1]["stringData"]["password"], "8080");
    encrypt(&t, "db.yaml", &secret("db", "a${{ hunter2 }}"), "--encrypted-regex ^stringData$");
    render().run().fails().says("db.yaml").omits("hunter2");
}

#[test]
fn what_cannot_be_decrypted_is_an_error_that_names_the_file() {
    let t = Test::offline();
    encrypt(&t, "db.yaml", &secret("db", "hunter2"), "--encrypted-regex ^stringData$");
    let validate = "validate -f db.yaml -o json";
    with_key(&t, validate).run().succeeds();
    keyless(&t, validate).run().fails().error("decryption-failed", None).says("db.yaml: sops has none of the keys");
    t.run(validate).fails().error("decryption-failed", None).says("db.yaml: sops is not installed");
    t.run(&format!("{validate} --no-secrets")).succeeds().says("placeholders stand in");

    t.write("base/db.yaml", t.read("db.yaml"));
    t.write("base/kustomization.yaml", "resources: [db.yaml]");
    with_key(&t, "validate -f base -o json").run().fails().error("ciphertext", "Secret db");

    t.write("db.yaml", t.read("db.yaml").replace("name: db", "name: other"));
    for flags in ["", "--no-secrets"] {
        with_key(&t, &format!("{validate} {flags}")).run().fails().says("db.yaml: it was changed").omits("hunter2");
    }
}
