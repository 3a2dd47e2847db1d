//! The JSON document of profiles, read as Go's decoder reads it: field names match in any letter case, a later field
//! overwrites an earlier one, null leaves the default, and one wrong type spoils the whole.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::model::FieldPath;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub name: String,
    pub plugins: Plugins,
    pub plugin_conf: Vec<PluginConf>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Plugins {
    pub predicate: Vec<String>,
    pub score: Vec<Weighted>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Weighted {
    pub name: String,
    pub weight: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct PluginConf {
    pub name: String,
    pub args: Map<String, Value>,
}

/// The profiles of a document, or why it is dropped.
pub fn parse(text: &str) -> Result<Vec<Profile>, String> {
    let raw = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
    Node { raw, path: FieldPath::root() }.list(|node| {
        node.fields(Profile::default(), |profile, key, node| match key {
            "name" => node.store(&mut profile.name, "a string"),
            "plugins" => plugins(node, profile.plugins.clone()).map(|plugins| profile.plugins = plugins),
            "pluginconf" => node.list(plugin_conf).map(|list| profile.plugin_conf = list),
            _ => Ok(()),
        })
    })
}

fn plugins(node: &Node, so_far: Plugins) -> Result<Plugins, String> {
    let name = |node: &Node| Ok(node.read("a string")?.unwrap_or_default());
    node.fields(so_far, |plugins, key, node| match key {
        "predicate" => node.list(name).map(|list| plugins.predicate = list),
        "score" => node.list(weighted).map(|list| plugins.score = list),
        _ => Ok(()),
    })
}

fn weighted(node: &Node) -> Result<Weighted, String> {
    node.fields(Weighted::default(), |scorer, key, node| match key {
        "name" => node.store(&mut scorer.name, "a string"),
        "weight" => node.store(&mut scorer.weight, "a 64-bit integer"),
        _ => Ok(()),
    })
}

fn plugin_conf(node: &Node) -> Result<PluginConf, String> {
    node.fields(PluginConf::default(), |conf, key, node| match key {
        "name" => node.store(&mut conf.name, "a string"),
        "args" => node.store(&mut conf.args, "an object"),
        _ => Ok(()),
    })
}

struct Node<'a> {
    raw: &'a RawValue,
    path: FieldPath,
}

impl<'a> Node<'a> {
    fn read<T: Deserialize<'a>>(&self, expected: &str) -> Result<Option<T>, String> {
        serde_json::from_str(self.raw.get()).map_err(|_| match self.path.to_string().as_str() {
            "" => format!("it is not {expected}"),
            path => format!("{path} is not {expected}"),
        })
    }

    fn store<T: Deserialize<'a>>(&self, target: &mut T, expected: &str) -> Result<(), String> {
        if let Some(value) = self.read(expected)? {
            *target = value;
        }
        Ok(())
    }

    fn list<T>(&self, item: impl Fn(&Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let items = self.read::<Vec<&RawValue>>("an array")?.into_iter().flatten().enumerate();
        items.map(|(index, raw)| item(&Self { raw, path: self.path.index(index) })).collect()
    }

    /// Hands each field to `fill`, in the document's order and with its name in lower case.
    fn fields<T>(&self, mut value: T, fill: impl Fn(&mut T, &str, &Self) -> Result<(), String>) -> Result<T, String> {
        for (key, raw) in self.read::<Entries>("an object")?.unwrap_or_default().0 {
            fill(&mut value, &key.to_lowercase(), &Self { raw, path: self.path.key(&key) })?;
        }
        Ok(value)
    }
}

/// An object's fields with their order and their duplicates, which a map would lose.
#[derive(Default)]
struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Entries<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn field_names_match_in_any_case_and_the_last_wins() {
        let text = r#"[null, {"name": "a", "NAME": "B", "Name": null, "extra": 1,
            "Plugins": {"PREDICATE": ["image", null], "score": [{"Name": "resbalance"}, {"weight": -5}]},
            "pluginconf": [{"name": "x", "Args": {"Keys": 1}}]}]"#;
        let profiles = parse(text).unwrap();
        assert_eq!(profiles[0], Profile::default());
        let score = json!([{"name": "resbalance", "weight": 0}, {"name": "", "weight": -5}]);
        let conf = json!([{"name": "x", "args": {"Keys": 1}}]);
        let expected =
            json!({"name": "B", "plugins": {"predicate": ["image", ""], "score": score}, "pluginConf": conf});
        assert_eq!(json!(profiles[1]), expected);
        assert_eq!((parse("null"), parse(" [] ")), (Ok(vec![]), Ok(vec![])));
    }

    #[test]
    fn one_wrong_type_spoils_the_document() {
        for weight in [r#""100""#, "1.5", "100.0", "1e2", "9223372036854775808"] {
            let text = format!(r#"[{{"name": "fine"}}, {{"plugins": {{"score": [{{"weight": {weight}}}]}}}}]"#);
            assert_eq!(parse(&text).unwrap_err(), "[1].plugins.score[0].weight is not a 64-bit integer");
        }
        for (text, reason) in [
            (r#"{"name": "default"}"#, "it is not an array"),
            ("[[]]", "[0] is not an object"),
            (r#"[{"name": 1, "name": "a"}]"#, "[0].name is not a string"),
            (r#"[{"pluginConf": [{"args": []}]}]"#, "[0].pluginConf[0].args is not an object"),
            ("- name: default", "it is not JSON"),
            ("[] []", "it is not JSON"),
            (" ", "it is not JSON"),
        ] {
            assert!(parse(text).unwrap_err().starts_with(reason), "{text}");
        }
    }
}
