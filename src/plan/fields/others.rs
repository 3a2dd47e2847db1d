//! The fields of an object that are left to others: those of `ignore-fields`, and those of known controllers.

use std::borrow::Cow;

use serde_json::Value;

use crate::diff;
use crate::kinds::annotations::{OF_CONTROLLERS, SET_AT_FIRST};
use crate::kinds::{service, workload};
use crate::model::kind::SERVICE_ACCOUNT;
use crate::model::{Drift, FieldPath, Live, PART_OF, json};
use crate::plan::annotations;
use crate::plan::desired::Desired;
use crate::plan::fields::pull_secrets;
use crate::ssa::{FieldSet, Takeover, ignore};

#[derive(Clone, Debug, Default)]
pub struct LeftToOthers {
    pub paths: Vec<FieldPath>,
    pull_secrets: bool,
}

impl LeftToOthers {
    pub fn new(desired: &Desired, live: &Live) -> Self {
        let mut paths = desired.annotations.ignore_fields.clone();
        for key in OF_CONTROLLERS.into_iter().chain(SET_AT_FIRST).filter(|key| live.annotation(key).is_some()) {
            paths.push(FieldPath::of(&["metadata", "annotations", key]));
        }
        paths.extend(service::rollout_hash(live));
        // One that is still empty may be filled between the plan and the write.
        let secret_keys = filled_keys(&desired.body, live).into_iter().chain(unfilled_keys(&desired.body, live));
        paths.extend(secret_keys.map(|key| FieldPath::of(&["data", key])));
        Self { paths, pull_secrets: live.id.kind == SERVICE_ACCOUNT }
    }

    /// `body`, changed so that its apply leaves those fields as `live` has them.
    pub fn leave_alone<'a>(&self, body: &'a Value, live: &Live, takeover: &Takeover) -> Cow<'a, Value> {
        if self.paths.is_empty() && !self.pull_secrets {
            return Cow::Borrowed(body);
        }
        let stored = live.body();
        let ours = takeover.ours(live);
        let theirs = takeover.theirs(live);
        let body = if self.pull_secrets { &pull_secrets::merge(body, live, &stored, &ours) } else { body };
        let mut adjusted = ignore::leave_alone(&live.id.kind, &self.paths, body, &stored, (&ours, &theirs).into());
        restore_marks(body, &mut adjusted);
        Cow::Owned(adjusted)
    }

    /// For the result of a dry run that was made while another changed one of those fields.
    pub fn hide_race(&self, live: &Live, before: &Value, after: &Value) -> Value {
        let mut hidden = ignore::overlay(&live.id.kind, &self.paths, after, before);
        restore_marks(after, &mut hidden);
        hidden
    }

    /// Another manager may own an atomic map or list only for the part of it that is left alone.
    pub fn drop_kept_edits(&self, drift: &mut Vec<Drift>) {
        for edit in drift.iter_mut() {
            let is_of_platform = self.pull_secrets && !edit.manager.starts_with("kubectl");
            edit.fields.retain(|field| {
                let is_inside = |path: &FieldPath| {
                    path.to_string().strip_prefix(field).is_some_and(|it| it.starts_with(['.', '[']))
                };
                !(self.paths.iter().any(is_inside) || is_of_platform && field == pull_secrets::FIELD)
            });
        }
        drift.retain(|edit| !edit.fields.is_empty());
    }

    pub fn cover(&self, path: &FieldPath, object: &Value) -> bool {
        self.exact_paths(object).any(|ignored| path.resolve(object).0.starts_with(&ignored.0))
    }

    /// Those that `object` has, in keys and indexes.
    pub fn exact_paths(&self, object: &Value) -> impl Iterator<Item = FieldPath> {
        self.paths.iter().filter(|path| path.get(object).is_some()).map(|path| path.resolve(object))
    }
}

/// The keys that the template leaves empty in a Secret, and that somebody else has filled, such as a Job of its chart.
pub fn filled_keys<'a>(wanted: &'a Value, live: &Live) -> Vec<&'a str> {
    let mut keys = empty_keys(wanted, live);
    if keys.is_empty() {
        return keys;
    }
    let stored = live.body();
    let ours = FieldSet::union(live.our_entry().into_iter());
    let theirs = FieldSet::union(live.meta.managed_fields.iter().filter(|entry| !entry.is_ours()));
    let has = |fields: &FieldSet, key| ["data", "stringData"].iter().any(|map| fields.at(&[map, key]).is_some());
    keys.retain(|key| !json::text(&stored["data"][key]).is_empty() && (has(&theirs, key) || !has(&ours, key)));
    keys
}

fn unfilled_keys<'a>(wanted: &'a Value, live: &Live) -> Vec<&'a str> {
    let mut keys = empty_keys(wanted, live);
    keys.retain(|key| live.body()["data"][key] == "");
    keys
}

fn empty_keys<'a>(wanted: &'a Value, live: &Live) -> Vec<&'a str> {
    if !live.id.kind.is_secret() {
        return Vec::new();
    }
    json::entries(&wanted["data"]).filter(|(_, value)| json::text(value).is_empty()).map(|(key, _)| &**key).collect()
}

/// What kubeplan reads from a live object must get there, even where all labels or annotations are ignored.
fn restore_marks(from: &Value, to: &mut Value) {
    let of_pods = workload::template_path(from).map(|path| [path, &["metadata", "annotations"]].concat());
    for map in [vec!["metadata", "labels"], vec!["metadata", "annotations"]].into_iter().chain(of_pods) {
        let keys =
            [from, &*to].into_iter().flat_map(|object| json::entries(json::at(object, &map))).map(|(key, _)| key);
        let marks: Vec<_> = keys.filter(|key| *key == PART_OF || annotations::is_ours(key)).cloned().collect();
        for key in &marks {
            let path = [&map[..], &[key]].concat();
            match json::at(from, &path) {
                Value::Null => drop(json::remove(to, &path)),
                mark => json::set(to, &path, mark.clone()),
            }
        }
    }
    annotations::copy_keep_marks(from, to);
    diff::strip_bookkeeping(to);
}
