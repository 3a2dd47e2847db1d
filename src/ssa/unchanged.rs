//! Finds an object unchanged without asking the server.
//!
//! An apply changes nothing if our `managedFields` entry holds exactly the template's fields, and their live values
//! and order are the template's. In any other case a dry run decides.

use serde_json::Value;

use super::FieldSet;
use super::normalize::Position;
use crate::model::{Live, json};

pub fn is_unchanged(wanted: &Value, live: &Live, body: &Value) -> bool {
    is_unchanged_beside(wanted, live, body, &FieldSet::default())
}

/// Knowing what the others own, it also finds an empty map of ours unchanged that they have filled.
pub fn is_unchanged_beside(wanted: &Value, live: &Live, body: &Value, theirs: &FieldSet) -> bool {
    let Some(entry) = live.our_entry() else { return false };
    let version = &wanted["apiVersion"];
    *version == entry.api_version
        && *version == body["apiVersion"]
        && same_map(Position::root(&live.id.kind), Depth::Root, wanted, &FieldSet::of(entry), Some(theirs), body)
}

/// No entry lists the fields that identify an object, which are at these two levels.
#[derive(Clone, Copy)]
enum Depth {
    Root,
    Metadata,
    Other,
}

fn same(
    at: Position,
    depth: Depth,
    wanted: &Value,
    owned: &FieldSet,
    theirs: Option<&FieldSet>,
    live: Option<&Value>,
) -> bool {
    let is_filled_by_them = theirs.is_some_and(|theirs| theirs.child_count() > 0);
    match live {
        Some(_) if owned.child_count() == 0 && is_filled_by_them => json::children(wanted).next().is_none(),
        // An owned leaf compares whole: an empty selector and a full one have the same entry.
        _ if owned.child_count() == 0 => at.stores(wanted, live),
        Some(live) if wanted.is_object() => same_map(at, depth, wanted, owned, theirs, live),
        Some(live) if wanted.is_array() => same_list(at, json::items(wanted), owned, theirs, json::items(live)),
        _ => false,
    }
}

fn same_map(
    at: Position,
    depth: Depth,
    wanted: &Value,
    owned: &FieldSet,
    theirs: Option<&FieldSet>,
    live: &Value,
) -> bool {
    let mut matched = 0;
    for (name, value) in json::entries(wanted) {
        let inner = match (depth, name.as_str()) {
            (Depth::Root, "apiVersion" | "kind") | (Depth::Metadata, "name" | "namespace") => continue,
            (Depth::Root, "metadata") => Depth::Metadata,
            _ => Depth::Other,
        };
        let is_same = match owned.field(name) {
            Some(node) => {
                matched += 1;
                same(at.child(name), inner, value, node, theirs.and_then(|theirs| theirs.field(name)), live.get(name))
            }
            // An empty keyed list leaves no trace in the entry.
            None => {
                let has_their_items = theirs.and_then(|theirs| theirs.field(name)).is_some_and(FieldSet::has_items);
                value.as_array().is_some_and(Vec::is_empty)
                    && (has_their_items || live.get(name).is_none() && at.child(name).stores(value, None))
            }
        };
        if !is_same {
            return false;
        }
    }
    matched == owned.child_count()
}

fn same_list(at: Position, wanted: &[Value], owned: &FieldSet, theirs: Option<&FieldSet>, live: &[Value]) -> bool {
    let keys: Vec<_> = owned.items().collect();
    let ours: Vec<_> =
        live.iter().filter_map(|item| Some((item, keys.iter().find(|(key, _)| key.matches(item))?.1))).collect();
    [ours.len(), keys.len(), owned.child_count()] == [wanted.len(); 3]
        && wanted.iter().zip(ours).all(|(wanted, (live, node))| {
            same(at, Depth::Other, wanted, node, theirs.and_then(|it| it.item(live)), Some(live))
        })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn finds_unchanged(wanted: &Value, owned: &Value, stored: &Value) -> bool {
        let entry =
            json!({"manager": "kubeplan", "operation": "Apply", "apiVersion": "v1", "fieldsV1": {"f:spec": owned}});
        let live = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "managedFields": [entry]}, "spec": stored});
        is_unchanged(&json!({"apiVersion": "v1", "kind": "Pod", "spec": wanted}), &Live::from_json(&live), &live)
    }

    #[test]
    fn only_the_same_fields_values_and_order_count_as_unchanged() {
        let env = json!({"f:env": {r#"k:{"name":"A"}"#: {".": {}, "f:name": {}}, r#"k:{"name":"B"}"#: {".": {}, "f:name": {}}}});
        let names = |names: &[&str]| json!({"env": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()});
        let a = json!({"f:a": {}});
        let cpu = json!({"f:limits": {"f:cpu": {}}});
        for (case, wanted, owned, stored, unchanged) in [
            ("equal, with a default", json!({"a": 1}), &a, json!({"a": 1, "b": 2}), true),
            ("another value", json!({"a": 1}), &a, json!({"a": 2}), false),
            ("a field we do not own", json!({"a": 1, "b": 2}), &a, json!({"a": 1, "b": 2}), false),
            ("a field we dropped", json!({"a": 1}), &json!({"f:a": {}, "f:b": {}}), json!({"a": 1, "b": 2}), false),
            ("an emptied atomic map", json!({"a": {}}), &a, json!({"a": {"app": "web"}}), false),
            ("another's list item", names(&["A", "B"]), &env, names(&["A", "X", "B"]), true),
            ("a reordered list", names(&["A", "B"]), &env, names(&["B", "A"]), false),
            ("a dropped item", names(&["A"]), &env, names(&["A", "B"]), false),
            ("a normalized quantity", json!({"limits": {"cpu": 0.5}}), &cpu, json!({"limits": {"cpu": "500m"}}), true),
            ("another quantity", json!({"limits": {"cpu": 0.6}}), &cpu, json!({"limits": {"cpu": "500m"}}), false),
            ("text that looks like a quantity", json!({"a": "1000m"}), &a, json!({"a": "1"}), false),
            ("a false that may differ from unset", json!({"a": false}), &a, json!({}), false),
        ] {
            assert_eq!(finds_unchanged(&wanted, owned, &stored), unchanged, "{case}");
        }
    }
}
