//! Reads each object's annotations, and finds the objects that they name.

use std::collections::HashMap;

use serde_json::Value;
use typed_index_collections::TiSlice;

use super::annotations::{self, Annotations, DEPENDS_ON, IGNORE_FIELDS, Mistake, RESTART_ON};
use super::desired::{DesiredIndex, Links, PerDesired};
use super::graph;
use crate::kinds::workload;
use crate::model::{Code, FieldPath, GroupKind, Manifest, ObjectId, Problem, Problems, json};
use crate::schema::Schema;

/// How much is known of the template's objects, and so whether a name that matches none is a mistake.
#[derive(Clone, Copy, PartialEq)]
pub enum Known {
    Everything,
    /// With no cluster, namespaces are guesses, so a name that only one object has is enough.
    AllButScopes,
    /// A name may also be that of an object which failed to load.
    SomeObjects,
}

/// The mistakes in annotations that show without a cluster.
pub fn check_offline(manifests: &[Manifest], namespace: &str, known: Known) -> Vec<Problem> {
    let id = |manifest: &Manifest| {
        ObjectId::new(manifest.gvk.group_kind(), manifest.namespace.as_deref().or(Some(namespace)), &manifest.name)
    };
    read_annotations(manifests, &manifests.iter().map(id).collect(), known).err().unwrap_or_default().0
}

pub fn read_annotations(
    manifests: &[Manifest],
    ids: &PerDesired<ObjectId>,
    known: Known,
) -> Result<PerDesired<(Annotations, Links)>, Problems> {
    let manifests = TiSlice::<DesiredIndex, _>::from_ref(manifests);
    let problem = |index: DesiredIndex, code, key: &str, message: String| {
        manifests[index].problem(code, &FieldPath::of(&["metadata", "annotations", key]), message).object(&ids[index])
    };
    let names = Names::new(ids.iter_enumerated());
    let crds = manifests.iter().filter(|manifest| manifest.gvk.group_kind().is_crd());
    let crds: HashMap<_, _> = crds.map(|crd| (GroupKind::defined_by(&crd.body), &crd.body)).collect();
    let mut read = PerDesired::new();
    let mut problems = Vec::new();
    for (index, id) in ids.iter_enumerated() {
        let body = &manifests[index].body;
        let (mut annotations, mut mistakes) = Annotations::read(&id.kind, body);
        if let Some(text) = json::annotation(body, IGNORE_FIELDS) {
            let schema = Schema::of(&manifests[index].gvk, crds.get(&id.kind).unwrap_or(&&Value::Null));
            match annotations::read_ignore_fields(&id.kind, text) {
                Ok(paths) => annotations.ignore_fields = paths,
                Err(mistake) => mistakes.push(mistake),
            }
            mistakes.extend(annotations::check_ignore_fields(&annotations.ignore_fields, body, schema).err());
        }
        for Mistake { key, message, hint } in mistakes {
            problems.push(Problem { hint, ..problem(index, Code::InvalidAnnotation, &key, message) });
        }
        if !annotations.restart_on.is_empty() && workload::template_path(body).is_none() {
            let message = format!("{id} has no Pod template to restart");
            problems.push(problem(index, Code::InvalidAnnotation, RESTART_ON, message));
        }
        let mut link = |key, named: &[ObjectId]| {
            let mut found = Vec::new();
            for other in named {
                let guess = if known == Known::Everything { None } else { names.only_match(other) };
                if let Some(linked) = names.find(other, id).or(guess) {
                    found.push(linked);
                } else if known != Known::SomeObjects {
                    let message = format!("{key} names {other}, which is not in the template");
                    let problem = problem(index, Code::UnmetDependency, key, message);
                    problems.push(problem.hint("add it to the template, or correct the name"));
                }
            }
            found
        };
        let depends_on = link(DEPENDS_ON, &annotations.depends_on);
        let restart_on = link(RESTART_ON, &annotations.restart_on);
        read.push((annotations, Links { depends_on, restart_on }));
    }
    let follows = read.iter().map(|(_, links)| [&links.depends_on[..], &links.restart_on].concat()).collect();
    if let Some(cycle) = graph::cycle::<DesiredIndex>(&follows) {
        let names: Vec<_> = cycle.iter().chain(cycle.first()).map(|index| ids[*index].to_string()).collect();
        let message = format!("dependency cycle: {}", names.join(" -> "));
        let hint = "remove one of these dependencies";
        problems.push(problem(cycle[0], Code::DependencyCycle, DEPENDS_ON, message).hint(hint));
    }
    Problems(problems).or(read)
}

/// Some objects, by kind and name.
pub struct Names<'a, I>(HashMap<(&'a GroupKind, &'a str), Vec<(I, &'a ObjectId)>>);

impl<'a, I: Copy> Names<'a, I> {
    pub fn new(ids: impl Iterator<Item = (I, &'a ObjectId)>) -> Self {
        let mut names: HashMap<_, Vec<_>> = HashMap::new();
        for (index, id) in ids {
            names.entry((&id.kind, id.name.as_str())).or_default().push((index, id));
        }
        Self(names)
    }

    /// A name without a namespace means a cluster-scoped object, or one beside `from`.
    pub fn find(&self, named: &ObjectId, from: &ObjectId) -> Option<I> {
        let fits = |id: &ObjectId| {
            id.namespace == named.namespace || named.namespace.is_none() && id.namespace == from.namespace
        };
        self.0.get(&(&named.kind, named.name.as_str()))?.iter().find(|(_, id)| fits(id)).map(|(index, _)| *index)
    }

    /// The object of this kind and name in any namespace, if there is just one.
    fn only_match(&self, named: &ObjectId) -> Option<I> {
        match self.0.get(&(&named.kind, named.name.as_str()))?[..] {
            [(index, _)] => Some(index),
            _ => None,
        }
    }
}
