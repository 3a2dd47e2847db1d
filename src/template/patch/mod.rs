//! Patches: changes to objects that come from elsewhere.

mod steps;
mod strategic;

use std::collections::HashMap;

use serde_json::Value;
use steps::Step;

use crate::model::limits::{Budget, Cost};
use crate::model::words::did_you_mean;
use crate::model::{Code, GroupKind, Manifest, Problem, Selector, json};
use crate::template::field::Field;
use crate::template::known_fields;
use crate::template::masked::{Masked, Object};

/// The objects of a set while they are patched. Each keeps its index, so a Template finds its own with no search.
pub struct PatchedObjects {
    /// `None` once it is deleted.
    all: Vec<Option<Object>>,
    /// The index of the CRD of each kind.
    crds: HashMap<GroupKind, usize>,
}

impl PatchedObjects {
    pub fn new(objects: Vec<Object>) -> Self {
        let crds = objects.iter().enumerate().filter(|(_, object)| object.manifest.gvk.group_kind().is_crd());
        let crds = crds.map(|(index, crd)| (GroupKind::defined_by(&crd.manifest.body), index)).collect();
        Self { all: objects.into_iter().map(Some).collect(), crds }
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut Object> {
        self.all[index].as_mut()
    }

    pub fn into_objects(self) -> Vec<Object> {
        self.all.into_iter().flatten().collect()
    }

    fn manifest(&self, index: usize) -> Option<&Manifest> {
        self.all[index].as_ref().map(|object| &object.manifest)
    }

    /// Null if the set has none.
    fn crd_of(&self, manifest: &Manifest) -> &Value {
        let crd = self.crds.get(&manifest.gvk.group_kind()).and_then(|index| self.manifest(*index));
        crd.map_or(&Value::Null, |crd| &crd.body)
    }
}

/// What the patches of one Template have in common.
pub struct Patching<'a> {
    /// The indexes of that Template's own objects.
    pub reach: &'a [usize],
    /// That of the objects which name none.
    pub namespace: &'a str,
    /// If not, a patch that matches no object may be right.
    pub is_fully_loaded: bool,
    pub budget: &'a Budget,
}

enum Action<'a> {
    Steps(Vec<Step<'a>>),
    /// Its steps depend on the object.
    Strategic(Field<'a>),
    Delete,
}

impl Patching<'_> {
    /// `masked` is the redacted copy of the patch, if it holds a secret.
    pub fn apply(&self, patch: Field, masked: Option<&Masked>, objects: &mut PatchedObjects) {
        let patch = patch.with_code(Code::InvalidPatch);
        let field = patch.only(known_fields::PATCH).require("target");
        let (Some(field), Some(target), Some(action)) = (field, field.and_then(Target::read), action(patch, masked))
        else {
            return;
        };
        let is_optional = patch.flag_at("optional") == Some(true);
        if patch.or_report(self.budget.spend(target.cost() * self.reach.len())).is_none() {
            return;
        }
        let matches = |index: &usize| objects.manifest(*index).is_some_and(|it| target.matches(it, self.namespace));
        let matched = Vec::from_iter(self.reach.iter().copied().filter(matches));
        if matched.is_empty() && self.is_fully_loaded && !is_optional {
            let hint = target.hint(self.reach.iter().filter_map(|index| objects.manifest(*index)));
            return field.report(Problem::new(Code::InvalidPatch, "the patch matches no object").hint(hint));
        }
        let cost = patch.node.size().cost;
        for index in matched {
            let Some(mut object) = objects.all[index].take() else { continue };
            let changed = match &action {
                Action::Steps(steps) => steps::apply(&mut object, steps, masked, self.budget),
                Action::Strategic(field) => {
                    let redacted = masked.map(|masked| &masked.value["strategic"]);
                    strategic::steps(*field, redacted, &object.manifest, objects.crd_of(&object.manifest))
                        .and_then(|steps| steps::apply(&mut object, &steps, masked, self.budget))
                }
                Action::Delete => continue,
            };
            objects.all[index] = Some(object);
            if let Err(problem) = changed.and_then(|()| self.budget.spend(cost)) {
                return patch.report(problem);
            }
        }
    }
}

fn action<'a>(patch: Field<'a>, masked: Option<&Masked>) -> Option<Action<'a>> {
    let deletes = patch.flag_at("delete") == Some(true);
    let map = |field: Field<'a>| {
        let problem = Problem::new(Code::InvalidPatch, format!("`{}` must be a map", field.name));
        let is_map = field.node.to_value().is_object();
        field.or_report(is_map.then_some(field).ok_or(problem.hint("a list of operations goes under `json`")))
    };
    match (patch.get("merge"), patch.get("json"), patch.get("strategic"), deletes) {
        (Some(merge), None, None, false) => Some(Action::Steps(vec![steps::merge(map(merge)?, masked)])),
        (None, Some(operations), None, false) => steps::operations(operations, masked).map(Action::Steps),
        (None, None, Some(field), false) => map(field).map(Action::Strategic),
        (None, None, None, true) => Some(Action::Delete),
        _ => {
            let message = "a patch needs exactly one of `merge`, `strategic`, `json` and `delete: true`";
            patch.or_report(Err(Problem::new(Code::InvalidPatch, message)))
        }
    }
}

/// Which objects a patch is for.
struct Target<'a> {
    group: Option<&'a str>,
    kind: Option<&'a str>,
    namespace: Option<&'a str>,
    name: Option<&'a str>,
    labels: Option<Selector>,
}

impl<'a> Target<'a> {
    fn read(field: Field<'a>) -> Option<Self> {
        let field = field.only(known_fields::TARGET);
        // An optional variable that is not set must not widen the patch to every object.
        if let Some(entry) = field.node.entries().iter().find(|entry| entry.value.is_null()) {
            let problem = Problem::new(Code::InvalidPatch, format!("`{}` in `target` has no value", entry.key));
            return field.or_report(Err(problem.hint("give it one, or remove it to match any")));
        }
        let labels = match field.get("labelSelector") {
            Some(written) => Some(written.or_report(
                Selector::parse(written.text()?).map_err(|it| Problem { code: Code::InvalidPatch, ..it }),
            )?),
            None => None,
        };
        let [group, kind, namespace, name] = ["group", "kind", "namespace", "name"].map(|key| field.text_at(key));
        Some(Self { group, kind, namespace, name, labels })
    }

    /// Of matching it against one object.
    fn cost(&self) -> Cost {
        if self.labels.is_some() { Cost::VALUE } else { Cost::VISIT * 2 }
    }

    fn matches(&self, manifest: &Manifest, default_namespace: &str) -> bool {
        let namespace = manifest.namespace.as_deref().unwrap_or(default_namespace);
        let gvk = &manifest.gvk;
        let labels = json::entries(&manifest.body["metadata"]["labels"]);
        [(self.group, &*gvk.group), (self.kind, &gvk.kind), (self.namespace, namespace), (self.name, &manifest.name)]
            .iter()
            .all(|(wanted, found)| wanted.is_none_or(|wanted| wanted == *found))
            && self.labels.as_ref().is_none_or(|selector| {
                selector.matches(&labels.map(|(key, value)| (key.clone(), json::text(value).into())).collect())
            })
    }

    fn hint<'m>(&self, manifests: impl Iterator<Item = &'m Manifest> + Clone) -> String {
        let of_kind = manifests.clone().filter(|manifest| self.kind.is_none_or(|kind| kind == manifest.gvk.kind));
        let name = self.name.and_then(|name| did_you_mean(name, of_kind.map(|manifest| manifest.name.as_str())));
        let kind = || did_you_mean(self.kind?, manifests.map(|manifest| manifest.gvk.kind.as_str()));
        name.or_else(kind).unwrap_or_else(|| "`kubeplan render` without this patch shows the objects".into())
    }
}
