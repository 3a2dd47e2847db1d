//! A seeded property: whichever way a secret takes into an object, no output shows any part of it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;

use crate::sync::fixtures::*;

/// `text` holds anything. `word` is fit for a key or a name.
const EXPRESSIONS: [&str; 12] = [
    "vars.text",
    "vars.text | upper",
    "vars.text | b64encode",
    "vars.text | urlencode",
    "vars.text | reverse",
    "vars.text | split | last",
    "vars.text[3:]",
    "vars.text | indent(2)",
    "{'a': vars.text} | toyaml",
    "vars.nested | tojson",
    "vars.nested.list[0]",
    "vars.nested.list | join('-')",
];

const PIPELINES: [&str; 12] = [
    ".Values.text",
    "toYaml .Values",
    "toJson .Values",
    "toJson (toYaml .Values)",
    "toYaml .Values | indent 4",
    "toYaml .Values | b64enc",
    "squote .Values.text",
    "html .Values.text",
    "urlquery .Values.text",
    "upper .Values.text",
    "trunc 12 .Values.text",
    "printf \"a\\nkey=%s\\nb\" .Values.nested.list",
];

/// The secret variables of one revision, and the random words that they are made of.
struct Revision {
    variables: Value,
    words: Vec<String>,
}

impl Revision {
    fn new(random: &mut Rng) -> Self {
        const GLUE: [&str; 10] = [" ", " ", " ", "\n", ": ", " & ", "'", "\"", "<é>", "\\ #"];
        let words: Vec<String> = (0..14).map(|_| (0..10).map(|_| random.lowercase()).collect()).collect();
        let text: String = words[2..].iter().flat_map(|word| [word, GLUE[random.usize(..GLUE.len())]]).collect();
        Self { variables: json!({"word": words[0], "nested": {"list": [words[1]]}, "text": text}), words }
    }

    #[track_caller]
    fn assert_absent(&self, output: &str, context: &str) {
        let lower = output.to_lowercase();
        for word in &self.words {
            let reversed: String = word.chars().rev().collect();
            let plain = [&word[..7], &word[3..], &reversed[..7]].iter().any(|part| lower.contains(part));
            let encoded = (0..3).any(|skip| output.contains(&STANDARD.encode(&word[skip..skip + 6])));
            assert!(!plain && !encoded, "{word} shows in {context}:\n{output}");
        }
    }
}

fn template(t: &Test, random: &mut Rng) -> Vec<Value> {
    let mut value = || {
        let expression = format!("${{{{ {} }}}}", EXPRESSIONS[random.usize(..EXPRESSIONS.len())]);
        ["X", "aXb", "one\ntwo X\nthree\n"][random.usize(..3)].replace('X', &expression)
    };
    let word = "${{ vars.word }}";
    let patches = json!([
        {"target": {"name": "patched"}, "merge": {"data": {"merged": value()}}},
        {"target": {"name": "patched"}, "json": [
            {"op": "move", "from": "/data/first", "path": "/data/moved"},
            {"op": "copy", "from": "/data/merged", "path": "/data/copied"},
            {"op": "add", "path": format!("/data/{word}"), "value": value()},
        ]},
        {"target": {"name": "web"}, "json": [{"op": "add", "path": "/spec/template/spec/containers/0/args/0", "value": "-v"}]},
    ]);
    let values = json!({"text": "${{ vars.text }}", "word": word, "nested": "${{ vars.nested | typed }}"});
    let include = json!([
        {"helm": {"chart": "chart", "values": values}},
        {"path": "each.yaml", "forEach": [{"name": "each", "secret": value()}]},
    ]);
    let vars = json!({"text": {"secret": true}, "word": {"secret": true}, "nested": {"secret": true}});
    let container =
        json!({"args": [value()], "env": [{"name": word, "value": value()}, {"name": "A", "value": value()}]});
    let pod = json!({"spec": {"template": {"spec": {"serviceAccountName": word}}}});
    let labelled = json!({"metadata": {"labels": {"app": "a", "owner": word}}, "spec": {"containers": [{"name": "c", "image": "c"}]}});
    let objects = vec![
        object(
            "kubeplan.dev/v1",
            "Template",
            "shop",
            json!({"spec": {"vars": vars, "include": include, "patches": patches}}),
        ),
        config("plain", json!({"a": value(), "b": value(), format!("key-{word}"): value()})),
        config("made", json!("${{ {vars.word | upper: 'public'} | typed }}")),
        config("patched", json!({"first": value()})),
        secret("keyed", json!({word: value()})).with(json!({"metadata": {"annotations": {"a": value()}}})),
        deployment("web", 0, container).with(pod),
        // The server copies its Pods' labels to it, and leaves the copy as it is when they change.
        object(
            "v1",
            "ReplicationController",
            "copies",
            json!({"spec": {"replicas": 0, "selector": {"app": "a"}, "template": labelled}}),
        ),
    ];
    t.write("each.yaml", config("${{ item.name }}", json!({"a": "${{ item.secret[:] }}"})).to_string());
    t.write("chart/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}");
    let mut chart =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: chart}\ndata:\n  {{ .Values.word }}: a\n".to_owned();
    for index in 0..6 {
        let pipeline = PIPELINES[random.usize(..PIPELINES.len())];
        let wrapped = if random.bool() { "{{ X | quote }}" } else { "|\n    #{{ X | nindent 4 }}" };
        chart += &format!("  k{index}: {}\n", wrapped.replace('X', pipeline));
    }
    t.write("chart/templates/all.yaml", chart);
    objects
}

#[test]
fn no_output_shows_a_secret_whichever_way_it_took() {
    for seed in 0..2 {
        let (t, mut random) = (Test::new(), Rng::with_seed(seed));
        let revisions = [Revision::new(&mut random), Revision::new(&mut random)];
        let check = |line: &str| {
            let output = t.run(line).succeeds();
            for revision in &revisions {
                revision.assert_absent(&output.transcript(), &format!("`{line}`, with seed {seed}"));
            }
            output
        };
        t.declare(&template(&t, &mut random));
        for revision in &revisions {
            t.write("vars.json", revision.variables.to_string());
            for format in ["text", "json", "markdown"] {
                check(&format!("{SYNC} --var-file vars.json -d -v --debug --save-plan plan.json -o {format}"))
                    .prints("secret)");
                for revision in &revisions {
                    revision.assert_absent(&t.read("plan.json"), "the saved plan");
                }
            }
            check(&format!("{SYNC} --var-file vars.json -v")).prints("$NS/each").omits("names are public");
            check(&format!("{SYNC} --var-file vars.json -d --exit-code --recheck"));
        }
        check("export --name shop");
        check("export -n $NS -o json");
        t.declare(&[note("other")]);
        for format in ["text", "json", "markdown"] {
            check(&format!("{SYNC} -d -v -o {format}"));
            check(&format!("delete --name shop -d -v -o {format}"));
        }
    }
}
