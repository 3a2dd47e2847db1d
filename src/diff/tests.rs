use serde_json::{Value, json};

use super::delta;
use crate::model::{SECRET_FIELDS, SecretField, SecretPlaces, Secrets, Sign};

/// Each hunk on one line, with changed words in angle brackets.
fn outline(before: Value, after: Value, secrets: &Secrets) -> Vec<String> {
    let hunks = delta(before, after, secrets).hunks.into_iter().map(|hunk| {
        let lines = hunk.lines.iter().map(|line| {
            let sign = match line.sign {
                Sign::Changed => "!",
                Sign::Removed => "-",
                Sign::Added => "+",
                Sign::Context => "",
            };
            let spans =
                line.spans.iter().map(|span| if span.changed { format!("<{}>", span.text) } else { span.text.clone() });
            format!(" |{sign}{}", spans.collect::<String>())
        });
        format!("{}{}", hunk.path, lines.collect::<String>())
    });
    hunks.collect()
}

#[test]
fn each_hunk_is_headed_by_its_path() {
    let named = |names: &[&str]| json!({"l": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()});
    for (before, after, expected) in [
        (
            json!({"s": {"image": "web:1.4"}}),
            json!({"s": {"image": "web:1.5"}}),
            vec!["s |-image: web:1.<4> |+image: web:1.<5>"],
        ),
        (named(&["a", "c"]), named(&["a", "b", "c"]), vec!["l |+- name: b"]),
        (json!({"l": [{"port": 80}]}), json!({"l": [{"port": 81}]}), vec!["l[0] |-port: <80> |+port: <81>"]),
        (json!({"l": ["a", "b"]}), json!({"l": ["a", "b", "c"]}), vec!["l |- a |- b |+- c"]),
        (json!({"a.b": "x\ny\n"}), json!({"a.b": "x\ny"}), vec![r#"["a.b"], line 1 |x |y |-"#]),
        (json!({"v": "1"}), json!({"v": 1}), vec![r#"top level |-v: <">1<"> |+v: <>1<>"#]),
        (json!({"metadata": {"uid": "1", "labels": {}}}), json!({"metadata": {"uid": "2"}}), vec![]),
    ] {
        assert_eq!(outline(before, after, &Secrets::default()), expected);
    }
}

#[test]
fn a_small_change_in_a_huge_line_stays_small() {
    let text = |middle| json!({"v": format!("{0} {middle} {0}", "wörd ".repeat(20_000))});
    let shown = outline(text("old"), text("new"), &Secrets::default()).concat();
    assert!(shown.len() < 800 && shown.contains("<old>") && shown.contains("<new>"), "{shown}");
}

#[test]
fn an_old_secret_is_hidden_although_only_its_place_is_known() {
    let mut secrets = Secrets::default();
    let field = SecretField { text: "host a\nkey new-value\n".into(), shown: "host a\nkey (secret)\n".into() };
    let places = SecretPlaces { fields: [("conf".into(), field)].into(), ..SecretPlaces::default() };
    secrets.add_places(&json!({}), "", places);
    let object = |conf: &str| json!({"metadata": {"annotations": {SECRET_FIELDS: r#"["conf"]"#}}, "conf": conf});
    let shown = outline(object("host a\nkey old-value\n"), object("host a\nkey new-value\n"), &secrets).concat();
    assert_eq!(shown.replace(['<', '>'], ""), "conf, line 1 |host a |-(old secret) |+key (secret)");
    assert!(!outline(object("key old-value"), Value::Null, &Secrets::default()).concat().contains("old-value"));
}

#[test]
fn a_secret_that_was_moved_within_its_list_stays_hidden() {
    let object = |args: &[&str]| json!({"metadata": {"annotations": {SECRET_FIELDS: r#"["args[0]"]"#}}, "args": args});
    let edited = object(&["--debug", "--key=old-value", "--plain"]);
    for after in [object(&["--key=new-value", "--plain"]), Value::Null] {
        assert!(
            !outline(edited.clone(), after, &Secrets::default()).concat().replace(['<', '>'], "").contains("-value")
        );
    }
}

fn random_value(random: &mut fastrand::Rng, depth: u8) -> Value {
    match random.u8(..if depth == 0 { 3 } else { 6 }) {
        0 => json!(random.u8(..2)),
        1 => json!(["", "a", "a\n", "a\nb", "\n", "é b"][random.usize(..6)]),
        2 => Value::Null,
        3 => (0..random.u8(..4)).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..random.u8(..3))
            .map(|_| (["name", "key", "x"][random.usize(..3)], random_value(random, depth - 1)))
            .collect(),
    }
}

#[test]
fn every_difference_shows_and_its_patch_applies() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..5000 {
        let [before, after] = [(); 2].map(|()| json!({"spec": random_value(&mut random, 3)}));
        let found = delta(before.clone(), after.clone(), &Secrets::default());
        let shows = found.hunks.iter().flat_map(|hunk| &hunk.lines).any(|line| line.sign != Sign::Context);
        assert_eq!(shows, before != after, "{before} to {after}");
        let mut patched = before;
        json_patch::patch(&mut patched, &found.patch).unwrap();
        assert_eq!(patched, after);
    }
}
