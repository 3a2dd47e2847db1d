//! Which objects a patch is for.

use crate::model::words::did_you_mean;
use crate::model::{Code, Manifest, Problem, Selector, json};
use crate::template::field::Field;
use crate::template::known_fields;

pub struct Target<'a> {
    group: Option<&'a str>,
    kind: Option<&'a str>,
    namespace: Option<&'a str>,
    name: Option<&'a str>,
    labels: Selector,
}

impl<'a> Target<'a> {
    pub fn read(field: Field<'a>) -> Option<Self> {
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

    pub fn matches(&self, manifest: &Manifest, default_namespace: &str) -> bool {
        let namespace = manifest.namespace.as_deref().unwrap_or(default_namespace);
        let (gvk, labels) = (&manifest.gvk, json::entries(&manifest.body["metadata"]["labels"]));
        [(self.group, &*gvk.group), (self.kind, &gvk.kind), (self.namespace, namespace), (self.name, &manifest.name)]
            .iter()
            .all(|(wanted, found)| wanted.is_none_or(|wanted| wanted == *found))
            && self.labels.matches(&labels.map(|(key, value)| (key.clone(), json::text(value).into())).collect())
    }

    pub fn hint(&self, objects: &[&Manifest]) -> String {
        let manifests = || objects.iter();
        let of_kind = manifests().filter(|manifest| self.kind.is_none_or(|kind| kind == manifest.gvk.kind));
        let name = self.name.and_then(|name| did_you_mean(name, of_kind.map(|manifest| manifest.name.as_str())));
        let kind = || did_you_mean(self.kind?, manifests().map(|manifest| manifest.gvk.kind.as_str()));
        name.or_else(kind).unwrap_or_else(|| "`kubeplan render` without this patch shows the objects".into())
    }
}
