//! The part of a live object that was written by people and their tools, as its `managedFields` tell.

use serde_json::{Value, json};

use crate::diff;
use crate::kinds::defaults::{self, Field};
use crate::model::{GroupKind, Live, ManagedEntry, PART_OF, SECRET_FIELDS, helm_marks, json};
use crate::ssa::FieldSet;

/// Kubernetes' own programs, and `kubectl rollout restart`, whose mark is an event rather than a setting.
const NOT_INTENT: [&str; 6] =
    ["kube-controller-manager", "kube-scheduler", "kube-apiserver", "kubelet", "k3s", "kubectl-rollout"];

/// The starts of the labels and annotations that say who owns an object, or that copy it.
const MARKERS: [&str; 19] = [
    PART_OF,
    crate::plan::PULL_SECRETS,
    SECRET_FIELDS,
    "argocd.argoproj.io/tracking-id",
    "config.k8s.io/owning-inventory",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "helm.toolkit.fluxcd.io/name",
    "instance.timoni.sh/",
    "kapp.k14s.io/app",
    "kapp.k14s.io/association",
    "kapp.k14s.io/identity",
    "kapp.k14s.io/original",
    "kluctl.io/discriminator",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubernetes.io/metadata.name",
    "kustomize.toolkit.fluxcd.io/name",
    "meta.helm.sh/",
    "objectset.rio.cattle.io/",
];

pub fn is_intent(entry: &ManagedEntry) -> bool {
    matches!(entry.subresource.as_str(), "" | "scale") && !NOT_INTENT.contains(&entry.manager.as_str())
}

pub fn is_by_known_tool(entry: &ManagedEntry) -> bool {
    entry.is_ours() || entry.manager == "helm" || entry.is_kubectl()
}

/// The object as a template would have it. It names its namespace only if that is not `namespace`.
pub fn body(live: &Live, namespace: &str) -> Value {
    let entries: Vec<_> = live.meta.managed_fields.iter().filter(|entry| is_intent(entry)).collect();
    let trees: Vec<_> = entries.iter().map(|entry| (written_fields(entry), entry.operation == "Apply")).collect();
    let owners: Vec<_> = trees.iter().map(|(fields, applied)| Owner { fields, applied: *applied }).collect();
    // Fields that were written at another version have other paths.
    let unknown = entries.is_empty() || entries.iter().any(|entry| entry.api_version != live.gvk.api_version());
    let mut whole = live.body();
    json::remove(&mut whole, &["status"]);
    let mut body = owned(&live.id.kind, &whole, "", &owners, unknown).unwrap_or(json!({}));

    for map in ["labels", "annotations"] {
        if let Some(map) = body.pointer_mut(&format!("/metadata/{map}")).and_then(Value::as_object_mut) {
            map.retain(|key, value| !is_marker(key, value, live));
        }
    }
    drop_restart_stamp(&mut body);
    diff::strip_bookkeeping(&mut body);
    for key in ["namespace", "generateName"] {
        json::remove(&mut body, &["metadata", key]);
    }
    if let Some(other) = live.id.namespace.as_deref().filter(|own| *own != namespace) {
        json::set(&mut body, &["metadata", "namespace"], other.into());
    }
    json::set(&mut body, &["metadata", "name"], live.id.name.as_str().into());
    json::set(&mut body, &["apiVersion"], live.gvk.api_version().into());
    json::set(&mut body, &["kind"], live.gvk.kind.as_str().into());
    body
}

fn written_fields(entry: &ManagedEntry) -> FieldSet {
    let mut fields = FieldSet::of(entry);
    if !is_by_known_tool(entry) {
        fields.subtract(&FieldSet::leaf_at(&["metadata", "finalizers"]));
    }
    fields
}

fn is_marker(key: &str, value: &Value, live: &Live) -> bool {
    // Charts write this label themselves, so outside a release it is a label like any other.
    let marks_release =
        key == "app.kubernetes.io/managed-by" && value == "Helm" && live.annotation(helm_marks::RELEASE_NAME).is_some();
    marks_release || MARKERS.iter().any(|marker| key.starts_with(marker))
}

/// A sync works the stamp of `restart-on` out again.
fn drop_restart_stamp(body: &mut Value) {
    for template in ["/spec/template/metadata", "/spec/jobTemplate/spec/template/metadata"] {
        let Some(metadata) = body.pointer_mut(template) else { continue };
        if json::remove(metadata, &["annotations", crate::plan::fields::restart::STAMP]).is_some()
            && metadata["annotations"] == json!({})
        {
            json::remove(metadata, &["annotations"]);
        }
    }
}

/// One manager's `fieldsV1` at some depth.
#[derive(Clone, Copy)]
struct Owner<'a> {
    fields: &'a FieldSet,
    /// An apply owns just what it spelt out; any other write also owns the defaults that it was given.
    applied: bool,
}

/// What `owners` own of `value`, which stands under the key `name`. `whole` is whether they own all above it.
fn owned(kind: &GroupKind, value: &Value, name: &str, owners: &[Owner], whole: bool) -> Option<Value> {
    if owners.is_empty() && !whole {
        return None;
    }
    let whole = whole || !name.is_empty() && owners.iter().all(|owner| owner.fields.is_leaf());
    Some(match value {
        Value::Object(map) => {
            let entry = |(key, child): (&String, &Value)| {
                let owners = below(owners, |fields| fields.field(key));
                let is_leaf = json::entries(child).next().is_none();
                let spelt_out = owners.iter().any(|owner| owner.applied && (is_leaf || !owner.fields.is_leaf()));
                let field = Field { kind, parent_key: name, parent: value, key };
                if !spelt_out && defaults::is_default(&field, child) {
                    return None;
                }
                Some((key.clone(), owned(kind, child, key, &owners, whole)?))
            };
            Value::Object(map.iter().filter_map(entry).collect())
        }
        Value::Array(items) => {
            let item = |item: &Value| owned(kind, item, name, &below(owners, |fields| fields.item(item)), whole);
            items.iter().filter_map(item).collect()
        }
        scalar => scalar.clone(),
    })
}

fn below<'a>(owners: &[Owner<'a>], child: impl Fn(&'a FieldSet) -> Option<&'a FieldSet>) -> Vec<Owner<'a>> {
    owners.iter().filter_map(|owner| Some(Owner { fields: child(owner.fields)?, ..*owner })).collect()
}
