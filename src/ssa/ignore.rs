//! Makes an apply leave some fields as they are.
//!
//! What we own of such a field is sent with its live value, and what others own is left out. Inside an atomic map or
//! list nothing can be left out, so there the live value is always sent.

use serde_json::{Map, Value, json};

use super::FieldSet;
use super::merge::Ownership;
use super::normalize::Position;
use crate::model::{FieldPath, GroupKind, Segment, json};

/// The body whose apply changes `live` as `wanted` does, except at `paths`.
pub fn leave_alone(kind: &GroupKind, paths: &[FieldPath], wanted: &Value, live: &Value, owners: Ownership) -> Value {
    Cursor::root(kind, paths, Some(owners)).map(Some(wanted), live).into()
}

/// `object` with the values of `live` at `paths`.
pub fn overlay(kind: &GroupKind, paths: &[FieldPath], object: &Value, live: &Value) -> Value {
    Cursor::root(kind, paths, None).map(Some(object), live).into()
}

#[derive(Clone)]
struct Cursor<'a> {
    at: Position<'a>,
    /// What is left of the paths that lead here.
    paths: Vec<&'a [Segment]>,
    /// `None` inside a value that is owned whole.
    owners: Option<Ownership<'a>>,
}

impl<'a> Cursor<'a> {
    fn root(kind: &GroupKind, paths: &'a [FieldPath], owners: Option<Ownership<'a>>) -> Self {
        Self { at: Position::root(kind), paths: paths.iter().map(|path| &path.0[..]).collect(), owners }
    }

    fn paths_through(&self, is_taken: impl Fn(&Segment) -> bool) -> Vec<&'a [Segment]> {
        let steps = self.paths.iter().filter_map(|path| path.split_first());
        steps.filter(|(first, _)| is_taken(first)).map(|(_, rest)| rest).collect()
    }

    fn is_ignored(&self) -> bool {
        self.paths.iter().any(|path| path.is_empty())
    }

    /// What is sent for this value, if anything.
    fn value(&self, wanted: Option<&Value>, live: Option<&Value>) -> Option<Value> {
        if self.paths.is_empty() {
            return wanted.cloned();
        }
        if self.is_ignored() {
            return self.our_part(live?);
        }
        let Some(live) = live else {
            // What is created starts with the template's values, unless there is nothing else to it.
            let is_removed = wanted?.is_object() && self.value(wanted, Some(&json!({}))).is_none_or(|it| is_empty(&it));
            return if is_removed { None } else { wanted.cloned() };
        };
        let is_atomic = self.owners.is_some_and(|owners| !owners.is_granular());
        let is_ours = self.owners.is_some_and(|owners| owners.ours.is_some());
        let inside = if is_atomic { &Self { owners: None, ..self.clone() } } else { self };
        let result: Value = match (wanted, live) {
            (None | Some(Value::Object(_)), Value::Object(_)) => inside.map(wanted, live).into(),
            (None | Some(Value::Array(_)), Value::Array(items)) => {
                inside.list(wanted.map_or(&[], json::items), items).into()
            }
            _ => return wanted.cloned(),
        };
        let changes_nothing = is_atomic && (wanted.is_none() || self.at.stores(&result, Some(live)));
        let is_emptied =
            is_empty(&result) && self.owners.is_some() && !is_atomic && wanted.is_some_and(|it| !is_empty(it));
        let is_left_out = !is_ours && (changes_nothing || is_emptied) || wanted.is_none() && is_empty(&result);
        (!is_left_out).then_some(result)
    }

    fn our_part(&self, live: &Value) -> Option<Value> {
        let Some(owners) = self.owners else { return Some(live.clone()) };
        let ours = owners.ours?;
        if !owners.is_granular() {
            return Some(live.clone());
        }
        let part = |value, child: &dyn Fn(&'a FieldSet) -> Option<&'a FieldSet>| {
            Self { owners: Some(owners.descend(child)), ..self.clone() }.our_part(value)
        };
        Some(match live {
            Value::Array(items) => items.iter().filter_map(|item| part(item, &|set| set.item(item))).collect(),
            Value::Object(fields) => fields
                .iter()
                .filter_map(|(name, value)| Some((name.clone(), part(value, &|set| set.field(name))?)))
                .collect(),
            _ => ours.extract(live),
        })
    }

    fn map(&self, wanted: Option<&Value>, live: &Value) -> Map<String, Value> {
        let wanted = wanted.unwrap_or(&Value::Null);
        let mut result = Map::new();
        let only_live = json::entries(live).filter(|(name, _)| wanted.get(name).is_none());
        for (name, _) in json::entries(wanted).chain(only_live) {
            let paths = self.paths_through(|segment| matches!(segment, Segment::Key(key) if key == name));
            let owners = self.owners.map(|owners| owners.descend(|set| set.field(name)));
            let value = Cursor { at: self.at.child(name), paths, owners }.value(wanted.get(name), live.get(name));
            result.extend(value.map(|value| (name.clone(), value)));
        }
        result
    }

    fn list(&self, wanted: &[Value], live: &[Value]) -> Vec<Value> {
        let cursor = |index: usize, item: &Value| Self {
            at: self.at,
            paths: self.paths_through(|segment| segment.selects(index, item)),
            owners: self.owners.map(|owners| owners.descend(|set| set.item(item))),
        };
        let mut result = Vec::new();
        let mut unmatched = Vec::from_iter(live.iter().enumerate());
        for (index, item) in wanted.iter().enumerate() {
            let found = unmatched.iter().position(|stored| self.is_same_item((index, item), *stored));
            let stored = found.map(|found| unmatched.remove(found).1);
            // Left out, it would give its index to the next one.
            let keeps_index = stored.is_none() && !self.paths_through(|it| *it == Segment::Index(index)).is_empty();
            result.extend(if keeps_index { Some(item.clone()) } else { cursor(index, item).value(Some(item), stored) });
        }
        // An item that the template lacks stays only if it is ignored whole.
        for (index, item) in unmatched {
            let cursor = cursor(index, item);
            let is_beyond_end =
                index > result.len() && !self.paths_through(|it| *it == Segment::Index(index)).is_empty();
            if cursor.is_ignored()
                && !is_beyond_end
                && let Some(kept) = cursor.our_part(item)
            {
                result.insert(index.min(result.len()), kept);
            }
        }
        result
    }

    /// Whether an item of the template, given with its index, is this live one.
    fn is_same_item(&self, (index, item): (usize, &Value), (live_index, stored): (usize, &Value)) -> bool {
        match self.owners {
            Some(owners) => {
                owners.sets().flat_map(FieldSet::items).any(|(key, _)| key.matches(item) && key.matches(stored))
            }
            None => !self.paths_through(|it| it.selects(index, item) && it.selects(live_index, stored)).is_empty(),
        }
    }
}

fn is_empty(value: &Value) -> bool {
    json::children(value).next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::path_list;

    #[test]
    fn ours_is_sent_as_it_stands_and_theirs_is_left_out() {
        let item = |fields: Value| json!({"f:c": {r#"k:{"name":"a"}"#: fields}});
        let name = item(json!({".": {}, "f:name": {}}));
        let named_image = item(json!({".": {}, "f:name": {}, "f:image": {}}));
        let image = item(json!({"f:image": {}}));
        let leaf = json!({"f:s": {}});
        let none = json!({});
        let c = |name: &str, image: u32| json!({"c": [{"name": name, "image": image}]});
        let s = |value: Value| json!({"s": value});
        for (case, paths, ours, theirs, wanted, live, sent) in [
            ("ours", "c[name=a].image", &named_image, &none, c("a", 2), c("a", 1), c("a", 1)),
            ("theirs", "c[0].image", &name, &image, c("a", 2), c("a", 1), json!({"c": [{"name": "a"}]})),
            ("a new item", "c[name=b].image", &named_image, &none, c("b", 2), c("a", 1), c("b", 2)),
            ("dropped, with its item", "c[name=a].image", &named_image, &none, none.clone(), c("a", 1), none.clone()),
            ("an item that is ignored whole", "c[name=a]", &named_image, &none, json!({"c": []}), c("a", 1), c("a", 1)),
            ("removed by another", "s.x", &none, &none, s(json!({"x": 1})), none.clone(), none.clone()),
            ("in their atomic map", "s.x", &none, &leaf, s(json!({"y": 1})), s(json!({"x": 1, "y": 1})), none.clone()),
            (
                "beside a change",
                "s.x",
                &none,
                &leaf,
                s(json!({"y": 2})),
                s(json!({"x": 1, "y": 1})),
                s(json!({"x": 1, "y": 2})),
            ),
            ("in an atomic list", "s[1]", &none, &leaf, s(json!([7, 8, 9])), s(json!([1, 2, 3])), s(json!([7, 2, 9]))),
            (
                "in one that was cut short",
                "s[1]",
                &none,
                &leaf,
                s(json!([1, 2, 3])),
                s(json!([1])),
                s(json!([1, 2, 3])),
            ),
            ("beyond the end of one", "s[2]", &leaf, &none, s(json!([1])), s(json!([1, 2, 3])), s(json!([1]))),
            ("added to one", "s[2], s[1]", &leaf, &none, s(json!([7])), s(json!([1, 2, 3, 4])), s(json!([7, 2, 3]))),
            (
                "in a reordered one",
                "s[k=a].v",
                &leaf,
                &none,
                s(json!([{"k": "b", "v": 1}, {"k": "a", "v": 1}])),
                s(json!([{"k": "a", "v": 5}, {"k": "b", "v": 5}])),
                s(json!([{"k": "b", "v": 1}, {"k": "a", "v": 5}])),
            ),
        ] {
            let [ours, theirs] = [ours, theirs].map(|set| serde_json::from_value::<FieldSet>(set.clone()).unwrap());
            let kind = GroupKind::parse("A.example.com");
            let paths = path_list::parse(paths).unwrap();
            let owners = Ownership { ours: Some(&ours), theirs: Some(&theirs) };
            assert_eq!(leave_alone(&kind, &paths, &wanted, &live, owners), sent, "{case}");
        }
    }
}
