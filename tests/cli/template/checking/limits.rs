//! Past a limit there is a refusal, not a hang or a crash.

use std::fs::File;

use crate::support::Test;
use crate::template::{config_map, template};

#[test]
fn oversized_input_is_refused() {
    let t = Test::offline();
    File::create(t.path("huge.yaml")).unwrap().set_len(513 << 20).unwrap();
    t.run("render -f huge.yaml -o json")
        .fails()
        .error("limit-exceeded", None)
        .says("huge.yaml: the template exceeds the limit of 512 MiB");

    let wide = format!("a: &a [{}]\nb: [{}]", "1,".repeat(10_000), "*a,".repeat(10_000));
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(200));
    let stacked: String = (1..200).map(|level| format!("a{level}: &a{level} [*a{}]\n", level - 1)).collect();
    for (text, limit) in [
        ("[".repeat(100_000), "100 levels of nesting"),
        ("{\"a\":".repeat(100_000), "100 levels of nesting"),
        (format!("a0: &a0 1\n{stacked}"), "100 levels of nesting"),
        (wide, "2 million values made by aliases"),
        (long, "128 MiB of text made by aliases"),
        ("a: 1\n---\n".repeat(200_001), "200,000 objects"),
        ("{}".repeat(200_001), "200,000 objects"),
        (format!("{{kind: List, items: [{}]}}", "1,".repeat(200_001)), "200,000 objects"),
    ] {
        t.write("app.yaml", text);
        let output = t.run("render -f app.yaml").fails().says(limit);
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
    t.run("render -f sparse -o json").fails().error("limit-exceeded", None).says("512 MiB").omits("invalid-yaml");
}

#[test]
fn too_many_values_are_refused_before_a_file_is_repeated() {
    let t = Test::offline();
    t.write("repeated.yaml", format!("a: b: broken\n---\n[{}]", "1,".repeat(2001)));
    template(&t, "spec:\n  include:\n  - path: repeated.yaml\n    forEach: ${{ range(10000) }}");
    t.run("render -o json").fails().error("limit-exceeded", None).says("20 million values").omits("invalid-yaml");
}

#[test]
fn costly_expressions_and_repeats_are_refused() {
    let t = Test::offline();
    for (expression, limit) in [
        ("'x' * 99999999".into(), "1 million steps"),
        ("[['x' * 1000000] * 1000] * 1000".into(), "128 MiB of text"),
        ("[range(10000)] * 10000".into(), "2 million values"),
        (format!("{}1", "1+".repeat(1001)), "2000 characters"),
        (format!("{}1{}", "(".repeat(900), ")".repeat(900)), "recursion"),
    ] {
        template(&t, &format!("---\n{}data:\n  x: ${{{{ {expression} }}}}", config_map("a")));
        t.run("render").fails().says(limit);
    }
    t.write("many.yaml", (config_map("a${{ item }}") + "---\n").repeat(21));
    t.write("dear.yaml", config_map("a${{ item }}") + "data:\n  x: ${{ ('x' * 30000000)[0] }}");
    for (path, count, limit) in
        [("many", 10_001, "10000 items"), ("many", 10_000, "200,000 objects"), ("dear", 100, "20 million steps")]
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
