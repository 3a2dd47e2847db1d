//! The secrets of a helmfile reach the cluster, and no output or file.

use super::*;
use crate::template::encryption::sops::encrypt;

/// By the values that get them.
const ROUTES: [&str; 12] = [
    "matched",
    "dsn",
    "patched",
    "file",
    "encrypted",
    "inline",
    "set",
    "passed",
    "shared",
    "joined",
    "password",
    "template",
];

fn write_helmfile(t: &Test) {
    t.chart(
        "app",
        &[
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {{ toJson .Values }} }".into(),
            secret("a", json!({})),
        ],
    );
    encrypt(t, "own.yaml", "encrypted: hidden-encrypted", "");
    encrypt(
        t,
        "environment.yaml",
        "{shared: hidden-shared, patched: hidden-patched, word: hiddenword, short: unseen}",
        "",
    );
    t.write("more/token.txt", "hidden-passed");
    t.write("more/a.yaml", "matched: ref+echo://hidden-matched");
    t.write("values.yaml", "file: ref+echo://hidden-file\nplain: visible");
    let template = r#"
        passed: {{ .Values.passed }}
        shared: {{ .Values.shared }}
        joined: hidden-joined:{{ .Values.shared }}
        encoded: {{ .Values.shared | b64enc }}
        sentence: pw={{ .Values.word }}
        phrase: pw={{ .Values.short }}
        dsn: hidden-dsn {{ requiredEnv "DB_PASSWORD" }}
        password: {{ requiredEnv "DB_PASSWORD" }}
        template: {{ fetchSecretValue "ref+echo://hidden-template" }}
        "#;
    t.write("values.yaml.gotmpl", template);
    t.write(
        "patch.yaml.gotmpl",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {z: {{ .Values.patched }} }}",
    );
    let text = "
        environments:
          default: {values: [{passed: 'ref+file://more/token.txt'}], secrets: [environment.yaml]}
        ---
        releases:
          - name: a
            namespace: $NS
            chart: ./app
            values: [values.yaml, 'more/*.yaml', values.yaml.gotmpl, {inline: 'ref+echo://hidden-inline'}]
            secrets: [own.yaml]
            strategicMergePatches: [patch.yaml.gotmpl, {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: hidden-a}}]
            set: [{name: set, value: 'ref+echo://hidden-set'}]
        ";
    t.write("helmfile.yaml", text);
}

#[test]
fn each_is_masked() {
    let t = Test::new();
    write_helmfile(&t);
    let run = |line: &str| t.ours(&format!("{line} -f helmfile.yaml")).env("DB_PASSWORD", "hidden-password").run();
    for line in ["diff --full", "diff -o markdown --full", "diff -o json"] {
        run(line).succeeds().omits("hidden").omits("aGlkZGVu").omits("unseen").prints("visible");
    }
    run("sync --debug").succeeds().omits("hidden").omits("aGlkZGVu").omits("unseen");
    let values = t.get("ConfigMap/a")["data"].to_string();
    for route in ROUTES {
        assert!(values.contains(&format!("hidden-{route}")), "{route} is not in {values}");
    }
}

#[test]
fn import_writes_none_in_the_clear() {
    let t = Test::offline();
    write_helmfile(&t);
    let command = t.ours("import -f helmfile.yaml --to out").env("DB_PASSWORD", "hidden-password");
    command
        .run()
        .succeeds()
        .omits("hidden")
        .omits("aGlkZGVu")
        .omits("unseen")
        .prints("Of 2 objects, 2 render")
        .prints("set $A_INLINE");
    t.program("grep", "-r -e hidden -e aGlkZGVu -e unseen out").run().exits(1);
    assert_eq!(t.read("out/releases/a/secrets.yaml"), t.read("own.yaml"));
    assert!(t.read("out/releases/a/kubeplan.yaml").contains("fromEnv: DB_PASSWORD"));
}

#[test]
fn if_a_reference_cannot_be_resolved_again_only_what_the_files_say_is_plain() {
    let t = Test::offline();
    t.chart("app", &[SHOWS_VALUES.into()]);
    t.write("once.txt", "hidden-once");
    t.write("values.yaml.gotmpl", "a: {{ .Values.once }}\nplain: visible");
    let text = "
        environments: {default: {values: [{once: 'ref+file://once.txt'}]}}
        ---
        releases: [{name: a, chart: ./app, values: [values.yaml.gotmpl]}]
        ";
    t.write("helmfile.yaml", text);
    // As if a vault went down in between.
    let real = HELMFILE.join("helmfile");
    t.script(
        "bin/helmfile",
        &format!("case $* in *references.yaml*) exit 1 ;; esac\nexec '{}' \"$@\"", real.display()),
    );
    t.ours("import -f helmfile.yaml --to out").path_first(t.path("bin")).run().succeeds();
    assert_eq!(t.read("out/releases/a/values.yaml"), "a: \"${{ vars.a_a }}\"\nplain: visible\n");
}

#[test]
fn what_comes_from_a_command_or_any_variable_is_masked_but_for_tags_and_what_the_files_say() {
    for outside in [r#"exec "cat" (list "login.txt")"#, r#"requiredEnv "DATABASE""#] {
        let t = Test::new();
        t.chart("app", &["{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {{ toJson .Values }} }".into()]);
        t.write("envs/login.txt", "me:hidden@tcp(db)/shop");
        t.write("envs/default.yaml.gotmpl", format!("login: {{{{ {outside} }}}}\ndomain: shop.example"));
        let text = r#"
            environments: {default: {values: ["envs/{{ .Environment.Name }}.yaml.gotmpl"]}}
            ---
            releases:
              - name: a
                namespace: $NS
                chart: ./app
                values:
                  - dsn: {{ .Values.login }}
                    host: www.{{ .Values.domain }}
                    tag: {{ requiredEnv "BUILD" }}
                    commit: {{ requiredEnv "GIT_SHA" }}
            "#;
        // `BUILD` must not be what sets the masking off.
        t.write(
            "helmfile.yaml.gotmpl",
            if outside.contains("exec") { text.replace("BUILD", "BUILD_TAG") } else { text.into() },
        );
        let run = |line: &str| {
            let mut command =
                t.ours(&format!("{line} -f helmfile.yaml.gotmpl")).env("DATABASE", t.read("envs/login.txt"));
            for (name, value) in [("BUILD", "v7.8.9"), ("BUILD_TAG", "v7.8.9"), ("GIT_SHA", "c0ffee1")] {
                command = command.env(name, value);
            }
            command.run().succeeds().omits("hidden")
        };
        run("diff --full").prints("www.shop.example").prints("v7.8.9").prints("c0ffee1");
        run("import --to out").prints("Of 1 object");
        t.program("grep", "-r hidden out").run().exits(1);
    }
}
