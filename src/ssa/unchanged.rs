//! Proves an object unchanged without asking the server.
//!
//! An apply changes nothing if our `managedFields` entry holds exactly the template's fields, and their live values
//! and order are the template's. Anything short of that is a doubt, which a dry run settles.

use serde_json::Value;

use crate::model::{Live, json};
use crate::ssa::field_set::{self, ItemKey};
use crate::ssa::normalize::Place;

pub fn is_unchanged(wanted: &Value, live: &Live, body: &Value) -> bool {
    let Some(entry) = live.our_entry() else { return false };
    let version = &wanted["apiVersion"];
    *version == entry.api_version
        && *version == body["apiVersion"]
        && same_map(Place::root(&live.id.kind), &[], wanted, &entry.fields(), body)
}

fn same(place: Place, path: &[&str], wanted: &Value, owned: &Value, live: Option<&Value>) -> bool {
    match live {
        // An owned leaf compares whole: an empty selector and a full one have the same entry.
        _ if field_set::children(owned).next().is_none() => place.stores(wanted, live),
        Some(live) if wanted.is_object() => same_map(place, path, wanted, owned, live),
        Some(live) if wanted.is_array() => same_list(place, json::items(wanted), owned, json::items(live)),
        _ => false,
    }
}

/// `path` is kept only as deep as `metadata`, whose identifying fields no entry lists.
fn same_map(place: Place, path: &[&str], wanted: &Value, owned: &Value, live: &Value) -> bool {
    let mut matched = 0;
    let all_same = json::entries(wanted).all(|(name, value)| {
        let inner: &[&str] = match (path, name.as_str()) {
            ([], "apiVersion" | "kind") | (["metadata"], "name" | "namespace") => return true,
            ([], "metadata") => &["metadata"],
            _ => &[""],
        };
        let node = field_set::field(owned, name);
        if node.is_null() {
            // An empty keyed list leaves no trace in the entry.
            return value.as_array().is_some_and(Vec::is_empty)
                && live.get(name).is_none()
                && place.child(name).stores(value, None);
        }
        matched += 1;
        same(place.child(name), inner, value, node, live.get(name))
    });
    all_same && matched == field_set::children(owned).count()
}

fn same_list(place: Place, wanted: &[Value], owned: &Value, live: &[Value]) -> bool {
    let keys: Vec<_> =
        field_set::children(owned).filter_map(|(key, node)| Some((ItemKey::parse(key)?, node))).collect();
    let ours: Vec<_> =
        live.iter().filter_map(|item| Some((item, keys.iter().find(|(key, _)| key.matches(item))?.1))).collect();
    [ours.len(), keys.len(), field_set::children(owned).count()] == [wanted.len(); 3]
        && wanted.iter().zip(ours).all(|(wanted, (live, node))| same(place, &[""], wanted, node, Some(live)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn proves(wanted: &Value, owned: &Value, stored: &Value) -> bool {
        let entry =
            json!({"manager": "kubeplan", "operation": "Apply", "apiVersion": "v1", "fieldsV1": {"f:spec": owned}});
        let live = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "managedFields": [entry]}, "spec": stored});
        is_unchanged(&json!({"apiVersion": "v1", "kind": "Pod", "spec": wanted}), &Live::from_json(&live), &live)
    }

    #[test]
    fn only_the_same_fields_values_and_order_are_proof() {
        let env = json!({"f:env": {r#"k:{"name":"A"}"#: {".": {}, "f:name": {}}, r#"k:{"name":"B"}"#: {".": {}, "f:name": {}}}});
        let names = |names: &[&str]| json!({"env": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()});
        let (a, cpu) = (json!({"f:a": {}}), json!({"f:limits": {"f:cpu": {}}}));
        for (case, wanted, owned, stored, unchanged) in [
            ("equal, with a default", json!({"a": 1}), &a, json!({"a": 1, "b": 2}), true),
            ("another value", json!({"a": 1}), &a, json!({"a": 2}), false),
            ("a field we do not own", json!({"a": 1, "b": 2}), &a, json!({"a": 1, "b": 2}), false),
            ("a field we dropped", json!({"a": 1}), &json!({"f:a": {}, "f:b": {}}), json!({"a": 1, "b": 2}), false),
            ("an emptied atomic map", json!({"a": {}}), &a, json!({"a": {"app": "web"}}), false),
            ("another's list item", names(&["A", "B"]), &env, names(&["A", "X", "B"]), true),
            ("a reordered list", names(&["A", "B"]), &env, names(&["B", "A"]), false),
            ("a dropped item", names(&["A"]), &env, names(&["A", "B"]), false),
            ("a respelt quantity", json!({"limits": {"cpu": 0.5}}), &cpu, json!({"limits": {"cpu": "500m"}}), true),
            ("another quantity", json!({"limits": {"cpu": 0.6}}), &cpu, json!({"limits": {"cpu": "500m"}}), false),
            ("text that looks like a quantity", json!({"a": "1000m"}), &a, json!({"a": "1"}), false),
            ("a false that may differ from unset", json!({"a": false}), &a, json!({}), false),
        ] {
            assert_eq!(proves(&wanted, owned, &stored), unchanged, "{case}");
        }
    }
}
