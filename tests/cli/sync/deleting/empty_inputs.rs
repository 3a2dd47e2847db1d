//! What a failed generator leaves behind must not prune what it used to make.

use std::fs;
use std::os::unix::fs::symlink;

use crate::sync::fixtures::*;

/// `line` syncs `ConfigMap/generated` and more, until `break_input` empties `input`.
#[track_caller]
fn assert_guarded(t: &Test, line: &str, input: &str, break_input: impl FnOnce()) {
    let line = format!("sync --name shop {line} -o json");
    t.run(&line).succeeds().omits("empty-template");
    break_input();
    t.run(&line).fails().error("empty-template", None).says(input).says("would prune ConfigMap $NS/generated");
    t.run(&format!("{line} --dry-run")).fails();
    // With nothing to prune, it is only a warning.
    t.delete("ConfigMap/generated");
    t.run(&line).succeeds().warning("empty-template", None);
}

#[test]
fn a_file_with_nothing_in_it_refuses_a_prune_and_a_comment_allows_it() {
    let t = Test::new();
    t.write("app/fixed.yaml", note("fixed").to_string());
    t.write("t.yaml", "{apiVersion: kubeplan.dev/v1, kind: Template, spec: {include: [app]}}");
    let generate = || t.write("app/generated.yaml", note("generated").to_string());
    for (line, nothing) in [
        ("-f app/fixed.yaml -f app/generated.yaml", ""),
        ("-f app", "\u{feff} \r\n"),
        ("-f t.yaml", "---\n"),
        ("-f app", "apiVersion: v1\nitems: []\nkind: List\n"),
    ] {
        generate();
        assert_guarded(&t, line, "app/generated.yaml is empty", || drop(t.write("app/generated.yaml", nothing)));
    }
    let piped = t.kubeplan("sync --name shop -f app/fixed.yaml -f - -o json");
    piped.stdin("{apiVersion: v1, kind: List, items: []}").run().fails().error("empty-template", None);
    t.run("validate -f app -o json").succeeds().warning("empty-template", None);
    generate();
    t.run("sync -f app --name shop").succeeds();
    t.write("app/generated.yaml", "# nothing for now\n");
    t.run("sync -f app --name shop").succeeds().prints("1 destroyed").omits("warning");
}

#[test]
fn so_do_an_empty_folder_and_a_dangling_link() {
    let t = Test::new();
    t.write("app/fixed.yaml", note("fixed").to_string());
    let generate = |folder: &str| t.write(&format!("{folder}/generated.yaml"), note("generated").to_string());

    let file = generate("out");
    t.write("out/README.md", "Generated.");
    assert_guarded(&t, "-f app -f out", "out holds no .yaml", || fs::remove_file(file).unwrap());

    generate("out");
    symlink("../out", t.path("app/link")).unwrap();
    assert_guarded(&t, "-f app", "app/link is a symbolic link to nothing", || {
        fs::remove_dir_all(t.path("out")).unwrap()
    });
    fs::remove_file(t.path("app/link")).unwrap();

    let file = generate("app/out");
    assert_guarded(&t, "-f app", "app/out holds no .yaml", || fs::remove_file(file).unwrap());
}

#[test]
fn so_do_empty_variables_and_empty_values() {
    let t = Test::new();
    t.write("fixed.yaml", note("fixed").to_string());
    t.write("generated.yaml", note("generated").to_string());
    let empty = || drop(t.write("on.yaml", ""));

    t.write(
        "t.yaml",
        "
        apiVersion: kubeplan.dev/v1
        kind: Template
        spec:
          vars: {more: {default: false}}
          include:
            - fixed.yaml
            - path: generated.yaml
              when: ${{ vars.more }}
        ",
    );
    t.write("on.yaml", "more: true");
    assert_guarded(&t, "-f t.yaml --var-file on.yaml", "on.yaml is empty", empty);

    t.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
    t.write("chart/templates/fixed.yaml", t.read("fixed.yaml"));
    t.write(
        "chart/templates/more.yaml",
        format!("{{{{ if .Values.more }}}}\n{}\n{{{{ end }}}}", t.read("generated.yaml")),
    );
    let include = "[{helm: {chart: chart, valuesFiles: [on.yaml]}}]";
    t.write("t.yaml", format!("{{apiVersion: kubeplan.dev/v1, kind: Template, spec: {{include: {include}}}}}"));
    t.write("on.yaml", "more: true");
    assert_guarded(&t, "-f t.yaml", "on.yaml is empty", empty);
}
