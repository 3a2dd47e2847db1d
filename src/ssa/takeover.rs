//! Moves fields into our `managedFields` entry, so that an apply which leaves them out removes them.

use serde_json::{Value, json};

use crate::kinds::workload;
use crate::model::{ApiError, FieldPath, Live, MANAGER, ManagedEntry, Segment, json};
use crate::ssa::field_set;

/// The manager that holds `spec.replicas` until an autoscaler first writes it.
pub const HANDOVER: &str = "kubeplan-handover";
/// Each field that is suspected of being in the way costs a dry run.
const MOST_SUSPECTS: usize = 24;

#[derive(Clone, Debug, Default)]
pub struct Takeover {
    /// Their entries are merged into ours. Never all managers: a controller's fields must stay its own.
    managers: Vec<String>,
    /// Single fields that are in the template's way, as `fieldsV1` trees.
    strays: Vec<Value>,
}

impl Takeover {
    /// Takes what `managers` own, and the defaults that would outlive the fields that called for them.
    pub fn new(live: &Live, stored: &Value, wanted: &Value, managers: &[&str]) -> Self {
        let present = live.meta.managed_fields.iter().map(|entry| entry.manager.clone());
        let managers = present.filter(|manager| managers.contains(&manager.as_str())).collect();
        let mut takeover = Self { managers, strays: Vec::new() };
        if !live.id.kind.is_built_in() {
            return takeover;
        }
        for field in ["strategy", "updateStrategy"] {
            let (strategy, rolling) = (&wanted["spec"][field], &stored["spec"][field]["rollingUpdate"]);
            if matches!(json::text(&strategy["type"]), "Recreate" | "OnDelete")
                && strategy["rollingUpdate"].is_null()
                && rolling.is_object()
            {
                let parts = json::entries(rolling).map(|(name, _)| format!("f:{name}")).chain([".".into()]);
                takeover.strays.push(field_set::nest(
                    &["spec", field, "rollingUpdate"],
                    parts.map(|key| (key, json!({}))).collect(),
                ));
            }
        }
        // The server fills a dropped `serviceAccountName` in again from its deprecated twin.
        if let Some(template) = workload::template_path(wanted)
            && ["serviceAccountName", "serviceAccount"]
                .iter()
                .all(|name| json::text(&workload::spec(wanted)[name]).is_empty())
            && workload::spec(stored)["serviceAccount"].is_string()
        {
            let path = |name| [template, &["spec", name]].concat();
            let ours = takeover.ours(live);
            let owns = |name| !path(name).iter().fold(&ours, |node, name| field_set::field(node, name)).is_null();
            if owns("serviceAccountName") || owns("serviceAccount") {
                takeover.strays.extend(
                    ["serviceAccountName", "serviceAccount"].map(|name| field_set::nest(&path(name), json!({}))),
                );
            }
        }
        takeover
    }

    /// Ways to get others' fields out of the template's way, the gentlest first: each field alone, all that they have
    /// where the server finds fault, and each list item that they added.
    pub fn around_obstacles(&self, live: &Live, merged: &Value, error: &ApiError) -> Vec<Self> {
        let mut theirs = self.theirs(live);
        ["f:metadata", "f:status"].iter().for_each(|part| drop(json::remove(&mut theirs, &[part])));
        let (items, singles): (Vec<_>, Vec<_>) = field_set::parts(&theirs).into_iter().partition(|part| part.is_item);
        let each = |parts: Vec<field_set::Part>| {
            let widen =
                |part: field_set::Part| Self { strays: [&self.strays[..], &[part.tree]].concat(), ..self.clone() };
            parts.into_iter().take(MOST_SUSPECTS).map(widen)
        };
        each(singles).chain(self.with_obstacles(live, merged, error)).chain(each(items)).collect()
    }

    /// Also takes what others put where the server finds fault with `merged`: a `value` beside the template's
    /// `valueFrom`, or their port under the name of ours. `None` if they have nothing there.
    fn with_obstacles(&self, live: &Live, merged: &Value, error: &ApiError) -> Option<Self> {
        let (theirs, mut wider) = (self.theirs(live), self.clone());
        for cause in error.causes() {
            let mut holder = FieldPath::parse(&cause.field).resolve(merged).0;
            holder.pop_if(|last| matches!(last, Segment::Key(_)));
            // Above a list item, too much would go with it.
            let Some(item) = holder.iter().rposition(|segment| matches!(segment, Segment::Index(_))) else { continue };
            let mut places = vec![FieldPath(holder.clone())];
            if item + 1 == holder.len() {
                let (list, name) = (FieldPath(holder[..item].into()), places[0].key("name").get(merged));
                let namesakes = list
                    .get(merged)
                    .map_or(&[][..], json::items)
                    .iter()
                    .enumerate()
                    .filter(|(_, other)| name.is_some() && other.get("name") == name);
                places.extend(namesakes.map(|(index, _)| list.index(index)));
            }
            // A whole container holds much of others' that is not at fault.
            places.retain(|place| place.key("image").get(merged).is_none());
            wider.strays.extend(places.iter().filter_map(|place| field_set::branch(&theirs, merged, &place.0)));
        }
        (wider.strays.len() > self.strays.len()).then_some(wider)
    }

    pub fn is_needed(&self) -> bool {
        !self.managers.is_empty() || !self.strays.is_empty()
    }

    pub fn takes(&self, entry: &ManagedEntry) -> bool {
        entry.is_ours() || entry.subresource.is_empty() && self.managers.contains(&entry.manager)
    }

    /// What we own afterwards.
    pub fn ours(&self, live: &Live) -> Value {
        let mut ours = field_set::union(live.meta.managed_fields.iter().filter(|entry| self.takes(entry)));
        self.strays.iter().for_each(|stray| field_set::add(&mut ours, stray));
        // Keys that were applied as `stringData` are stored as `data`, where nobody owns them.
        if live.id.kind.is_secret()
            && let Some(keys) = json::remove(&mut ours, &["f:stringData"])
        {
            field_set::add(&mut ours, &json!({"f:data": keys}));
        }
        ours
    }

    /// What the others own afterwards.
    pub fn theirs(&self, live: &Live) -> Value {
        let mut theirs = field_set::union(live.meta.managed_fields.iter().filter(|entry| !self.takes(entry)));
        self.cede(&mut theirs);
        theirs
    }

    /// The JSON patch that does it. It conflicts if the object has changed since it was read.
    pub fn patch(&self, live: &Live) -> Value {
        let body = live.body();
        let entries = json::items(&body["metadata"]["managedFields"]).iter().zip(&live.meta.managed_fields);
        let mut entries: Vec<_> = entries.filter(|(_, entry)| !self.takes(entry)).map(|(raw, _)| raw.clone()).collect();
        entries.iter_mut().filter_map(|entry| entry.get_mut("fieldsV1")).for_each(|tree| self.cede(tree));
        entries.push(json!({
            "manager": MANAGER,
            "operation": "Apply",
            "apiVersion": live.gvk.api_version(),
            "fieldsType": "FieldsV1",
            "fieldsV1": self.ours(live),
        }));
        json!([
            {"op": "add", "path": "/metadata/managedFields", "value": entries},
            {"op": "replace", "path": "/metadata/resourceVersion", "value": live.meta.resource_version},
        ])
    }

    fn cede(&self, tree: &mut Value) {
        self.strays.iter().for_each(|stray| field_set::subtract(tree, stray));
    }
}
