//! A template with no object must not prune the whole set.
//!
//! Rendering refuses an empty input too, and can say which file it was. This guard holds wherever the objects come from.

use crate::model::{Code, Manifest, Problem};

pub fn check(manifests: &[Manifest]) -> Result<(), Problem> {
    if !manifests.is_empty() {
        return Ok(());
    }
    let hint = "check what should have made the objects; to remove a whole set, use `kubeplan delete`";
    Err(Problem::new(Code::EmptyTemplate, "the template is empty").hint(hint))
}
