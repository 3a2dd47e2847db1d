//! `docs/recipes.md`, as it is written.

use std::fs;

use crate::support::{Test, repository};
use crate::template::{config_map, template};

/// The first block of a language under a heading.
fn block(heading: &str, language: &str) -> String {
    let page = fs::read_to_string(repository("docs/recipes.md")).unwrap();
    let section = page.split_once(&format!("\n## {heading}")).unwrap().1;
    section.split_once(&format!("```{language}\n")).unwrap().1.split("```").next().unwrap().into()
}

#[test]
fn secrets_come_through_a_pipe_for_every_set_and_side_and_a_failed_vault_writes_nothing() {
    let t = Test::new();
    let secret =
        "{apiVersion: v1, kind: Secret, metadata: {name: '${{ set.name }}'}, stringData: {a: '${{ vars.password }}'}}";
    template(&t, &format!("{}---\n{secret}", block("Secrets", "yaml")));
    let sets = "[{name: one, path: kubeplan.yaml}, {name: two, path: kubeplan.yaml}]";
    t.write(
        "stack.yaml",
        format!("{{apiVersion: kubeplan.dev/v1, kind: Stack, metadata: {{name: $NS}}, spec: {{sets: {sets}}}}}")
            .replace("$NS", &t.ns),
    );
    t.branch();
    let run = |line: &str, vault: &str| {
        let script = format!("{} {line} --var-file <({vault})", env!("CARGO_BIN_EXE_kubeplan"));
        t.program("bash", "-c").arg(script).run()
    };
    for vault in ["false", r#"echo '{"password": null}'"#] {
        run("sync -f stack.yaml", vault).fails().says("`password` is required");
    }
    assert!(!t.exists("Secret/one"));
    let vault = r#"echo '{"password": "hunter22"}'"#;
    run("sync -f stack.yaml -v", vault).succeeds().omits("hunter22");
    for name in ["Secret/one", "Secret/two"] {
        assert_eq!(t.get(name)["data"]["a"], "aHVudGVyMjI=");
    }
    run("diff --base main --exit-code", vault).succeeds().omits("placeholder");
}

#[test]
fn a_pull_request_gets_an_environment_that_goes_without_a_trace() {
    let t = Test::new();
    t.write("review/kubeplan.yaml", block("An environment", "yaml"));
    t.write("review/app/a.yaml", config_map("settings"));
    for line in block("An environment", "sh").lines() {
        let command = line.split(" #").next().unwrap().trim().strip_prefix("kubeplan ").unwrap();
        t.run(command).succeeds().prints("shop-pr-123");
    }
    assert!(!t.exists("Namespace/shop-pr-123"));
}
