//! Moves fields into our `managedFields` entry, so that an apply which leaves them out removes them.

use serde::Deserialize;
use serde_json::{Value, json};

use super::field_set::{FieldSet, Parts};
use super::normalize::Position;
use super::{content, merge};
use crate::diff;
use crate::kinds::defaults::{self, Field};
use crate::kinds::service;
use crate::kinds::workload::{self, Workload};
use crate::model::{ApiError, FieldPath, Live, MANAGER, ManagedEntry, OWNER_MARKS, Segment, Target, json, patch};

/// The field manager that holds a field for somebody else, such as `spec.replicas` until an autoscaler first writes it.
pub const HANDOVER: &str = "kubeplan-handover";
/// The field manager of the patch that makes a change which an apply cannot. Its entry is merged into ours at once.
pub const REWRITER: &str = "kubeplan-rewrite";
/// Each field that may conflict with the template costs a dry run.
const MOST_CANDIDATES: usize = 24;

#[derive(Clone, Debug, Default)]
pub struct Takeover {
    /// Their entries are merged into ours. Never all managers: a controller's fields must stay its own.
    managers: Vec<String>,
    /// Single fields that the server would refuse, or bring back, beside the template's.
    conflicting_fields: Vec<FieldSet>,
    /// Fields that we take from one manager alone, by its name.
    reclaimed: Vec<(String, FieldSet)>,
    /// Fields that stay as they are, and that would be ours otherwise.
    handed_over: FieldSet,
    /// While an entry names a version that the CRD no longer has, the server refuses every apply. It names only one
    /// such version, and drops all entries if a patch leaves another, so every entry is moved to ours.
    pub repairs_versions: bool,
    /// The change is made by a patch, and the apply that follows changes nothing.
    pub rewrites: bool,
}

/// The content of an object on either side of an update, worked out locally.
pub struct Prediction {
    pub before: Value,
    pub after: Value,
}

impl Takeover {
    /// Takes what `managers` own, and the defaults that would outlive the fields that called for them.
    pub fn new(live: &Live, stored: &Value, wanted: &Value, managers: &[&str]) -> Self {
        let present = live.meta.managed_fields.iter().map(|entry| entry.manager.clone());
        let managers = present.filter(|manager| managers.contains(&manager.as_str())).collect();
        // A run may have been killed in the middle of one.
        let rewrites = live.meta.managed_fields.iter().any(|entry| entry.manager == REWRITER);
        let mut takeover = Self { managers, rewrites, ..Self::default() };
        if live.id.kind.is_built_in() {
            takeover.take_rolling_update(stored, wanted);
            takeover.take_service_account(live, stored, wanted);
        }
        takeover
    }

    /// The server refuses a defaulted `rollingUpdate` beside another strategy.
    fn take_rolling_update(&mut self, stored: &Value, wanted: &Value) {
        for field in ["strategy", "updateStrategy"] {
            let strategy = &wanted["spec"][field];
            let rolling = &stored["spec"][field]["rollingUpdate"];
            if matches!(json::text(&strategy["type"]), "Recreate" | "OnDelete")
                && strategy["rollingUpdate"].is_null()
                && rolling.is_object()
            {
                self.conflicting_fields.push(FieldSet::whole_map(rolling).under(&["spec", field, "rollingUpdate"]));
            }
        }
    }

    /// The server fills a dropped `serviceAccountName` in again from its deprecated alias.
    fn take_service_account(&mut self, live: &Live, stored: &Value, wanted: &Value) {
        const ACCOUNT_FIELDS: [&str; 2] = ["serviceAccountName", "serviceAccount"];
        let Some(template) = workload::template_path(wanted) else { return };
        let is_wanted = ACCOUNT_FIELDS.iter().any(|name| !json::text(&Workload(wanted).pod().spec()[name]).is_empty());
        if is_wanted || !Workload(stored).pod().spec()["serviceAccount"].is_string() {
            return;
        }
        let ours = self.ours(live);
        let paths = ACCOUNT_FIELDS.map(|name| [template, &["spec", name]].concat());
        if paths.iter().any(|path| ours.at(path).is_some()) {
            self.conflicting_fields.extend(paths.iter().map(|path| FieldSet::leaf_at(path)));
        }
    }

    /// Takes the defaults that would not be chosen for the object as it is `after` the apply, so that they are chosen again.
    pub fn take_outdated_defaults(
        &mut self,
        live: &Live,
        stored: &Value,
        after: &Value,
        is_kept: impl Fn(&FieldPath) -> bool,
    ) {
        for Unowned { path, field } in unowned(live, stored) {
            let default_in = |object: &Value| {
                let [.., Segment::Key(key)] = &path.0[..] else { return None };
                let parent = path.parent().get(object)?;
                defaults::derived(&Field { kind: &live.id.kind, parent_key: path.parent_key(), parent, key })
            };
            let value = path.get(stored);
            let is_outdated =
                default_in(stored).as_ref() == value && default_in(after).is_some_and(|it| Some(&it) != value);
            let is_node_port = path.0.last() == Some(&Segment::Key("nodePort".into()));
            let is_unwanted = is_node_port
                && service::gets_node_ports(stored)
                && !service::gets_node_ports(after)
                && service::is_exposed(after);
            if (is_outdated || is_unwanted) && path.get(after) == value && !is_kept(&path) {
                self.conflicting_fields.push(field);
            }
        }
    }

    /// `body` is what is applied.
    pub fn rewrite_if_emptied(&mut self, live: &Live, stored: &Value, body: &Value) {
        self.rewrites |= empties(Position::root(&live.id.kind), body, stored, &self.ours(live));
    }

    /// The content of `live` before and after the takeover and the apply of `body`.
    pub fn predict(&self, live: &Live, target: &Target, body: &Value) -> Prediction {
        let before = content(live, target);
        let mut after = merge::applied(&live.id.kind, &before, body, (&self.ours(live), &self.theirs(live)).into());
        diff::strip_bookkeeping(&mut after);
        Prediction { before, after }
    }

    pub fn reclaim(&mut self, manager: &str, fields: FieldSet) {
        self.reclaimed.push((manager.into(), fields));
    }

    /// Takes the marks of other tools from whoever has set them. One that stayed would pass for a later takeover.
    pub fn take_owner_marks(&mut self, live: &Live) {
        for mark in OWNER_MARKS.iter().filter(|mark| mark.value(live).is_some()) {
            for entry in &live.meta.managed_fields {
                if !self.takes(entry) && mark.is_owned_by(entry) {
                    self.reclaim(&entry.manager, FieldSet::leaf_at(&mark.path()));
                }
            }
        }
    }

    /// Keeps these keys of a Secret from becoming ours along with the rest of their managers' fields.
    pub fn leave(&mut self, keys: Vec<&str>) {
        if !self.managers.is_empty() {
            for key in keys {
                self.handed_over.add(&FieldSet::leaf_at(&["data", key]));
            }
        }
    }

    /// Wider takeovers that may end `error`, the smallest first: each default where the server finds fault, each of the
    /// others' fields alone, all that they have where the server finds fault, and each list item that they added.
    pub fn candidates(&self, live: &Live, merged: &Value, error: &ApiError) -> Vec<Self> {
        let mut theirs = self.theirs(live);
        theirs.remove_field("metadata");
        theirs.remove_field("status");
        let is_at_fault = |it: &Unowned| {
            let mut paths = error.causes().iter().map(|cause| FieldPath::parse(&cause.field).resolve(merged));
            paths.any(|path| [path.parent(), path].contains(&it.path.parent().resolve(merged)))
        };
        let defaults = unowned(live, &live.body()).into_iter().filter(is_at_fault).map(|it| it.field).collect();
        let Parts { fields, items } = theirs.parts();
        let each = |parts: Vec<FieldSet>| parts.into_iter().take(MOST_CANDIDATES).map(|part| self.with(vec![part]));
        let at_fault = self.fields_at_fault(live, merged, error);
        let all_at_fault = if at_fault.is_empty() { None } else { Some(self.with(at_fault)) };
        each(defaults).chain(each(fields)).chain(all_at_fault).chain(each(items)).collect()
    }

    fn with(&self, more: Vec<FieldSet>) -> Self {
        let mut wider = self.clone();
        wider.conflicting_fields.extend(more);
        wider
    }

    /// What others put where the server finds fault with `merged`: a `value` beside the template's `valueFrom`, or
    /// their port under the name of ours.
    fn fields_at_fault(&self, live: &Live, merged: &Value, error: &ApiError) -> Vec<FieldSet> {
        let theirs = self.theirs(live);
        let mut found = Vec::new();
        for cause in error.causes() {
            let mut holder = FieldPath::parse(&cause.field).resolve(merged).0;
            holder.pop_if(|last| matches!(last, Segment::Key(_)));
            // Above a list item, too much would go with it.
            let Some(item) = holder.iter().rposition(|segment| matches!(segment, Segment::Index(_))) else { continue };
            let mut paths = vec![FieldPath(holder.clone())];
            if item + 1 == holder.len()
                && let Some(name) = paths[0].key("name").get(merged)
            {
                let list = FieldPath(holder[..item].into());
                for (index, other) in list.get(merged).map_or(&[][..], json::items).iter().enumerate() {
                    if other.get("name") == Some(name) {
                        paths.push(list.index(index));
                    }
                }
            }
            // A whole container holds much of others' that is not at fault.
            paths.retain(|path| path.key("image").get(merged).is_none());
            found.extend(paths.iter().filter_map(|path| theirs.branch(merged, &path.0)));
        }
        found
    }

    pub fn is_needed(&self) -> bool {
        !self.managers.is_empty()
            || !self.conflicting_fields.is_empty()
            || !self.reclaimed.is_empty()
            || self.repairs_versions
            || self.rewrites
    }

    pub fn takes(&self, entry: &ManagedEntry) -> bool {
        entry.is_ours()
            || entry.manager == REWRITER
            || entry.subresource.is_empty() && self.managers.contains(&entry.manager)
    }

    /// What we own afterwards.
    pub fn ours(&self, live: &Live) -> FieldSet {
        let mut ours = FieldSet::union(live.meta.managed_fields.iter().filter(|entry| self.takes(entry)));
        for field in self.conflicting_fields.iter().chain(self.reclaimed.iter().map(|(_, fields)| fields)) {
            ours.add(field);
        }
        // Keys that were applied as `stringData` are stored as `data`, where nobody owns them.
        if live.id.kind.is_secret()
            && let Some(keys) = ours.remove_field("stringData")
        {
            ours.add(&keys.under(&["data"]));
        }
        ours.subtract(&self.handed_over);
        ours
    }

    /// What the others own afterwards.
    pub fn theirs(&self, live: &Live) -> FieldSet {
        let mut theirs = self.handed_over.clone();
        for entry in live.meta.managed_fields.iter().filter(|entry| !self.takes(entry)) {
            theirs.add(&self.left_to(entry));
        }
        theirs
    }

    /// The JSON patch that does it. It conflicts if the object has changed since it was read.
    pub fn patch(&self, live: &Live) -> json_patch::Patch {
        let mut entries = Vec::<Value>::new();
        let stored = live.body_with_managed_fields();
        for (raw, entry) in json::items(&stored["metadata"]["managedFields"]).iter().zip(&live.meta.managed_fields) {
            if self.takes(entry) {
                continue;
            }
            let mut raw = raw.clone();
            let mut fields = self.left_to(entry);
            if self.repairs_versions {
                json::set(&mut raw, &["apiVersion"], live.gvk.api_version().into());
            }
            // Of two entries that now have the same identity, the server would keep only one.
            let has_same_identity = |other: &Value| {
                ["manager", "operation", "apiVersion", "subresource"].iter().all(|key| other[key] == raw[key])
            };
            if let Some(duplicate) = entries.iter().position(has_same_identity) {
                fields.add(&FieldSet::deserialize(&entries.remove(duplicate)["fieldsV1"]).unwrap_or_default());
            }
            if let Some(stored) = raw.get_mut("fieldsV1") {
                *stored = json!(fields);
            }
            entries.push(raw);
        }
        let entry = |manager: &str, operation: &str, fields: &FieldSet| {
            json!({
                "manager": manager,
                "operation": operation,
                "apiVersion": live.gvk.api_version(),
                "fieldsType": "FieldsV1",
                "fieldsV1": fields,
            })
        };
        if !self.handed_over.is_empty() {
            entries.push(entry(HANDOVER, "Update", &self.handed_over));
        }
        entries.push(entry(MANAGER, "Apply", &self.ours(live)));
        json_patch::Patch(vec![
            patch::add(&["metadata", "managedFields"], entries),
            patch::replace(&["metadata", "resourceVersion"], &*live.meta.resource_version),
        ])
    }

    /// What an entry that is not merged into ours owns afterwards.
    pub fn left_to(&self, entry: &ManagedEntry) -> FieldSet {
        let reclaimed =
            self.reclaimed.iter().filter(|(manager, _)| *manager == entry.manager && entry.subresource.is_empty());
        let mut fields = FieldSet::of(entry);
        for field in self.conflicting_fields.iter().chain(reclaimed.map(|(_, fields)| fields)) {
            fields.subtract(field);
        }
        fields
    }
}

/// Whether `wanted` has an empty map or list in which `ours` owns something that the object has. The server makes
/// a null of those, or drops them.
fn empties(at: Position, wanted: &Value, stored: &Value, ours: &FieldSet) -> bool {
    ours.children().any(|child| {
        let (Some((segment, wanted)), Some((_, stored))) = (child.find(wanted), child.find(stored)) else {
            return false;
        };
        let at = if let Segment::Key(name) = &segment { at.child(name) } else { at };
        let is_empty = (wanted.is_object() || wanted.is_array()) && json::children(wanted).next().is_none();
        if is_empty {
            return child.owned.child_count() > 0 && wanted != stored && !at.stores(wanted, None);
        }
        empties(at, wanted, stored, child.owned)
    })
}

/// A field that no manager owns. The server or a webhook chose it, and an apply leaves it as it is.
struct Unowned {
    path: FieldPath,
    /// The field alone, as a set from the root.
    field: FieldSet,
}

fn unowned(live: &Live, stored: &Value) -> Vec<Unowned> {
    let mut found = unowned_below(&FieldSet::union(live.meta.managed_fields.iter()), stored, &FieldPath::root());
    let is_content =
        |it: &Unowned| ["apiVersion", "kind", "metadata", "status"].iter().all(|key| it.field.field(key).is_none());
    found.retain(is_content);
    found
}

fn unowned_below(owned: &FieldSet, value: &Value, path: &FieldPath) -> Vec<Unowned> {
    let mut found = Vec::new();
    // A `spec` that was applied empty looks like an atomic one.
    if owned.is_leaf() && *path != FieldPath::of(&["spec"]) {
        return found;
    }
    for (name, _) in json::entries(value).filter(|(name, _)| owned.field(name).is_none()) {
        found.push(Unowned { path: path.key(name), field: FieldSet::leaf_at(&[name]) });
    }
    for child in owned.children() {
        let Some((_, inner)) = child.find(value) else { continue };
        for Unowned { path, field: inner } in unowned_below(child.owned, inner, &path.child(child.segment())) {
            let mut field = FieldSet::default();
            field.insert(&child, inner);
            found.push(Unowned { path, field });
        }
    }
    found
}
