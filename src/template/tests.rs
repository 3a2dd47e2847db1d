//! What a `Rendered` tells the plan, and no command prints.

use std::collections::BTreeMap;
use std::fs;

use super::{Options, Source};
use crate::model::SetId;

#[test]
fn objects_carry_the_name_of_their_include() {
    let folder = tempfile::tempdir().unwrap();
    let header = "apiVersion: kubeplan.dev/v1\nkind: Template\nspec:\n  include:
    - {path: one.yaml, forEach: [a, b], name: db, needs: [debug]}
    - {path: one.yaml, forEach: [c], needs: [db]}
    - {path: one.yaml, forEach: [d]}
    - {path: one.yaml, name: debug, when: false}";
    fs::write(folder.path().join("kubeplan.yaml"), header).unwrap();
    fs::write(folder.path().join("one.yaml"), "{apiVersion: v1, kind: Secret, metadata: {name: '${{ item }}'}}")
        .unwrap();
    let source = Source::open(Options { files: vec![folder.path().into()], ..Options::default() }).unwrap();
    let rendered = source.render(&SetId { name: "app".into(), namespace: "default".into() }, None).unwrap();
    let includes: Vec<_> = rendered.manifests.iter().map(|manifest| manifest.include.as_deref()).collect();
    assert_eq!(includes, [Some("db"), Some("db"), Some("include[1]"), None]);
    assert_eq!(rendered.needs, BTreeMap::from([("include[1]".into(), ["db".into()].into())]));
}
