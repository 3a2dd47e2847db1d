use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::node::MAX_WARNINGS;
use super::*;
use crate::model::limits::{Budget, Cost};
use crate::model::{Code, Extent, FieldPath, Problem, json, yaml};
use crate::template::objects;

fn read(text: impl Into<Vec<u8>>) -> Parsed {
    parse("t.yaml", text.into(), Quoting::AllButSecrets, &Budget::default())
}

/// Each line holds an input, and what kubectl 1.34.3 stored from it.
fn cases() -> impl Iterator<Item = (Vec<u8>, Value)> {
    include_str!("kubectl-cases.jsonl").lines().map(|line| {
        let case: Value = serde_json::from_str(line).unwrap();
        let bytes =
            case["text"].as_str().map_or_else(|| STANDARD.decode(json::text(&case["base64"])).unwrap(), Vec::from);
        (bytes, case)
    })
}

fn objects_of(bytes: Vec<u8>) -> Result<Vec<Value>, Problem> {
    let Parsed { file, documents, errors, .. } = read(bytes);
    let mut found: Vec<_> = errors.into_iter().map(Err).collect();
    for (body, origin) in documents.into_iter().map(|document| document.split(&file)) {
        objects::flatten(body, &Value::Null, origin, &mut |manifest| {
            found.push(manifest.map(|(it, _)| json!({"kind": it.gvk.kind, "name": it.name, "spec": it.body["spec"]})));
        });
    }
    found.into_iter().collect()
}

/// kubectl prints a float beyond 2^63 as a whole number, which serde_json then reads as one.
fn with_big_numbers_as_floats(value: &Value) -> Value {
    match value {
        Value::Number(number) if !number.is_i64() => number.as_f64().into(),
        Value::Array(items) => items.iter().map(with_big_numbers_as_floats).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| (key.clone(), with_big_numbers_as_floats(value))).collect(),
        other => other.clone(),
    }
}

#[test]
fn what_kubectl_accepts_gives_the_same_objects() {
    let accepted: Vec<_> = cases().filter(|(_, case)| case["kubectl"] != "error").collect();
    assert!(accepted.len() > 100);
    for (bytes, case) in accepted {
        assert_eq!(objects_of(bytes).map(Value::from), Ok(with_big_numbers_as_floats(&case["kubectl"])), "{case}");
    }
}

#[test]
fn what_kubectl_refuses_gives_a_located_error_or_its_plain_meaning() {
    let mut understood = Vec::new();
    for (bytes, case) in cases().filter(|(_, case)| case["kubectl"] == "error") {
        match objects_of(bytes) {
            Ok(objects) => understood.push(Value::from_iter(objects.iter().map(|object| object["spec"].clone()))),
            Err(problem) => assert!(problem.location.is_some(), "{case}"),
        }
    }
    assert_eq!(
        Value::from(understood),
        json!([[{"v": ["a?b"]}], [{"v": "a/b"}], [], [{"v": 1}, {"v": 1}], [{"v": 1}]])
    );
}

#[test]
fn damaged_input_never_panics() {
    let mut random = fastrand::Rng::with_seed(2);
    let symbols = "[]{},:-?!&*#|>'\"%@`\\\t\n é\u{2028}\u{85}\u{feff}\0".as_bytes();
    for (bytes, _) in cases() {
        for _ in 0..40 {
            let mut damaged = bytes.clone();
            damaged.truncate(random.usize(1..=bytes.len() * 2));
            for _ in 0..random.usize(1..4) {
                damaged.insert(random.usize(..=damaged.len()), symbols[random.usize(..symbols.len())]);
            }

            assert!(objects_of(damaged).err().is_none_or(|problem| problem.location.is_some()));
        }
    }
    assert_eq!(read("a: [!!str, a]").errors[0].message, "invalid YAML");
}

#[test]
fn what_is_written_is_read_back() {
    let pieces =
        ["a", "n", "0", "1", "e", "m", "_", ".", ":", " ", "\n", "\t", "#", "-", "---", "...", "<<", "\u{85}", "'"];
    let mut random = fastrand::Rng::with_seed(3);
    let mut text = || -> String { (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect() };
    for round in 0..5000 {
        let key = if round == 0 { "k".repeat(2000) } else { text() };
        let value = json!({key: [text(), [text(), {}], {text(): text()}, 1.5e300, -0.25], "z": text()});
        let written = yaml::to_string(&value);
        assert_eq!(read(written.clone()).documents.first().map(Node::to_value), Some(value), "{written}");
    }
}

#[test]
fn what_kubectl_loses_in_silence_is_a_warning() {
    for (text, line, warning) in [
        (&b"a: 1\na: 2"[..], 1, "`a` is given again later"),
        (br#"{"a": 1, "a": 2}"#, 1, "`a` is given again later"),
        (b"a: 1\non: 2", 2, "the key `on` is read as \"true\""),
        (b"1.10: x", 1, "the key `1.10` is read as \"1.1\""),
        (b"b: &b {q: 1}\nm:\n  q: 2\n  <<: *b", 3, "`q` is overridden by the `<<` after it"),
        (b"a: 1\n...\nb: 2\nc: 3", 3, "the text after `...` is ignored"),
        (b"a: 1\nb: caf\xe9", 2, "this is not UTF-8"),
    ] {
        let parsed = read(text);
        assert_eq!((parsed.warnings.len(), parsed.documents.len()), (1, 1), "{warning}");
        assert_eq!(parsed.warnings[0].code, Code::AmbiguousInput);
        assert!(parsed.warnings[0].message.starts_with(warning), "{:?}", parsed.warnings);
        assert_eq!(parsed.warnings[0].location.as_ref().unwrap().line, line, "{warning}");
    }
    assert!(read("b: &b {q: 1}\nm: {<<: *b, q: 2}\n80: x\n...\n# end").warnings.is_empty());
}

#[test]
fn fields_are_found_in_any_document_and_encoding() {
    let yaml = "\u{feff}# é\r\na: 1\r\n---\r\nkind: T\r\nspec:\r\n  list:\r\n  - é: {x: 1, z: 22}\r\n";
    let json = "{\"a\": 1}\n{\"kind\": \"T\",\n \"spec\": {\"list\": [{\"é\": {\"z\": 22}}]}}";
    for (text, path, position, width) in [
        (yaml, "spec.list[0].é.z", "t.yaml:7:15", 5),
        (yaml, "spec.list[3].x", "t.yaml:6:3", 5),
        (yaml, "", "t.yaml:4:1", 7),
        (json, "spec.list[0].é.z", "t.yaml:3:27", 7),
    ] {
        let mut parsed = read(text);
        let location = parsed.documents.remove(1).split(&parsed.file).1.locate(&FieldPath::parse(path));
        assert_eq!((location.to_string().as_str(), location.excerpt.unwrap().width), (position, width), "{path}");
    }
}

#[test]
fn no_excerpt_shows_a_secret() {
    for text in [
        "kind: Secret\nstringData:\n  a: hunter2 # hunter2\n  b: |\n    x\n\n    hunter2",
        "kind: Secret\nstringdata: {a: x, b: hunter2}",
        "kind: secret\ndata: hunter2",
        "apiVersion: v1\ndata: {a: hunter2}",
        "kind: Secret\nstringData:\n  a: hunter2: x",
        "kind: Secret\nstringData:\n  a: \"hunter2",
        "kind: Secret\nstringData:\n  a: *hunter2",
        "kind: Secret\nstringData:\n  a: ${{ 'hunter2' }}",
        "kind: Secret\nmetadata: {name: a, annotations: {last: hunter2}}",
        r#"{"kind": "Role"}{"kind": "List", "items": [{"kind": "Role"}, {"data": {"a": "hunter2"}, "kind": "Secret"}]}"#,
        "kind: Template\nspec:\n  vars: {p: {default: hunter2, secret: true}}\n  environments: {e: {vars: {p: hunter2}}}",
        "kind: Template\nspec:\n  patches:\n  - {target: {kind: Secret}, json: [{value: hunter2}]}",
        "kind: Template\nspec:\n  include:\n  - {template: db, vars: {p: hunter2}}",
        "kind: Template\nspec:\n  include:\n  - template: db\n    vars: {p: hunter2",
        "kind: Stack\nspec:\n  sets: [{vars: {p: hunter2}}]\n  clusters: [{vars: {p: [hunter2]}}]",
        "kind: Stack\nspec:\n  sets:\n  - vars:\n      p: hunter2: x",
    ] {
        let parsed = read(text);
        let shown =
            format!("{:?}", (0..text.len()).map(|at| parsed.file.locate(Extent::new(at, at + 9))).collect::<Vec<_>>());
        assert!(!format!("{shown}{:?}", parsed.errors).contains("hunter"), "{text}");
    }
    let parsed = read("kind: Secret\ndata:\n  pin: 1234");
    assert_eq!(parsed.file.locate(Extent::new(21, 30)).excerpt.unwrap().text, "  pin: (secret)");
}

#[test]
fn parsing_stops_at_the_value_that_passes_the_limit() {
    let with_room_for_100_values =
        |text: &str| parse("t.yaml", text.into(), Quoting::AllButSecrets, &Budget::of(Cost::VALUE * 100)).errors;
    assert_eq!(with_room_for_100_values(&"- 1\n".repeat(90)), []);
    for (text, line) in [
        ("- 1\n".repeat(100) + "- b: c: broken", 100),
        ("- 1\n".repeat(50) + "---\n" + &"- 1\n".repeat(50) + "---\nb: c: broken", 100),
        (format!(r#"{{"a": [{} broken}}"#, "1, ".repeat(100)), 1),
    ] {
        let errors = with_room_for_100_values(&text);
        let found: Vec<_> = errors.iter().map(|error| (error.code, error.location.as_ref().unwrap().line)).collect();
        assert_eq!(found, [(Code::LimitExceeded, line)], "{text}");
    }
}

#[test]
fn a_column_counts_characters_however_long_the_line_is() {
    let parsed = read(format!("# é\na: {}", "é€".repeat(5000)));
    for pairs in [0, 800, 819, 820, 4999] {
        let offset = "# é\na: ".len() + pairs * "é€".len();
        assert_eq!(parsed.file.locate(Extent::new(offset, offset)).column, 4 + 2 * pairs);
    }
}

#[test]
fn utf_16_is_read_by_its_byte_order_mark() {
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let parsed = read(Vec::from_iter("\u{feff}a: é😀\r\n".encode_utf16().flat_map(unit)));
        assert_eq!((parsed.documents[0].to_value(), parsed.warnings), (json!({"a": "é😀"}), vec![]));
    }
}

#[test]
fn one_mistake_many_times_over_gives_few_warnings() {
    assert_eq!(read(format!("{{{}}}", "a: 1, ".repeat(1000))).warnings.len(), MAX_WARNINGS + 1);
}
