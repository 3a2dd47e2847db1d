//! Variables, expressions, includes, patches and environments.

use serde_json::{Value, json};

use crate::support::Test;
use crate::template::{config_map, names, rendered, template};

const THING: &str = "---\napiVersion: a.io/v1\nkind: Thing\nmetadata: {name: t}\nspec:\n";

/// A template with these variables and one object, whose `spec` has these lines. They start at line 10.
fn thing(t: &Test, vars: &str, lines: &[&str]) {
    let lines: String = lines.iter().map(|line| format!("  {}\n", line.replace('\n', "\n  "))).collect();
    template(t, &format!("spec: {{vars: {{{vars}}}}}\n{THING}{lines}"));
}

fn spec(t: &Test, flags: &str) -> Value {
    rendered(t.kubeplan(&format!("render {flags}")))[0]["spec"].clone()
}

#[test]
fn expressions_keep_their_type_only_when_whole_and_unquoted() {
    let t = Test::offline();
    t.write("note.txt", "${{ kept }}\n");
    std::fs::write(t.path("logo.bin"), [0xff, 0]).unwrap();
    let cases = [
        ("${{ vars.count }}", json!(2)),
        ("'${{ vars.count }}'", json!("2")),
        ("${{ vars.count }}${{ vars.count > 1 }}", json!("2true")),
        ("|-\n  ${{ vars.count }}", json!("2")),
        (
            "['${{ vars.count | int }}', '${{ \"false\" | bool }}', '${{ vars.list | typed }}']",
            json!([2, false, ["a", "no"]]),
        ),
        ("${{ vars.list }}", json!(["a", "no"])),
        ("${{ vars.list | tojson }}", json!(r#"["a","no"]"#)),
        ("${{ vars.list | toyaml }}", json!("- a\n- \"no\"")),
        ("${{ {'a':{'b':'}}'}} }}", json!({"a": {"b": "}}"}})),
        ("${{ vars.count / 2 }}", json!(1)),
        ("${{ vars.none }}", json!(null)),
        ("${{ 'a' | b64encode }} ${{ 'YQ==' | b64decode }} ${{ ('a' | sha256)[:8] }}", json!("YQ== a ca978112")),
        ("${{ file('note.txt') }}", json!("${{ kept }}\n")),
        ("${{ 'p@ss w:rd' | urlencode }}", json!("p%40ss%20w%3Ard")),
        ("${{ file('logo.bin') | b64encode }}", json!("/wA=")),
        ("${{ set.name }}.${{ set.namespace }}${{ env }}", json!("app.default")),
        ("$${{ a }} $$${{ b }} {{ c }} ${D} $(E) $$", json!("${{ a }} $${{ b }} {{ c }} ${D} $(E) $$")),
        ("\n  k${{ vars.count }}: v", json!({"k2": "v"})),
    ];
    let lines: Vec<_> = cases.iter().map(|(written, _)| format!("- {written}")).collect();
    let vars = "count: {default: 2}, list: {default: [a, 'no']}, none: {default: null}";
    thing(&t, vars, &lines.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(spec(&t, ""), Value::from_iter(cases.map(|(_, value)| value)));
}

#[test]
fn a_value_never_becomes_structure_or_another_expression() {
    let t = Test::offline();
    thing(&t, "note: {}", &["whole: ${{ vars.note }}", "part: <${{ vars.note }}>"]);
    for note in
        ["a: b\n---\nkind: Secret", r"a: b\n---\nkind: Secret", "${{ vars.note }}", "$${{", "0644", "", " a=b,c "]
    {
        let objects = rendered(t.kubeplan("render --var").arg(format!("note={note}")));
        assert_eq!(objects.len(), 1);
        assert_eq!(objects[0]["spec"], json!({"whole": note, "part": format!("<{note}>")}));
    }
}

#[test]
fn a_wrong_expression_is_located_and_explained() {
    let t = Test::offline();
    for (line, message, position) in [
        ("a: ${{ vars.cuont }}", "did you mean `count`?", ":10:6"),
        ("a: ${{ vars.nope | default(1) if false else 1 }}", "the variable `nope` is not declared", ":10:6"),
        ("a: ${{ (vars.nope | default('abc'))[:1] }}", "the variable `nope` is not declared", ":10:6"),
        ("a: |\n  one\n  two ${{ count }}", "did you mean `vars.count`?", ":12:9"),
        ("a: ${{ item }}", "only an include with `forEach` has an item", ":10:6"),
        ("a: ${{ vars.list[5] }}", "undefined", ":10:6"),
        ("a: ${{ [vars.list.x] }}", "undefined", ":10:6"),
        ("a: x${{ vars.list }}", "| tojson", ":10:7"),
        ("a: ${{ 1 + }}", "syntax error", ":10:6"),
        ("a: ${{ 1 | b64enc }}", "did you mean `b64encode`?", ":10:6"),
        ("a: ${{ vars.count", "never closed", ":10:6"),
        ("a: {b: ${{ vars.count }}}", "an expression needs quotes", ":10:11"),
        ("a: ${{ file('nope') }}", "nope does not exist", ":10:6"),
        ("k2: a\nk${{ vars.count }}: b", "the key `k2` occur twice", "kubeplan.yaml:1"),
    ] {
        thing(&t, "count: {default: 2}, list: {default: []}", &[line]);
        t.run("render").fails().says(message).says(position);
    }
}

#[test]
fn the_nearest_source_of_a_variable_wins() {
    let t = Test::offline();
    let header =
        "spec:\n  vars: {v: {default: default, fromEnv: V}}\n  environments: {a: {}, b: {vars: {v: environment}}}\n";
    template(&t, &format!("{header}{THING}  ${{{{ vars.v }}}}"));
    t.write("one.yaml", "v: first file");
    t.write("two.json", r#"{"v": "second file"}"#);
    for (flags, variable, value) in [
        ("-e a", "", "default"),
        ("-e b", "", "environment"),
        ("-e b", "process", "process"),
        ("-e b --var-file one.yaml --var-file two.json", "process", "second file"),
        ("-e b --var v=flag --var-file one.yaml", "process", "flag"),
    ] {
        assert_eq!(rendered(t.kubeplan(&format!("render {flags}")).env("V", variable))[0]["spec"], value);
    }
    t.run("render -o json").fails().error("usage", None).says("pass -e with one of: a, b");
    t.run("render -e prod -o json").fails().error("usage", None).says("unknown environment `prod`");
    t.run("render -e a --var w=1 -o json")
        .fails()
        .error("invalid-variable", None)
        .says("the variable `w` is not declared");
    t.run("render -e a --var hunter2").exits(2).says("KEY=VALUE").omits("hunter2");
}

#[test]
fn variables_have_types() {
    let t = Test::offline();
    let vars =
        "i: {type: int}, b: {default: true}, l: {default: []}, s: {default: x}, f: {default: 1.0}, any: {default: ~}";
    thing(&t, vars, &["${{ vars }}"]);
    let flags = "--var i=010 --var b=false --var 'l=[a, 1]' --var s=true --var f=0.5 --var any=1";
    assert_eq!(spec(&t, flags), json!({"i": 10, "b": false, "l": ["a", 1], "s": "true", "f": 0.5, "any": "1"}));
    t.write("vars.yaml", "{i: 3, s: 1.10, any: 1.20}");
    assert_eq!(
        spec(&t, "--var-file vars.yaml"),
        json!({"i": 3, "b": true, "l": [], "s": "1.10", "f": 1, "any": "1.20"})
    );

    t.run("render -o json")
        .fails()
        .error("invalid-variable", None)
        .says("the variable `i` is required")
        .says("--var i=VALUE");
    t.run("render --var i=two").fails().says("`i` must be a whole number, but --var gives \"two\"").omits("required");
    t.run("render --var i=1 --var l=a,b").fails().says("write a list as `[a, b]`");
    t.write("vars.yaml", "i: 1\nb: maybe");
    t.run("render --var-file vars.yaml").fails().says("`b` must be true or false, not a string").says("vars.yaml:2:1");
}

#[test]
fn includes_repeat_and_choose() {
    let t = Test::offline();
    t.write("each.yaml", config_map("each-${{ item }}"));
    t.write("b/only.yaml", config_map("only-b"));
    t.write("raw.yaml", config_map("raw") + "data:\n  x: ${{ github.sha }}");
    template(
        &t,
        "
        spec:
          vars: {parts: {default: [a, b, c]}}
          include:
            - path: each.yaml
              forEach: ${{ vars.parts }}
              when: ${{ item != 'c' }}
            - path: ${{ item }}/
              forEach: [b]
            - {path: absent.yaml, when: false}
            - {path: raw.yaml, raw: true}
        ",
    );
    let objects = rendered(t.kubeplan("render"));
    assert_eq!(names(&objects), "ConfigMap/each-a ConfigMap/each-b ConfigMap/only-b ConfigMap/raw");
    assert_eq!(objects[3]["data"]["x"], "${{ github.sha }}");

    t.write("empty/README.md", "");
    for (entry, message) in [
        ("empty", "empty holds no .yaml"),
        ("{path: b, when: 'false'}", "`when` must be true or false, not a string"),
        ("{path: b, forEach: a}", "`forEach` must be a list"),
        ("{path: b, forEach: [1, 2]}", "put `item` in the name"),
        ("{path: b, kustomize: b}", "exactly one of"),
        ("{path: b, when: false, foreach: []}", "did you mean `forEach`?"),
    ] {
        template(&t, &format!("spec: {{include: [{entry}]}}"));
        t.run("render").fails().says(message);
    }
}

#[test]
fn patches_apply_in_order_and_must_match() {
    let t = Test::offline();
    t.write("a.yaml", config_map("a") + "  labels: {tier: web}\ndata: {old: x}\n---\n" + &config_map("b"));
    template(
        &t,
        "
        spec:
          include: [a.yaml]
          patches:
            - target: {kind: ConfigMap, labelSelector: tier=web}
              merge: {data: {old: null, new: '${{ env }}'}}
          environments:
            dev:
              patches:
                - target: {group: '', name: a, namespace: default}
                  json: [{op: copy, from: /data/new, path: /metadata/name}]
            typo:
              patches:
                - {target: {name: aa}, merge: {}}
                - {target: {name: b}, json: [{op: remove, path: /data/x}]}
                - {target: {name: a}, merge: {data: {port: 80}}}
        ",
    );
    let objects = rendered(t.kubeplan("render -e dev"));
    assert_eq!(names(&objects), "ConfigMap/dev ConfigMap/b");
    assert_eq!((&objects[0]["data"], &objects[1]["data"]), (&json!({"new": "dev"}), &Value::Null));
    let output = t
        .run("validate -e typo -o json")
        .fails()
        .error("invalid-patch", None)
        .says("the patch matches no object")
        .says("did you mean `a`?");
    output.says("cannot patch /data/x of ConfigMap b").says("`data.port` must be a string").says("kubeplan.yaml:18:46");
}

#[test]
fn only_render_prints_a_secret_variable() {
    let t = Test::offline();
    t.write("each.yaml", config_map("${{ item | upper }}"));
    template(
        &t,
        "
        spec:
          vars:
            password: {secret: true, default: hunter2, typo: 1}
            pin: {secret: true, default: 1}
          include:
            - ${{ vars.password | reverse }}
            - {path: each.yaml, forEach: '${{ [vars.password] | typed }}'}
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: ${{ vars.password | b64encode }}
          labels:
            a: ${{ vars['password'] | title }}!
            b: ${{ vars.password | int }}
        ",
    );
    for format in ["text", "json"] {
        let output =
            t.kubeplan(&format!("validate --var pin=s3cret -o {format}")).env("GITHUB_ACTIONS", "true").run().fails();
        let output = output.says("\"(secret)\" is not a valid name").says("(secret) does not exist");
        ["unter2", "UNTER2", "2retnuh", "aHVudGVyMg", "s3cret"]
            .into_iter()
            .fold(output, |output, text| output.omits(text));
    }
    thing(&t, "password: {secret: true}", &["${{ vars.password }}"]);
    assert_eq!(spec(&t, "--var password=hunter2"), "hunter2");
}

#[test]
fn a_value_that_is_not_what_it_looks_like_is_a_warning() {
    let t = Test::offline();
    for (declaration, given, warning) in [
        ("default: 1.10", "", Some("read as the number 1.1")),
        ("default: 0123", "", Some("read as the number 83")),
        ("default: 1.9", "v: 1.20", Some("read as the number 1.2")),
        ("default: '${{ env }}'", "", Some("stays text")),
        ("default: a", "v: '${{ env }}'", Some("stays text")),
        ("default: 1.5", "v: 2", None),
        ("default: 0644, type: int", "", None),
        ("default: 1.10, type: string", "", None),
    ] {
        let spec = format!("{{vars: {{v: {{{declaration}}}}}, environments: {{e: {{vars: {{{given}}}}}}}}}");
        template(&t, &format!("spec: {spec}\n---\n{}", config_map("a")));
        let output = t.run("validate -e e -o json").succeeds();
        match warning {
            Some(warning) => _ = output.warning("ambiguous-input", None).says(warning),
            None => assert_eq!(output.stderr, "", "{declaration}"),
        }
    }
}

#[test]
fn an_empty_value_does_not_come_to_mean_everything() {
    let t = Test::offline();
    for (spec, error) in [
        (
            "vars: {k: {default: null}}, patches: [{target: {name: '${{ vars.k | typed }}'}, merge: {}}]",
            "`name` in `target` has no value",
        ),
        ("environments: {e: {context: []}}", "`context` names no context"),
        ("environments: {e: {context: null}}", "`context` names no context"),
    ] {
        template(&t, &format!("spec: {{{spec}}}\n---\n{}", config_map("a")));
        t.run("render").fails().says(error);
    }
}

#[test]
fn a_secret_that_is_mistaken_for_a_path_is_not_shown() {
    let t = Test::offline();
    let spec = "spec: {vars: {key: {secret: true}}}";
    template(&t, &format!("{spec}\n---\n{}data:\n  a: ${{{{ file(vars.key) }}}}", config_map("a")));
    t.run("render --var key=hunter//2 -o json")
        .fails()
        .error("unreadable-file", None)
        .says("a secret names")
        .omits("hunter");
}
