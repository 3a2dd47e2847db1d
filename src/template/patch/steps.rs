//! What a patch does to one object, and to its redacted copy.

use json_patch::PatchOperation;
use serde_json::Value;

use crate::model::limits::{self, Budget, Cost};
use crate::model::{Code, FieldPath, Manifest, Origin, Problem, Secrets, json};
use crate::template::field::Field;
use crate::template::masked::{Masked, Object};
use crate::template::objects;

/// Each has a `redacted`, which does the same with the secrets masked.
pub enum Step<'a> {
    Merge {
        value: Value,
        redacted: Value,
        origin: Origin,
    },
    /// `field` is where it was written, and `origin` is that of its value.
    Json {
        operation: PatchOperation,
        redacted: PatchOperation,
        field: Field<'a>,
        origin: Option<Origin>,
    },
}

/// `masked` is the redacted copy of the whole patch.
pub fn merge<'a>(field: Field<'a>, masked: Option<&Masked>) -> Step<'a> {
    let (value, origin) = field.split();
    Step::Merge { redacted: masked.map_or(&value, |masked| &masked.value["merge"]).clone(), value, origin }
}

pub fn operations<'a>(list: Field<'a>, masked: Option<&Masked>) -> Option<Vec<Step<'a>>> {
    let step = |(index, field)| operation(field, masked.map(|masked| &masked.value["json"][index]));
    // Collected twice, so that one failure does not hide the next.
    list.items().into_iter().enumerate().map(step).collect::<Vec<_>>().into_iter().collect()
}

fn operation<'a>(field: Field<'a>, masked: Option<&Value>) -> Option<Step<'a>> {
    let operation = serde_json::from_value(field.only(&["op", "path", "from", "value"]).node.to_value());
    let operation: PatchOperation = field.or_report(operation.map_err(|_| {
        Problem::new(Code::InvalidPatch, "this is not a JSON Patch operation").hint(
            "give `op` (add, remove, replace, move, copy or test), a `path` that starts with `/`, and its `value` or `from`",
        )
    }))?;
    let mut redacted = operation.clone();
    match (&mut redacted, masked) {
        (PatchOperation::Add(add), Some(masked)) => add.value = masked["value"].clone(),
        (PatchOperation::Replace(replace), Some(masked)) => replace.value = masked["value"].clone(),
        _ => {}
    }
    Some(Step::Json { operation, redacted, field, origin: field.get("value").map(|value| value.split().1) })
}

pub fn apply(object: &mut Object, steps: &[Step], masked: Option<&Masked>, budget: &Budget) -> Result<(), Problem> {
    if masked.is_some() {
        object.redacted();
    }
    let Object { manifest, masked: redacted, .. } = object;
    let unpatched = manifest.is_other_hook().then(|| manifest.clone());
    if let Err(problem) = change(manifest, steps, budget) {
        // `render` does not show a delete or rollback hook, so a patch that does not fit one was not meant for it.
        match unpatched {
            Some(unpatched) if problem.code == Code::InvalidPatch => *manifest = unpatched,
            _ => return Err(problem.object(&manifest.id())),
        }
        return Ok(());
    }
    if let Some(redacted) = redacted {
        change_redacted(redacted, steps, masked);
    }
    Ok(())
}

fn change(manifest: &mut Manifest, steps: &[Step], budget: &Budget) -> Result<(), Problem> {
    for step in steps {
        match step {
            Step::Merge { value, origin, .. } => {
                json_patch::merge(&mut manifest.body, value);
                manifest.origin.patched(FieldPath::root(), origin.clone());
            }
            Step::Json { operation, field, origin, .. } => {
                if let PatchOperation::Copy(copy) = operation {
                    // Copying an object into itself doubles it each time.
                    budget.spend(manifest.body.pointer(copy.from.as_str()).map(Cost::of_value).unwrap_or_default())?;
                }
                json_patch::patch_unsafe(&mut manifest.body, std::slice::from_ref(operation)).map_err(|error| {
                    let Manifest { gvk, name, .. } = &*manifest;
                    let message = format!("cannot patch {} of {} {name}: {}", operation.path(), gvk.kind, error.kind);
                    Problem::new(Code::InvalidPatch, message)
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
    manifest.gvk = gvk;
    manifest.name = name;
    manifest.namespace = namespace;
    Ok(())
}

/// Does to an object's redacted copy what the steps have done to the object, with the masked values of the `patch`.
fn change_redacted(redacted: &mut Masked, steps: &[Step], patch: Option<&Masked>) {
    redacted.keys.extend(patch.into_iter().flat_map(|patch| patch.keys.clone()));
    for (index, step) in steps.iter().enumerate() {
        let operation = match step {
            Step::Json { redacted, .. } => redacted,
            Step::Merge { redacted: value, .. } => {
                json_patch::merge(&mut redacted.value, value);
                continue;
            }
        };
        if let Some(path) = patch.and_then(|patch| patch.value["json"][index]["path"].as_str()) {
            let is_public = |token: &str| path.split('/').any(|shown| shown == token);
            for token in operation.path().tokens().filter(|token| !is_public(token.encoded())) {
                redacted.keys.insert(token.decoded().into(), Secrets::MASK.into());
            }
        }
        // It has worked on the object. Here a `test` of a secret fails, and changes nothing.
        let _ = json_patch::patch_unsafe(&mut redacted.value, std::slice::from_ref(operation));
    }
}

fn depth(value: &Value) -> usize {
    json::children(value).map(|child| depth(child) + 1).max().unwrap_or_default()
}

/// Where an operation has just written.
fn written_path(operation: &PatchOperation, body: &Value) -> FieldPath {
    operation.path().tokens().fold(FieldPath::root(), |path, token| match path.get(body) {
        Some(Value::Array(items)) => path.index(token.decoded().parse().unwrap_or(items.len().saturating_sub(1))),
        _ => path.key(&token.decoded()),
    })
}
