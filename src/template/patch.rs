//! Patches: changes to objects that come from elsewhere.

use json_patch::PatchOperation;
use serde_json::Value;

use super::field::Field;
use super::masked::{Masked, Object};
use super::{known_fields, objects};
use crate::model::limits;
use crate::model::words::did_you_mean;
use crate::model::{Code, FieldPath, Manifest, Origin, Problem, Secrets, Selector, json};

struct Target<'a> {
    group: Option<&'a str>,
    kind: Option<&'a str>,
    namespace: Option<&'a str>,
    name: Option<&'a str>,
    labels: Selector,
}

enum Step<'a> {
    Merge(Value, Origin),
    /// An operation, where it was written, and the origin of its value.
    Json(PatchOperation, Field<'a>, Option<Origin>),
}

/// Whether every object of the template could be loaded. If not, a patch that matches none may be right.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loaded {
    All,
    Partly,
}

/// Applies a patch to every object that it matches. `masked` is its twin, if it holds a secret.
pub fn apply(
    patch: Field,
    masked: Option<&Masked>,
    objects: &mut [Object],
    namespace: &str,
    loaded: Loaded,
    budget: &limits::Budget,
) {
    let patch = patch.with_code(Code::InvalidPatch);
    let field = patch.only(known_fields::PATCH).require("target");
    let (Some(field), Some(target), Some(steps)) = (field, field.and_then(Target::read), steps(patch)) else { return };
    let size = patch.node.size();
    let mut matched = false;
    for Object { manifest, masked: twin, again } in
        objects.iter_mut().filter(|it| target.matches(&it.manifest, namespace))
    {
        matched = true;
        if masked.is_some() {
            twin.get_or_insert_with(|| Masked { value: manifest.body.clone(), ..Masked::default() });
        }
        let charged = budget.values.spend(size.values).and_then(|()| budget.bytes.spend(size.bytes));
        let unpatched = manifest.is_other_hook().then(|| manifest.clone());
        let changed =
            charged.and_then(|()| change(manifest, &steps, budget).map_err(|problem| problem.object(&manifest.id())));
        if let Err(problem) = changed {
            // `render` does not show a delete or rollback hook, so a patch that does not fit one was not meant for it.
            let Some(unpatched) = unpatched.filter(|_| problem.code == Code::InvalidPatch) else {
                return patch.report(problem);
            };
            *manifest = unpatched;
            continue;
        }
        if let Some(twin) = twin {
            change_twin(twin, &steps, masked);
        }
        if let Some(again) = again.as_mut().filter(|again| !again.is_null()) {
            change_second_rendering(again, &steps);
        }
    }
    if !matched && loaded == Loaded::All {
        field.report(Problem::new(Code::InvalidPatch, "the patch matches no object").hint(target.hint(objects)));
    }
}

fn steps(patch: Field<'_>) -> Option<Vec<Step<'_>>> {
    match (patch.get("merge"), patch.get("json")) {
        (Some(merge), None) => {
            let (value, origin) = merge.split();
            let refusal = || {
                Problem::new(Code::InvalidPatch, "`merge` must be a map").hint("a list of operations goes under `json`")
            };
            merge.or_report(value.is_object().then(|| vec![Step::Merge(value, origin)]).ok_or_else(refusal))
        }
        (None, Some(operations)) => {
            let steps: Vec<_> = operations.items().into_iter().map(operation).collect();
            steps.into_iter().collect()
        }
        _ => patch.or_report(Err(Problem::new(Code::InvalidPatch, "a patch needs either `merge` or `json`"))),
    }
}

fn operation(field: Field<'_>) -> Option<Step<'_>> {
    let operation = serde_json::from_value(field.only(&["op", "path", "from", "value"]).node.to_value());
    let operation = field.or_report(operation.map_err(|_| {
        Problem::new(Code::InvalidPatch, "this is not a JSON Patch operation").hint(
            "give `op` (add, remove, replace, move, copy or test), a `path` that starts with `/`, and its `value` or `from`",
        )
    }))?;
    Some(Step::Json(operation, field, field.get("value").map(|value| value.split().1)))
}

fn change(manifest: &mut Manifest, steps: &[Step], budget: &limits::Budget) -> Result<(), Problem> {
    for step in steps {
        match step {
            Step::Merge(value, origin) => {
                json_patch::merge(&mut manifest.body, value);
                manifest.origin.patched(FieldPath::root(), origin.clone());
            }
            Step::Json(operation, field, origin) => {
                if let PatchOperation::Copy(copy) = operation {
                    // Copying an object into itself doubles it each time.
                    let (values, bytes) = manifest.body.pointer(copy.from.as_str()).map_or((0, 0), size);
                    budget.copied_values.spend(values).and_then(|()| budget.copied_bytes.spend(bytes))?;
                }
                json_patch::patch_unsafe(&mut manifest.body, std::slice::from_ref(operation)).map_err(|error| {
                    let (kind, name, path) = (&manifest.gvk.kind, &manifest.name, operation.path());
                    Problem::new(Code::InvalidPatch, format!("cannot patch {path} of {kind} {name}: {}", error.kind))
                        .at(field.location())
                        .hint("the parent of a path must exist, and a `/` in a key is written `~1`")
                })?;
                if depth(&manifest.body) > limits::DEPTH {
                    return Err(limits::too_deep());
                }
                if let Some(origin) = origin
                    && !matches!(operation, PatchOperation::Test(_))
                {
                    manifest.origin.patched(written_path(operation, &manifest.body), origin.clone());
                }
            }
        }
    }
    // A patch may rename the object, or break it.
    let Manifest { gvk, name, namespace, .. } = objects::manifest(manifest.body.clone(), manifest.origin.clone())?;
    (manifest.gvk, manifest.name, manifest.namespace) = (gvk, name, namespace);
    Ok(())
}

/// Does to an object's twin what the steps have done to the object, with the masked values of the `patch`.
fn change_twin(twin: &mut Masked, steps: &[Step], patch: Option<&Masked>) {
    twin.keys.extend(patch.into_iter().flat_map(|patch| patch.keys.clone()));
    for (index, step) in steps.iter().enumerate() {
        let mut operation = match step {
            Step::Json(operation, ..) => operation.clone(),
            Step::Merge(value, _) => {
                json_patch::merge(&mut twin.value, patch.map_or(value, |patch| &patch.value["merge"]));
                continue;
            }
        };
        if let Some(masked) = patch.map(|patch| &patch.value["json"][index]) {
            let is_public = |token: &str| json::text(&masked["path"]).split('/').any(|shown| shown == token);
            for token in operation.path().tokens().filter(|token| !is_public(token.encoded())) {
                twin.keys.insert(token.decoded().into(), Secrets::MASK.into());
            }
            match &mut operation {
                PatchOperation::Add(add) => add.value = masked["value"].clone(),
                PatchOperation::Replace(replace) => replace.value = masked["value"].clone(),
                _ => {}
            }
        }
        // It has worked on the object. Here a `test` of a secret fails, and changes nothing.
        let _ = json_patch::patch_unsafe(&mut twin.value, &[operation]);
    }
}

/// What the steps overwrite or remove is then no longer random.
fn change_second_rendering(body: &mut Value, steps: &[Step]) {
    for step in steps {
        match step {
            Step::Merge(value, _) => json_patch::merge(body, value),
            // One that does not fit leaves a difference, which is right.
            Step::Json(operation, ..) => drop(json_patch::patch_unsafe(body, std::slice::from_ref(operation))),
        }
    }
}

fn depth(value: &Value) -> usize {
    json::children(value).map(|child| depth(child) + 1).max().unwrap_or_default()
}

/// The number of values, and of bytes of text.
fn size(value: &Value) -> (usize, usize) {
    let keys: usize = json::entries(value).map(|(key, _)| key.len()).sum();
    json::children(value)
        .map(size)
        .fold((1, keys + json::text(value).len()), |sum, child| (sum.0 + child.0, sum.1 + child.1))
}

/// Where an operation has just written.
fn written_path(operation: &PatchOperation, body: &Value) -> FieldPath {
    operation.path().tokens().fold(FieldPath::root(), |path, token| match path.get(body) {
        Some(Value::Array(items)) => path.index(token.decoded().parse().unwrap_or(items.len().saturating_sub(1))),
        _ => path.key(&token.decoded()),
    })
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
        let (gvk, labels) = (&manifest.gvk, json::entries(&manifest.body["metadata"]["labels"]));
        [(self.group, &*gvk.group), (self.kind, &gvk.kind), (self.namespace, namespace), (self.name, &manifest.name)]
            .iter()
            .all(|(wanted, found)| wanted.is_none_or(|wanted| wanted == *found))
            && self.labels.matches(&labels.map(|(key, value)| (key.clone(), json::text(value).into())).collect())
    }

    fn hint(&self, objects: &[Object]) -> String {
        let manifests = || objects.iter().map(|object| &object.manifest);
        let of_kind = manifests().filter(|manifest| self.kind.is_none_or(|kind| kind == manifest.gvk.kind));
        let name = self.name.and_then(|name| did_you_mean(name, of_kind.map(|manifest| manifest.name.as_str())));
        let kind = || did_you_mean(self.kind?, manifests().map(|manifest| manifest.gvk.kind.as_str()));
        name.or_else(kind).unwrap_or_else(|| "`kubeplan render` without this patch shows the objects".into())
    }
}
