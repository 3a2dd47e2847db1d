//! Files that the real sops has encrypted for a real age key.

use std::path::Path;

use serde_json::json;

use crate::support::programs::SOPS;
use crate::support::{Command, Test};
use crate::template::programs::charts::chart;
use crate::template::{config_map, rendered, template};

/// The public half of the test's key, which is made on first use.
pub fn recipient(t: &Test) -> String {
    let key = t.home().join("age.txt");
    if !key.exists() {
        t.program("age-keygen", "-o").arg(&key).path_first(&*SOPS).run().succeeds();
    }
    t.program("age-keygen", "-y").arg(&key).path_first(&*SOPS).run().succeeds().stdout.trim().into()
}

/// Encrypts `text` from a pipe, so that no file ever holds it.
pub fn encrypt(t: &Test, name: &str, text: &str, flags: &str) {
    let line = format!("encrypt --age {} --filename-override {name} --output {name} {flags} /dev/stdin", recipient(t));
    t.program("sops", &line).path_first(&*SOPS).stdin(text).run().succeeds();
}

pub const WHOLE: &str = "--input-type binary --output-type binary";

pub fn keyless(t: &Test, line: &str) -> Command {
    t.kubeplan(line).path_first(&*SOPS)
}

pub fn with_key(t: &Test, line: &str) -> Command {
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
    encrypt(&t, "vars.env", "# why\na=\"x\\ny\" # z\nb=one\\ntwo\nc='quoted'\n", "");
    encrypt(&t, "db.yaml", &secret("db", "'${{ 8000 + 80 }}'"), "--encrypted-regex ^stringData$");
    let render = || with_key(&t, "render --var-file vars.json --var-file vars.env");
    let objects = rendered(render());
    assert_eq!(objects[0]["data"], json!({"id": "123456789012", "a": "x\ny", "b": "one\\ntwo", "c": "quoted"}));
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

#[test]
fn what_sops_does_not_keep_is_refused_and_encrypting_the_whole_file_keeps_it() {
    let t = Test::offline();
    chart(&t, "chart", &(config_map("chart") + "data: {values: {{ toJson .Values | quote }}}"));
    let values = "include: [helm: {chart: chart, valuesFiles: [{path: FILE, substitute: true}]}]";
    let variables = "vars: {pin: {secret: true}}, environments: {prod: {varFiles: [FILE]}}";
    let text = "vars: {pin: {fromFile: FILE}}";
    for (spec, name, content, cause) in [
        (values, "a.yaml", "db: {backup: no}\n", "`db.backup` is a word such as"),
        (values, "a.yaml", "since: 2031-05-06\n", "`since` is a date"),
        (values, "a.yaml", "script: \"\\thunter2\\n\"\n", "`script` is not printed by sops as it was"),
        (values, "a.yaml", "port: '${{ 80 }}'\n", "does not keep the quotes around this expression"),
        (values, "a.json", "{\"id\": 9007199254740993}\n", "`id` is a number that sops may have rounded"),
        (variables, "a.yaml", "pin: 0123\n", "`pin` may be text"),
        (variables, "a.env", "pin=\"hunter2\n\nb=c\"\n", "`pin` has several lines"),
        (text, "a.json", "{\"a\": 1.0}\n", "encrypted it as json"),
        (text, "a.ini", "[db]\npassword=hunter2 ; old\n", "encrypted it as ini"),
    ] {
        let render = |name: &str| {
            let spec = spec.replace("FILE", name);
            let pin = if spec.contains("pin") { "${{ vars.pin }}" } else { "none" };
            template(&t, &format!("spec: {{{spec}}}\n---\n{}data:\n  pin: {pin}", config_map("a")));
            with_key(&t, if spec.contains("prod") { "render -e prod" } else { "render" })
        };
        t.write(name, content);
        let plain = rendered(render(name));
        encrypt(&t, name, content, "");
        let refused = render(name).arg("-ojson").run().fails().error("ambiguous-input", None);
        refused.says(cause).says(name).omits("hunter2").omits("2031");
        let whole = name.replace(".json", ".json.enc");
        encrypt(&t, &whole, content, WHOLE);
        assert_eq!(rendered(render(&whole)), plain, "{content}");
    }
}

#[test]
fn the_type_that_kubernetes_wants_restores_what_sops_has_not_kept() {
    let t = Test::offline();
    template(&t, "spec: {include: [a.yaml]}");
    let manifests = "
        apiVersion: v1
        kind: Pod
        metadata: {name: a, labels: {backup: 'no'}}
        spec:
          hostNetwork: yes
          priority: ${{ 3 }}
          containers: [{name: a, image: a, args: ['y', '${{ 80 }}']}]
        ---
        {apiVersion: example.com/v1, kind: Thing, metadata: {name: a, annotations: {backup: 'off'}}}
        ";
    t.write("a.yaml", manifests);
    let plain = rendered(t.kubeplan("render"));
    encrypt(&t, "a.yaml", &t.read("a.yaml"), "");
    assert_eq!(rendered(with_key(&t, "render")), plain);
}

#[test]
fn a_file_that_is_encrypted_whole_is_secret_and_is_never_read_as_one_key() {
    let t = Test::new();
    chart(&t, "chart", &(config_map("chart") + "data: {url: 'db://{{ .Values.password }}'}"));
    let include =
        |name: &str| template(&t, &format!("spec: {{include: [helm: {{chart: chart, valuesFiles: [{name}]}}]}}"));
    include("values.yaml.enc");
    encrypt(&t, "values.yaml.enc", "password: hunter2-long\n", "");
    with_key(&t, "sync -v").run().succeeds().prints("db://").omits("hunter2");
    assert_eq!(t.get("ConfigMap/chart")["data"]["url"], "db://hunter2-long");
    t.run("validate --no-secrets").succeeds().says("placeholders stand in");

    include("values.yaml");
    encrypt(&t, "values.yaml", "password: hunter2-long\n", "--input-type binary");
    with_key(&t, "sync").run().fails().says("holds only `data`").omits("hunter2");
}
