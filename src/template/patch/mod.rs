//! Patches: changes to objects that come from elsewhere.

mod steps;
mod strategic;

use std::collections::HashMap;

use serde_json::Value;
use steps::Step;

use crate::model::limits::Budget;
use crate::model::words::did_you_mean;
use crate::model::{Code, GroupKind, Manifest, Problem, Selector, json};
use crate::template::field::Field;
use crate::template::known_fields;
use crate::template::masked::{Masked, Object};

/// What the patches of one Template have in common.
pub struct Patching<'a> {
    /// Whether an object is that Template's own.
    pub reaches: &'a dyn Fn(&Object) -> bool,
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
    pub fn apply(&self, patch: Field, masked: Option<&Masked>, objects: &mut Vec<Object>) {
        let patch = patch.with_code(Code::InvalidPatch);
        let field = patch.only(known_fields::PATCH).require("target");
        let (Some(field), Some(target), Some(action)) = (field, field.and_then(Target::read), action(patch, masked))
        else {
            return;
        };
        let is_optional = patch.flag_at("optional") == Some(true);
        let matches = |object: &Object| (self.reaches)(object) && target.matches(&object.manifest, self.namespace);
        if !objects.iter().any(matches) && self.is_fully_loaded && !is_optional {
            let hint = target.hint(objects.iter().filter(|it| (self.reaches)(it)).map(|it| &it.manifest));
            return field.report(Problem::new(Code::InvalidPatch, "the patch matches no object").hint(hint));
        }
        let mut crds = HashMap::new();
        match action {
            Action::Delete => return objects.retain(|object| !matches(object)),
            Action::Strategic(_) => crds = definitions(objects, matches),
            Action::Steps(_) => {}
        }
        let size = patch.node.size();
        for object in objects.iter_mut().filter(|object| matches(object)) {
            let charged = self.budget.values.spend(size.values).and_then(|()| self.budget.bytes.spend(size.bytes));
            let changed = charged.and_then(|()| match &action {
                Action::Steps(steps) => steps::apply(object, steps, masked, self.budget),
                Action::Strategic(field) => {
                    let crd = crds.get(&object.manifest.gvk.group_kind()).unwrap_or(&Value::Null);
                    let redacted = masked.map(|masked| &masked.value["strategic"]);
                    let steps = strategic::steps(*field, redacted, &object.manifest, crd)?;
                    steps::apply(object, &steps, masked, self.budget)
                }
                Action::Delete => Ok(()),
            });
            if let Err(problem) = changed {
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

/// The CRDs among `objects` of the kinds that are to be patched.
fn definitions(objects: &[Object], matches: impl Fn(&Object) -> bool) -> HashMap<GroupKind, Value> {
    let kinds: Vec<_> = objects.iter().filter(|it| matches(it)).map(|it| it.manifest.gvk.group_kind()).collect();
    let crds = objects.iter().map(|object| &object.manifest).filter(|manifest| manifest.gvk.group_kind().is_crd());
    let crds = crds.map(|crd| (GroupKind::defined_by(&crd.body), &crd.body));
    crds.filter(|(kind, _)| kinds.contains(kind)).map(|(kind, crd)| (kind, crd.clone())).collect()
}

/// Which objects a patch is for.
struct Target<'a> {
    group: Option<&'a str>,
    kind: Option<&'a str>,
    namespace: Option<&'a str>,
    name: Option<&'a str>,
    labels: Selector,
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
            Some(written) => written
                .or_report(Selector::parse(written.text()?).map_err(|it| Problem { code: Code::InvalidPatch, ..it }))?,
            None => Selector::default(),
        };
        let [group, kind, namespace, name] = ["group", "kind", "namespace", "name"].map(|key| field.text_at(key));
        Some(Self { group, kind, namespace, name, labels })
    }

    fn matches(&self, manifest: &Manifest, default_namespace: &str) -> bool {
        let namespace = manifest.namespace.as_deref().unwrap_or(default_namespace);
        let gvk = &manifest.gvk;
        let labels = json::entries(&manifest.body["metadata"]["labels"]);
        [(self.group, &*gvk.group), (self.kind, &gvk.kind), (self.namespace, namespace), (self.name, &manifest.name)]
            .iter()
            .all(|(wanted, found)| wanted.is_none_or(|wanted| wanted == *found))
            && self.labels.matches(&labels.map(|(key, value)| (key.clone(), json::text(value).into())).collect())
    }

    fn hint<'m>(&self, manifests: impl Iterator<Item = &'m Manifest> + Clone) -> String {
        let of_kind = manifests.clone().filter(|manifest| self.kind.is_none_or(|kind| kind == manifest.gvk.kind));
        let name = self.name.and_then(|name| did_you_mean(name, of_kind.map(|manifest| manifest.name.as_str())));
        let kind = || did_you_mean(self.kind?, manifests.map(|manifest| manifest.gvk.kind.as_str()));
        name.or_else(kind).unwrap_or_else(|| "`kubeplan render` without this patch shows the objects".into())
    }
}
