//! Plain manifests, as people have them.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Test, test_data};
use crate::template::{HEADER, config_map, names, rendered, template};

#[test]
fn folders_files_and_standard_input_are_read_and_never_substituted() {
    let t = Test::offline();
    t.write("app/b.yml", config_map("b") + "data:\n  x: ${{ vars.x }}\n");
    t.write("app/a/deep.json", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#);
    t.write("app/README.md", "not: [a manifest");
    t.write("app/.github/ci.yaml", "on: push");
    t.write("c.txt", config_map("c"));
    let objects = rendered(t.kubeplan("render -f app -f c.txt -f -").stdin(config_map("d")));
    assert_eq!(names(&objects), "ConfigMap/a ConfigMap/b ConfigMap/c ConfigMap/d");
    assert_eq!(objects[1]["data"]["x"], "${{ vars.x }}");
}

#[test]
fn a_folder_with_a_template_means_that_file_alone() {
    let t = Test::offline();
    t.write("app/kubeplan.yaml", format!("{HEADER}---\n{}", config_map("${{ set.name }}")));
    t.write("app/other.yaml", config_map("other"));
    assert_eq!(names(&rendered(t.kubeplan("render -f app"))), "ConfigMap/app");
    assert_eq!(names(&rendered(t.kubeplan("render -f app --name mine"))), "ConfigMap/mine");
    t.run("render -f . -o json")
        .fails()
        .error("usage", None)
        .says("app/kubeplan.yaml is a Template, in a folder of plain manifests");
}

#[test]
fn bad_input_names_the_position_and_the_next_step() {
    let t = Test::offline();
    t.run("render -o json").fails().error("unreadable-file", None).says("kubeplan.yaml").says("-f PATH");
    t.write("app.yaml", "");
    t.run("render -f ap.yaml -o json")
        .fails()
        .error("unreadable-file", None)
        .says("ap.yaml does not exist")
        .says("did you mean `app.yaml`?");
    t.write("other.yaml", config_map("a"));
    t.run("render -f other.yaml -f - -o json").fails().error("empty-template", None).says("<stdin>");
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n";
    for (text, message, position) in [
        ("# nothing".into(), "the template is empty", "the `delete` command"),
        ("{apiVersion: v1, kind: List, items: []}".into(), "the template is empty", "app.yaml"),
        ("a: 1\n\tb: 2".into(), "invalid YAML", "app.yaml:2:1"),
        ("a: 1\nb: 'x\nc: 3".into(), "close the quotes", "app.yaml:2:4"),
        ("a:\u{a0}1\nb: 2".into(), "no-break space", "app.yaml:2:2"),
        ("```yaml\na: 1\n```".into(), "remove the Markdown fence", "app.yaml:1:1"),
        ("// note\n{\"a\": 1}".into(), "JSON has no comments", "app.yaml:2:"),
        ("- a".into(), "must be a Kubernetes object, not a list", "app.yaml:1:1"),
        ("apiVersion: v1\nKind: Pod".into(), "did you mean `kind`?", "app.yaml:2:1"),
        ("apiVersion: v1\nkind: Pod\nmetadata: {}".into(), "Pod has no `metadata.name`", "app.yaml:3:1"),
        (config_map("12"), "`metadata.name` must be a string, not a number", "app.yaml:4:3"),
        (config_map("a/b"), "cannot be the name of an object", "app.yaml:4:3"),
        (config_map("a") + "  labels: [x]", "`metadata.labels` must be a map", "app.yaml:5:3"),
        (config_map("a") + "---\n" + &config_map("a"), "at app.yaml:4:3 and at app.yaml:9:3", "remove or rename"),
        (format!("{secret}stringData: {{pin: 918273}}"), "`stringData.pin` must be a string", "app.yaml:4:14"),
        (format!("{secret}data: {{pin: '918273!'}}"), "`data.pin` is not base64", "app.yaml:4:8"),
    ] {
        t.write("app.yaml", text);
        assert_eq!(t.run("render -f app.yaml").fails().says(message).says(position).omits("918273").stdout, "");
    }
}

#[test]
fn a_problem_has_a_code_and_names_its_object() {
    let t = Test::offline();
    let with_object = |spec: &str| format!("spec: {spec}\n---\n{}", config_map("a"));
    let secret = "spec: {vars: {p: {secret: true, default: hunter2}}}\n---\n";
    for (rest, code, object) in [
        ("".into(), "empty-template", None),
        (with_object("{}") + "data: [", "invalid-yaml", None),
        (with_object("{nope: 1}"), "invalid-template", None),
        (with_object("{environments: {dev: {}}}"), "usage", None),
        (with_object("{include: [absent.yaml]}"), "unreadable-file", None),
        (with_object("{vars: {v: {}}}"), "invalid-variable", None),
        (with_object("{}") + "data:\n  x: ${{ nope }}", "invalid-expression", None),
        (with_object("{patches: [{target: {}, merge: {}, nope: 1}]}"), "invalid-patch", None),
        (with_object("{patches: [{target: {}, json: [{op: remove, path: /x}]}]}"), "invalid-patch", Some("a")),
        (with_object("{}") + "---\n" + &config_map("a"), "duplicate-object", Some("a")),
        (with_object("{}").replace("ConfigMap", "ConfigMop"), "unknown-kind", Some("a")),
        (format!("{secret}{}nope: 1", config_map("${{ vars.p }}")), "invalid-object", Some("(secret)")),
    ] {
        template(&t, &rest);
        let output = t.run("validate -o json").fails().omits("hunter2");
        let errors = output.json()["errors"].as_array().unwrap().clone();
        let found: Vec<_> = errors.iter().map(|it| (it["code"].as_str(), it["object"]["name"].as_str())).collect();
        assert_eq!(found, [(Some(code), object)], "{output}");
    }
}

#[test]
fn cycles_are_errors() {
    let t = Test::offline();
    t.write("base/a.yaml", config_map("a"));
    template(&t, "spec: {include: [.]}");
    t.run("validate -o json")
        .fails()
        .error("invalid-template", None)
        .says("kubeplan.yaml includes itself, which is a cycle");
    t.write("other.yaml", format!("{HEADER}spec: {{include: [kubeplan.yaml]}}"));
    template(&t, "spec: {include: [other.yaml]}");
    t.run("validate -o json").fails().error("invalid-template", None).says("include it with `template: PATH`");
    symlink(".", t.path("base/again")).unwrap();
    t.run("validate -f base -o json").fails().error("unreadable-file", None).says("base/again leads back to");
}

#[test]
fn paths_stay_in_the_repository_unless_allowed() {
    let t = Test::offline();
    t.write("outside/a.yaml", config_map("a"));
    t.write("repo/shared/b.yaml", config_map("b"));
    let include = |entry: &str| t.write("repo/app/kubeplan.yaml", format!("{HEADER}spec: {{include: [{entry}]}}"));
    include("../shared");
    t.run("render -f repo/app").fails().says("is outside");
    t.write("repo/.git/HEAD", "");
    t.run("render -f repo/app").succeeds();

    symlink(t.path("outside/a.yaml"), t.path("repo/shared/link.yaml")).unwrap();
    t.write("repo/app/file.yaml", config_map("f") + "data:\n  x: ${{ file('../../outside/a.yaml') }}");
    for entry in ["../../outside", "../shared", "file.yaml"] {
        include(entry);
        t.run("render -f repo/app").fails().says("is outside").says("--allowed-dir");
        t.run("render -f repo/app --allowed-dir outside").succeeds().prints("name: a");
    }
    for entry in ["{kustomize: ../../outside}", "{helm: {chart: ../../outside}}"] {
        include(entry);
        t.run("render -f repo/app").fails().says("is outside");
    }
}

#[test]
fn hooks_for_other_occasions_are_left_out() {
    let t = Test::offline();
    let hook = |name: &str, annotation: &str| format!("{}  annotations: {{{annotation}}}\n---\n", config_map(name));
    let piped = [
        "Pulled: registry.example.com/app:1\nDigest: sha256:0\n---\n".into(),
        hook("a", "helm.sh/hook: test"),
        hook("b", "helm.sh/hook: 'pre-delete, pre-upgrade'"),
        hook("c", "argocd.argoproj.io/hook: SyncFail"),
        hook("d", "argocd.argoproj.io/hook: PostDelete"),
    ];
    let output = t.kubeplan("render -f - -o json").stdin(piped.concat()).run().succeeds();
    assert_eq!(names(output.json()["items"].as_array().unwrap()), "ConfigMap/b");
    output.omits("ConfigMap a").says("ConfigMap c is left out");
    let validated = t.kubeplan("validate -f - -o json").stdin(piped.concat()).run().succeeds();
    validated.warning("unsupported-hook", "ConfigMap c");
}

#[test]
fn kubectl_reads_back_what_render_prints() {
    let t = Test::offline();
    let pieces = [
        "a",
        "y",
        "No",
        "on",
        "~",
        "null",
        "0",
        "1",
        "0x",
        "0o",
        "e",
        "m",
        "Mi",
        "_",
        ".",
        ":",
        ": ",
        " ",
        " #",
        "\n",
        "\r",
        "\t",
        "-",
        "- ",
        "---",
        "...",
        "<<",
        "=",
        "'",
        "\"",
        "\\",
        "{",
        "[",
        ",",
        "&",
        "*",
        "!",
        "|",
        "%",
        "@",
        "é",
        "😀",
        "\u{7f}",
        "\u{85}",
        "\u{a0}",
        "\u{2028}",
        "\u{feff}",
        "\0",
        "2024-01-01",
        ".inf",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let mut text = || -> String { (0..random.usize(..5)).map(|_| pieces[random.usize(..pieces.len())]).collect() };
    let mut values: Vec<_> = (0..3000).map(|_| json!({text(): [text(), {text(): text()}], "z": text()})).collect();
    values.push(json!([i64::MAX, i64::MIN, 1.5e300, 1e-7, -0.25, null, true, [], {}, [[]], {"k".repeat(2000): [1]}]));
    t.write(
        "in.json",
        json!({"apiVersion": "a.io/v1", "kind": "T", "metadata": {"name": "t"}, "spec": values}).to_string(),
    );
    for format in ["text", "json"] {
        t.write("out", t.run(&format!("render -f in.json -o {format}")).succeeds().stdout);
        let read = t.kubectl("label --local -f out a=b -o json").succeeds().json();
        assert_eq!(read["spec"].as_array().unwrap().len(), values.len());
        for (read, value) in read["spec"].as_array().unwrap().iter().zip(&values) {
            assert_eq!(read, value);
        }
    }
}

#[test]
#[ignore = "needs KUBEPLAN_TEST_DATA"]
fn real_bundles_validate_and_pass_through_an_include_unchanged() {
    let t = Test::offline();
    for name in ["gateway-api", "ingress-nginx", "kube-prometheus", "microservices-demo"] {
        let bundle = test_data(&format!("bundles/{name}"));
        assert_eq!(t.kubeplan("validate -f").arg(&bundle).run().succeeds().prints("Valid: ").stderr, "", "{name}");
        template(&t, &format!("spec: {{include: [{}]}}", Value::from(bundle.to_str().unwrap())));
        let included = rendered(t.kubeplan("render --allowed-dir").arg(&bundle));
        assert!(included.len() > 10 && included == rendered(t.kubeplan("render -f").arg(&bundle)), "{name}");
    }
}

#[test]
fn a_pipe_in_a_folder_is_refused_not_awaited() {
    let t = Test::offline();
    t.write("app/a.yaml", config_map("a"));
    t.program("mkfifo", "app/b.yaml").run().succeeds();
    t.run("render -f app -o json")
        .fails()
        .error("unreadable-file", None)
        .says("app/b.yaml is neither a file nor a folder");
}
