//! An object in a Namespace that the plan creates can be tried only in another. A ValidatingAdmissionPolicy's verdict
//! there holds, if the policy would apply in the new one and cannot tell the two apart.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::subject::Subject;
use crate::kinds::namespace;
use crate::model::kind::{ADMISSION_POLICY, ADMISSION_POLICY_BINDING, NAMESPACE};
use crate::model::{ApiError, Gvk, KindRef, Live, ObjectId, Query, Rejection, Selector, Target, json};
use crate::plan::{Halt, Question};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// A binding with its policy.
struct Rule<'a> {
    binding: &'a Live,
    selectors: Vec<Selector>,
}

/// A dry-run create of the object in `namespace`.
pub fn question(subject: &Subject, namespace: &str) -> Question {
    let target = Target::new(&subject.target().resource, Some(namespace), &subject.id().name);
    let mut body = (*subject.body).clone();
    json::set(&mut body, &["metadata", "namespace"], namespace.into());
    Question::Create(target, Arc::new(body))
}

/// What a policy will say of the object once its Namespace is there.
pub fn denial<'a>(subject: &Subject<'a>) -> Result<Option<&'a ApiError>, Halt> {
    let name = subject.id().namespace.as_deref().unwrap_or_default();
    let id = ObjectId::of_namespace(name);
    let body = subject.inputs.desired().ordinary_named(&id).map(|it| it.body.clone());
    let body = body.or_else(|| subject.inputs.stack.earlier.body(&id).cloned()).unwrap_or_default();
    let mut labels = json::labels(&body);
    labels.insert(NAME_LABEL.into(), name.into());
    let mut rules = rules(subject)?;
    rules.retain(|rule| rule.applies_to(&labels));
    if rules.is_empty() {
        return Ok(None);
    }
    let existing = list(subject, NAMESPACE)?;
    let mut stand_ins = BTreeSet::from([namespace::DEFAULT]);
    for rule in &rules {
        let mut fitting =
            Vec::from_iter(existing.iter().filter(|it| !it.is_terminating() && rule.applies_to(&it.meta.labels)));
        fitting.sort_by_key(|it| !stand_ins.contains(&*it.id.name));
        stand_ins.extend(fitting.first().map(|it| &*it.id.name));
    }
    for namespace in stand_ins {
        if let Err(error) = subject.answers.one(question(subject, namespace))?
            && let Rejection::DeniedByPolicy { binding: Some(binding), .. } = error.rejection()
            && rules.iter().any(|rule| rule.binding.id.name == binding)
        {
            return Ok(Some(error));
        }
    }
    Ok(None)
}

/// Those whose verdict depends on the namespace only by their selectors. One that cannot be read says nothing.
fn rules<'a>(subject: &Subject<'a>) -> Result<Vec<Rule<'a>>, Halt> {
    let bindings = list(subject, ADMISSION_POLICY_BINDING)?;
    let policies = if bindings.is_empty() { &[] } else { list(subject, ADMISSION_POLICY)? };
    let mut rules = Vec::new();
    for binding in bindings {
        let own = binding.body()["spec"].take();
        let Some(policy) = policies.iter().find(|policy| own["policyName"] == policy.id.name) else { continue };
        let spec = policy.body()["spec"].take();
        let reads_namespace = ["validations", "matchConditions", "variables"]
            .iter()
            .any(|list| json::items(&spec[list]).iter().any(|it| json::text(&it["expression"]).contains("namespace")));
        let kind = &spec["paramKind"];
        let parameters = Gvk::new(json::text(&kind["apiVersion"]), json::text(&kind["kind"]));
        let has_own_parameters = own["paramRef"]["namespace"].as_str().is_none_or(str::is_empty)
            && subject.inputs.observed.discovery.find(&parameters).is_some_and(|resource| resource.namespaced);
        let selectors = [&own["matchResources"], &spec["matchConstraints"]].map(|it| &it["namespaceSelector"]);
        let selectors = selectors.into_iter().filter(|it: &&Value| !it.is_null()).map(Selector::from_json).collect();
        if !reads_namespace
            && !has_own_parameters
            && let Ok(selectors) = selectors
        {
            rules.push(Rule { binding, selectors });
        }
    }
    Ok(rules)
}

impl Rule<'_> {
    fn applies_to(&self, labels: &BTreeMap<String, String>) -> bool {
        self.selectors.iter().all(|selector| selector.matches(labels))
    }
}

fn list<'a>(subject: &Subject<'a>, kind: KindRef) -> Result<&'a [Live], Halt> {
    let Some(resource) = subject.inputs.observed.discovery.preferred(&kind.into()) else { return Ok(&[]) };
    Ok(subject.answers.many(Question::List(Query::new(resource, None)))?.unwrap_or_default())
}
