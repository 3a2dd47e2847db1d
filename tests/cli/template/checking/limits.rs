//! Past a limit there is a refusal, not a hang or a crash.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::{Output, Test};
use crate::template::{config_map, template};

const OVER_BUDGET: &str = "that a command may spend on reading";

/// With a budget that is soon used up.
fn frugal(t: &Test, line: &str) -> Output {
    t.kubeplan(line).env("KUBEPLAN_INPUT_BUDGET_MB", "10").run()
}

fn header(spec: Value) -> String {
    json!({"apiVersion": "kubeplan.dev/v1", "kind": "Template", "metadata": {"name": "a"}, "spec": spec}).to_string()
        + "\n---\n"
}

fn stack(t: &Test, sets: usize, clusters: usize) {
    let sets = Value::from_iter(
        (0..sets).map(|at| json!({"name": format!("s{at}"), "namespace": format!("s{at}"), "path": "set"})),
    );
    let clusters =
        Value::from_iter((0..clusters).map(|at| json!({"name": format!("c{at}"), "context": format!("c{at}")})));
    let spec = json!({"sets": sets, "clusters": clusters});
    t.write(
        "kubeplan.yaml",
        json!({"apiVersion": "kubeplan.dev/v1", "kind": "Stack", "metadata": {"name": "a"}, "spec": spec}).to_string(),
    );
}

fn config_maps(count: usize) -> String {
    (0..count).map(|at| config_map(&format!("c{at}")) + "---\n").collect()
}

#[test]
fn oversized_input_is_refused() {
    let t = Test::offline();
    File::create(t.path("huge.yaml")).unwrap().set_len(513 << 20).unwrap();
    t.run("render -f huge.yaml -o json")
        .fails()
        .error("limit-exceeded", None)
        .says("huge.yaml: the input exceeds the limit of 900 MB")
        .says("KUBEPLAN_INPUT_BUDGET_MB=3600");
    let with_budget = |size| t.kubeplan("render -f huge.yaml").env("KUBEPLAN_INPUT_BUDGET_MB", size).run();
    with_budget("3600").fails().says("huge.yaml: it exceeds the limit of 512 MiB");
    with_budget("1G").fails().says("KUBEPLAN_INPUT_BUDGET_MB is not a whole number");

    let wide = format!("a: &a [{}]\nb: [{}]", "1,".repeat(10_000), "*a,".repeat(10_000));
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(200));
    let stacked: String = (1..200).map(|level| format!("a{level}: &a{level} [*a{}]\n", level - 1)).collect();
    for (text, limit) in [
        ("[".repeat(100_000), "100 levels of nesting"),
        ("{\"a\":".repeat(100_000), "100 levels of nesting"),
        (format!("a0: &a0 1\n{stacked}"), "100 levels of nesting"),
        (wide, OVER_BUDGET),
        (long, OVER_BUDGET),
        ("a: 1\n---\n".repeat(200_001), OVER_BUDGET),
        ("{}".repeat(200_001), OVER_BUDGET),
        (format!("{{kind: List, items: [{}]}}", "1,".repeat(200_001)), OVER_BUDGET),
    ] {
        t.write("app.yaml", text);
        let output = frugal(&t, "render -f app.yaml").fails().says(limit);
        assert_eq!(output.stderr.matches("error").count(), 1, "{output}");
    }
}

#[test]
fn files_that_are_too_large_together_are_refused_before_any_is_parsed() {
    let t = Test::offline();
    t.write("sparse/a.yaml", "a: [broken");
    for name in ["sparse/b.yaml", "sparse/c.yaml"] {
        File::create(t.path(name)).unwrap().set_len(300 << 20).unwrap();
    }
    t.run("render -f sparse -o json").fails().error("limit-exceeded", None).says(OVER_BUDGET).omits("invalid-yaml");
}

#[test]
fn too_many_values_are_refused_before_a_file_is_repeated() {
    let t = Test::offline();
    t.write("repeated.yaml", format!("a: b: broken\n---\n[{}]", "1,".repeat(2001)));
    template(&t, "spec:\n  include:\n  - path: repeated.yaml\n    forEach: ${{ range(10000) }}");
    t.run("render -o json").fails().error("limit-exceeded", None).says(OVER_BUDGET).omits("invalid-yaml");
}

#[test]
fn a_flood_of_errors_is_cut_short_in_text_and_whole_in_json() {
    let t = Test::offline();
    t.write(
        "kubeplan.yaml",
        header(json!({"vars": Value::from_iter((0..1200).map(|at| (format!("a{at}"), json!({}))))})),
    );
    let output = t.run("validate -o json").fails().says("and 200 more, which `-o json` lists");
    assert_eq!(output.stderr.matches("is required").count(), 1000);
    assert_eq!(output.json()["errors"].as_array().unwrap().len(), 1200);
}

#[test]
fn costly_expressions_and_repeats_are_refused() {
    let t = Test::offline();
    for (expression, limit) in [
        ("'x' * 99999999".into(), "1 million steps"),
        ("[['x' * 1000000] * 1000] * 1000".into(), OVER_BUDGET),
        ("[range(10000)] * 10000".into(), OVER_BUDGET),
        (format!("{}1", "1+".repeat(1001)), "2000 characters"),
        (format!("{}1{}", "(".repeat(900), ")".repeat(900)), "recursion"),
    ] {
        template(&t, &format!("---\n{}data:\n  x: ${{{{ {expression} }}}}", config_map("a")));
        frugal(&t, "render").fails().says(limit);
    }
    t.write("many.yaml", (config_map("a${{ item }}") + "---\n").repeat(21));
    t.write("dear.yaml", config_map("a${{ item }}") + "data:\n  x: ${{ ('x' * 30000000)[0] }}");
    for (path, count, limit) in
        [("many", 10_001, "10000 items"), ("many", 10_000, OVER_BUDGET), ("dear", 100, OVER_BUDGET)]
    {
        template(&t, &format!("spec:\n  include:\n  - path: {path}.yaml\n    forEach: ${{{{ range({count}) }}}}"));
        t.run("render").fails().says(limit);
    }
}

#[test]
fn no_operation_visits_a_huge_repeated_list() {
    let t = Test::offline();
    let operations = [
        "X == X",
        "X < X <= X",
        "X in [X]",
        "X ~ ''",
        "X is eq(X)",
        "X|string",
        "X|pprint",
        "X|join",
        "[X, X]|sort",
        "[X, X]|unique",
        "[X, X]|max",
        "X|upper",
        "X|tojson",
        "X|sum",
        "'%s'|format(X)",
        "'a'|replace('a', X)",
        "{X: 1, X: 2}",
        "{X: 1}[X]",
        "X|map('string')",
        "[1]|map('default', X)",
        "dict(a=X)|items|string",
    ];
    let lists = ["([[[1]*9999]*9999]*9999)", "([range(99999)]*99999)"];
    let repeated = lists.iter().flat_map(|list| operations.map(|operation| operation.replace('X', list)));
    let others = [
        "([1]*99999999)[99999998:]*9999",
        "range(9999)|map('chain', range(9999))|string",
        "range(9999)|select('startingwith', 'x' * 9999999)",
        "[1]|batch(9999, range(99999))|string",
        "(['x' * 9999999] * 9999)|string",
        "([[1]]*999)|map('batch',99999,0)|list|string",
        "([[[1]]]*999)|map('map','batch',99999,0)|length",
    ];
    for expression in repeated.chain(others.map(String::from)) {
        template(&t, &format!("---\n{}data:\n  x: |\n    ${{{{ {expression} }}}}", config_map("a")));
        t.run("render -o json").fails().error("limit-exceeded", None).says("4 million values");
    }
}

#[test]
fn a_batch_may_be_longer_than_its_list() {
    let t = Test::offline();
    let batches = "[[1, 2]|batch(99999999), [1, 2, 3]|batch(2, 0), []|batch(2)]|tojson";
    template(&t, &format!("---\n{}data:\n  x: a${{{{ {batches} }}}}", config_map("a")));
    t.run("render").succeeds().prints("a[[[1,2]],[[1,2],[3,0]],[]]");
}

#[test]
fn a_chain_as_long_as_an_expression_may_be_is_evaluated() {
    let t = Test::offline();
    for (chain, value) in [
        ("1+".repeat(999) + "1", "a1000"),
        ("1*".repeat(999) + "1", "a1"),
        ("1".to_owned() + &"|abs".repeat(499), "a1"),
        ("'b'".to_owned() + &"[:]".repeat(665), "ab"),
    ] {
        template(&t, &format!("---\n{}data:\n  x: a${{{{ {chain} }}}}", config_map("a")));
        t.run("render").succeeds().prints(&format!("x: {value}\n"));
    }
}

#[test]
fn modules_and_charts_that_multiply_are_refused_before_helm_runs() {
    let t = Test::offline();
    for level in 0..18 {
        t.write(
            &format!("m{level}/kubeplan.yaml"),
            header(json!({"include": vec![json!({"template": format!("../m{}", level + 1)}); 3]})),
        );
    }
    t.write("m18/kubeplan.yaml", header(json!({})) + &config_map("a"));
    t.write(
        "charts/kubeplan.yaml",
        header(json!({"include": [{"helm": {"chart": "."}, "forEach": Vec::from_iter(0..1000)}]})),
    );
    for include in [json!({"template": "m0"}), json!({"template": "charts", "forEach": Vec::from_iter(0..1000)})] {
        t.write("kubeplan.yaml", header(json!({"include": [include]})));
        frugal(&t, "validate --debug").fails().says(OVER_BUDGET).prints("1 error").omits("helm template");
    }
}

#[test]
fn all_the_sets_clusters_and_environments_of_a_command_draw_on_one_budget() {
    let t = Test::offline();
    let environments = Value::from_iter((0..20).map(|at| (format!("e{at}"), json!({}))));
    t.write("environments.yaml", header(json!({"environments": environments})) + &config_maps(200));
    frugal(&t, "validate -f environments.yaml -e e0").succeeds();
    frugal(&t, "validate -f environments.yaml --all-envs").fails().says(OVER_BUDGET);
    t.write("set/a.yaml", config_maps(200));
    stack(&t, 2, 2);
    frugal(&t, "validate --debug").succeeds().prints("800 objects").says("of the 10 MB of its budget");
    for (sets, clusters) in [(20, 1), (1, 20)] {
        stack(&t, sets, clusters);
        frugal(&t, "validate").fails().says(OVER_BUDGET);
        assert_eq!(frugal(&t, "render").fails().says(OVER_BUDGET).stdout, "");
    }
}

#[test]
fn a_preview_fails_if_only_its_base_is_too_large() {
    let t = Test::offline();
    t.write("kubeplan.yaml", header(json!({})) + &config_maps(5000));
    t.branch();
    t.write("kubeplan.yaml", header(json!({})) + &config_maps(1));
    frugal(&t, "diff --base main").fails().says(OVER_BUDGET);
}

#[test]
fn long_chains_and_many_patched_modules_fit_the_budget() {
    let t = Test::offline();
    const LENGTH: usize = 3000;
    let chain = |link: fn(usize) -> Value, end: Value| {
        Value::from_iter((0..LENGTH).map(|at| (format!("a{at}"), link(at + 1))).chain([(format!("a{LENGTH}"), end)]))
    };
    let mut vars =
        chain(|next| json!({"value": format!("${{{{ (vars.a{next} + 1) | int }}}}")}), json!({"default": 0}));
    vars["name"] = json!({});
    let environments = chain(|next| json!({"extends": format!("a{next}")}), json!({"vars": {"name": "far"}}));
    let patches = json!([{"target": {"kind": "ConfigMap"}, "strategic": {"data": {"own": "${{ vars.n | string }}"}}}]);
    t.write("m/kubeplan.yaml", header(json!({"vars": {"n": {}}, "patches": patches})) + &config_map("m${{ vars.n }}"));
    let include = json!([{"template": "m", "vars": {"n": "${{ item | int }}"}, "forEach": Vec::from_iter(0..LENGTH)}]);
    let spec = json!({"vars": vars, "environments": environments, "include": include});
    t.write("kubeplan.yaml", header(spec) + &config_map("${{ vars.name }}-${{ vars.a0 }}"));
    // Each patch is charged for the objects that it looks at, so this would not do if it looked at all.
    let rendered = t.kubeplan("render -e a0 -o json").env("KUBEPLAN_INPUT_BUDGET_MB", "400").run().succeeds().json();
    assert_eq!(rendered["items"][0]["metadata"]["name"], "far-3000");
    assert_eq!(rendered["items"][LENGTH]["data"], json!({"own": "2999"}));
}
