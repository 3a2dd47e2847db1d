//! The paths in `kubeplan.dev/ignore-fields`.

use serde_json::Value;

use crate::model::{FieldPath, GroupKind, PART_OF, Segment, path_list};
use crate::plan::annotations::{self, IGNORE_FIELDS, Mistake};
use crate::schema::Schema;

pub fn read(kind: &GroupKind, text: &str) -> Result<Vec<FieldPath>, Mistake> {
    let mut paths = path_list::parse(text).map_err(|rest| {
        let hint =
            r#"write paths as diffs print them, as in spec.ports[name=http].nodePort or metadata.labels["a.b/c"]"#;
        mistake(
            format!("cannot read {:?} as a path", rest.split(", ").next().unwrap_or(rest).trim()),
            Some(hint.into()),
        )
    })?;
    for path in &mut paths {
        if is_identity(path) {
            return Err(mistake(format!("{path} cannot be ignored, since kubeplan or the server goes by it"), None));
        }
        if kind.is_secret() && path.0[0] == Segment::Key("stringData".into()) {
            path.0[0] = Segment::Key("data".into());
        }
    }
    Ok(paths)
}

/// A path that `body` has is left for the server to judge, whose schema may be newer.
pub fn check(paths: &[FieldPath], body: &Value, schema: Schema) -> Result<(), Mistake> {
    if let Some(path) = paths.iter().find(|path| schema.is_list_key(path)) {
        return Err(mistake(format!("{path} cannot be ignored, since it is the key of its item"), None));
    }
    for path in paths.iter().filter(|path| path.get(body).is_none()) {
        schema.check_path(path).map_err(|stray| mistake(stray.message, stray.hint))?;
    }
    Ok(())
}

fn is_identity(path: &FieldPath) -> bool {
    match &path.0[..] {
        [.., Segment::Item { field, .. }, Segment::Key(key)] => field == key,
        [.., Segment::Key(key)] if key == PART_OF || annotations::is_ours(key) => true,
        _ => ["apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"].contains(&&*path.to_string()),
    }
}

fn mistake(message: String, hint: Option<String>) -> Mistake {
    Mistake { key: IGNORE_FIELDS.into(), message: format!("{IGNORE_FIELDS}: {message}"), hint }
}
