//! The fields of a Template and of a Stack, and the annotations of objects.

use serde_json::Value;

use super::release::{Facts, Feature, Release};
use crate::support::{Test, repository};

/// A unit test holds each schema to the fields that the binary reads.
#[test]
fn every_field_is_still_in_the_schema() {
    for (kind, releases) in [("Template", Release::all()), ("Stack", Release::all_with(Feature::Stacks))] {
        let name = kind.to_lowercase();
        let schema = std::fs::read(repository(&format!("docs/{name}.schema.json"))).unwrap();
        let schema: Value = serde_json::from_slice(&schema).unwrap();
        for release in releases {
            release.assert_still_true(&format!("{name}-fields.txt"), |_| {
                let mut facts = Facts::new();
                read_schema(&schema, &schema, kind, &mut facts);
                facts
            });
        }
    }
}

#[test]
fn every_field_and_annotation_still_renders_the_same() {
    for release in Release::all() {
        let t = Test::offline();
        release.copy_inputs(&t);
        release.assert_still_true("rendered.txt", |binary| {
            let run = |command: &str| {
                let line = format!("{command} -f every-field -e prod --var required=given -o json");
                t.program(binary, &line).env("FROM_ENV", "inherited").run().succeeds().json()
            };
            // It refuses a kubeplan.dev annotation, or a value of one, that it does not know.
            run("validate");
            run("render")["items"].as_array().unwrap().iter().map(Value::to_string).collect()
        });
    }
}

fn read_schema(root: &Value, node: &Value, path: &str, facts: &mut Facts) {
    if let Some(target) = node["$ref"].as_str() {
        return read_schema(root, root.pointer(&target[1..]).unwrap(), path, facts);
    }
    facts.insert(path.into());
    for name in one_or_many(&node["type"]) {
        facts.insert(format!("{path}: {}", name.as_str().unwrap()));
    }
    for value in one_or_many(&node["enum"]).iter().chain(one_or_many(&node["const"])) {
        facts.insert(format!("{path} = {value}"));
    }
    for choice in one_or_many(&node["anyOf"]) {
        read_schema(root, choice, path, facts);
    }
    for (name, field) in node["properties"].as_object().into_iter().flatten() {
        read_schema(root, field, &format!("{path}.{name}"), facts);
    }
    for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
        if node[keyword].is_object() {
            read_schema(root, &node[keyword], &format!("{path}{step}"), facts);
        }
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}
