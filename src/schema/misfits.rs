//! The fields of a live custom resource that a schema does not take.

use std::collections::BTreeSet;

use serde_json::Value;

use super::check::Check;
use super::findings::Findings;
use crate::model::{FieldPath, Manifest, Segment};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Misfit {
    /// The schema lacks the field, so the server prunes it. Otherwise its value breaks a rule.
    pub is_dropped: bool,
    /// With `[]` for any item of a list.
    pub field: String,
}

pub fn misfits(instance: &Value, schema: &Value) -> BTreeSet<Misfit> {
    let manifest = Manifest::without_source(instance.clone());
    let mut findings = Findings::new(&manifest);
    Check::new(&mut findings, &Value::Null).object(schema, &["apiVersion", "kind", "metadata", "status"]);
    let misfit = |(path, is_dropped): (FieldPath, bool)| {
        let parts =
            path.0.iter().map(|segment| if let Segment::Key(key) = segment { format!(".{key}") } else { "[]".into() });
        Misfit { is_dropped, field: parts.collect::<String>().trim_start_matches('.').into() }
    };
    findings.fields.into_iter().map(misfit).collect()
}
