//! Makes up for the secret fields that a revision does not hold.

use serde_json::Value;

use crate::model::{FieldPath, Scalar, SecretFields, Segment, json};

/// Gives each field that was withheld the secret that it has now. Returns whether each has one.
pub fn fill_in_secrets(body: &mut Value, now: &Value) -> bool {
    let record = SecretFields::of(body);
    let secret_now = SecretFields::of(now);
    let (secret, public): (Vec<_>, Vec<_>) =
        Scalar::all_in(body).into_iter().map(|scalar| scalar.path).partition(|path| record.has(path));
    // An index is only a position: in a list that has changed, another secret may be there.
    let is_same = |list: FieldPath| {
        let length = |object| list.get(object).map(|list| json::items(list).len());
        let mut others = public.iter().filter(|path| path.0.starts_with(&list.0));
        length(body) == length(now) && others.all(|path| path.get(body) == path.get(now))
    };
    let is_same_field = |path: &FieldPath| {
        let mut indexes = (0..path.0.len()).filter(|at| matches!(path.0[*at], Segment::Index(_)));
        secret_now.has(path) && indexes.all(|at| is_same(FieldPath(path.0[..at].into())))
    };
    if !secret.iter().all(is_same_field) {
        return false;
    }
    for path in secret {
        let (Some(field), Some(value)) = (path.get_mut(body), path.get(now)) else { return false };
        field.clone_from(value);
    }
    true
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;

    /// The arguments in capitals, and the empty ones, are secret.
    fn with_args(args: &str) -> Value {
        let mut body = json!({"containers": [{"name": "c", "args": Vec::from_iter(args.split(' '))}]});
        let secret = Scalar::all_in(&body).into_iter().filter(|it| it.text == it.text.to_uppercase());
        SecretFields::write(&mut body, &Vec::from_iter(secret.map(|it| it.path)), &BTreeSet::new());
        body
    }

    #[test]
    fn a_secret_is_taken_by_its_position_only_from_the_same_list() {
        for (now, is_filled) in [
            ("--password A", true),
            ("--token B", false),
            ("--token B --password A", false),
            ("--password A --more", false),
            ("--password plain", false),
        ] {
            let mut body = with_args("--password ");
            assert_eq!(fill_in_secrets(&mut body, &with_args(now)), is_filled, "{now}");
            assert_eq!(body, with_args(if is_filled { now } else { "--password " }));
        }
    }
}
