//! Reads the text of a kubeconfig into kube's types, which refuse much that kubectl takes.

use std::fmt;

use kube::config::Kubeconfig;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, json};

use crate::model::json;

const FLAGS: [&str; 3] = ["insecure-skip-tls-verify", "disable-compression", "provideClusterInfo"];

pub fn parse(text: &str) -> Result<Kubeconfig, serde_yaml::Error> {
    let first_document = || serde_yaml::Deserializer::from_str(text).next();
    let mut plain = first_document().and_then(|it| PlainYaml::deserialize(it).ok()).map_or(Value::Null, |it| it.0);
    if let Some(file) = typed(plain.clone()) {
        return Ok(file);
    }
    // Read from the text, a mistake has a position, and a number serves as a string with its spelling intact.
    match first_document().map(Option::<Kubeconfig>::deserialize).transpose() {
        Ok(file) => Ok(typed(json!(file)).unwrap_or_default()),
        Err(error) => {
            quote_scalars(&mut plain);
            typed(plain).ok_or(error)
        }
    }
}

fn typed(mut file: Value) -> Option<Kubeconfig> {
    // kube would refuse to merge files whose `apiVersion` differs.
    file.as_object_mut()?.retain(|key, _| !matches!(&**key, "apiVersion" | "preferences"));
    normalize(&mut file, "");
    serde_json::from_value(file).ok()
}

/// As in kubectl, an empty field is an absent one, and no field is required. `key` is where the value, or its list, is.
fn normalize(value: &mut Value, key: &str) {
    match value {
        Value::Array(items) => {
            for item in items {
                normalize(item, key);
            }
        }
        Value::Object(fields) if key != "extension" => {
            fields.retain(|name, field| match &**name {
                "interactiveMode" => field == "Never" || field == "Always",
                "extensions" if matches!(key, "" | "user" | "context") => false,
                _ => field != "",
            });
            for (name, field) in fields.iter_mut() {
                normalize(field, name);
            }
            let required = match key {
                "clusters" | "contexts" | "users" | "auth-provider" => json!({"name": ""}),
                "context" => json!({"cluster": ""}),
                "extensions" => json!({"name": "", "extension": null}),
                _ => return,
            };
            for (name, default) in json::entries(&required) {
                fields.entry(name).or_insert(default.clone());
            }
        }
        Value::String(text) if FLAGS.contains(&key) => match &*text.to_ascii_lowercase() {
            "y" | "yes" | "on" => *value = true.into(),
            "n" | "no" | "off" => *value = false.into(),
            _ => {}
        },
        _ => {}
    }
}

fn quote_scalars(value: &mut Value) {
    match value {
        Value::Number(_) | Value::Bool(_) => *value = value.to_string().into(),
        Value::Object(fields) => {
            for (key, field) in fields {
                if key != "extension" && !FLAGS.contains(&key.as_str()) {
                    quote_scalars(field);
                }
            }
        }
        _ => {
            for item in json::children_mut(value) {
                quote_scalars(item);
            }
        }
    }
}

/// YAML with kubectl's leniency spelt out: `<<` is merged, the last of two equal keys wins, and a null is left out.
struct PlainYaml(Value);

struct Builder;

impl<'de> Deserialize<'de> for PlainYaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder).map(Self)
    }
}

impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("YAML")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(PlainYaml(item)) = access.next_element()? {
            if !item.is_null() {
                items.push(item);
            }
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some((key, PlainYaml(value))) = access.next_entry::<String, _>()? {
            fields.insert(key, value);
        }
        let merged = match fields.remove("<<") {
            Some(Value::Array(maps)) => maps,
            map => map.into_iter().collect(),
        };
        for (key, value) in merged.iter().filter_map(Value::as_object).flatten() {
            fields.entry(key).or_insert_with(|| value.clone());
        }
        fields.retain(|_, value| !value.is_null());
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_files_that_kubectl_takes_are_read() {
        for text in [
            "contexts: [{name: a, context: {namespace: shop}}]",
            "users: [{name: a, user: {exec: {command: login, interactiveMode: ''}}}]",
            "users: [{name: a, user: {exec: {command: login, provideClusterInfo: null}}}]",
            "clusters: [{name: a, cluster: {extensions: [{name: note}]}}]",
            "{preferences: [], extensions: {}, users: [{user: {extensions: {}}}]}",
        ] {
            assert!(parse(text).is_ok(), "{text}");
        }
    }

    #[test]
    fn a_number_serves_as_a_string() {
        for (name, rest) in [("1.10", "contexts: []"), ("7", "contexts: [{context: {}}]")] {
            assert_eq!(parse(&format!("current-context: {name}\n{rest}")).unwrap().current_context.unwrap(), name);
        }
    }
}
