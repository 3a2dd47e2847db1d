//! A StatefulSet that is replaced only for its claim templates. Its Pods are left running, for the new one to adopt.

use serde_json::Value;

use crate::kinds::storage;
use crate::model::kind::STATEFUL_SET;
use crate::model::words::shell_word;
use crate::model::{FieldPath, KubeContext, Live, Note, Quantity, json};
use crate::plan::fields::immutable::Immutable;

/// With another set of claims its controller would try to change the volumes of running Pods, and get stuck.
pub fn keeps_pods(live: &Live, wanted: &Value, change: &Immutable) -> bool {
    let templates = FieldPath::of(&["spec", "volumeClaimTemplates"]);
    live.id.kind == STATEFUL_SET
        && !change.fields.is_empty()
        && change.fields.iter().all(|path| path.0.starts_with(&templates.0))
        && storage::pvc_prefixes(&live.body()) == storage::pvc_prefixes(wanted)
}

pub fn notes(live: &Live, wanted: &Value, context: &KubeContext) -> Vec<Note> {
    let (stored, mut commands) = (live.body(), Vec::new());
    let templates = |object: &Value| json::items(&object["spec"]["volumeClaimTemplates"]).to_vec();
    let size = |claim: &Value| Quantity::from_json(&claim["spec"]["resources"]["requests"]["storage"]);
    for ((old, new), prefix) in templates(&stored).iter().zip(templates(wanted)).zip(storage::pvc_prefixes(&stored)) {
        let claims: Vec<_> =
            storage::ordinals(&stored).map(|ordinal| shell_word(&format!("{prefix}-{ordinal}"))).collect();
        if let Some(larger) = size(&new).filter(|larger| Some(*larger) > size(old) && !claims.is_empty()) {
            let (namespace, claims) = (shell_word(live.id.namespace.as_deref().unwrap_or_default()), claims.join(" "));
            let patch = format!(r#"{{"spec":{{"resources":{{"requests":{{"storage":"{larger}"}}}}}}}}"#);
            commands.push(context.command(&format!("kubectl patch pvc -n {namespace} {claims} -p '{patch}'")));
        }
    }
    [Note::KeepsPods, Note::KeepsClaims].into_iter().chain(commands.into_iter().map(Note::GrowClaims)).collect()
}
