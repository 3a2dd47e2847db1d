//! What the rules of a role allow.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::model::json;

/// With any of these, a subject can come by permissions that it was not given.
const ESCALATING: [&str; 3] = ["bind", "escalate", "impersonate"];

/// One verb on one resource. Each field may be `*`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    group: String,
    resource: String,
    verb: String,
    /// `None` is every object.
    name: Option<String>,
}

impl Permission {
    pub fn all_in(role: &Value) -> BTreeSet<Self> {
        let mut all = BTreeSet::new();
        for rule in json::items(&role["rules"]) {
            let texts = |field: &str| json::items(&rule[field]).iter().map(|it| json::text(it).to_owned());
            let names: Vec<_> = texts("resourceNames").map(Some).collect();
            for name in if names.is_empty() { vec![None] } else { names } {
                for (group, resource) in
                    texts("apiGroups").flat_map(|group| texts("resources").map(move |it| (group.clone(), it)))
                {
                    let (group, resource, name) = (&group, &resource, &name);
                    all.extend(texts("verbs").map(|verb| Self {
                        group: group.clone(),
                        resource: resource.clone(),
                        verb,
                        name: name.clone(),
                    }));
                }
            }
        }
        all
    }

    pub fn covers(&self, other: &Self) -> bool {
        let fields = [(&self.group, &other.group), (&self.resource, &other.resource), (&self.verb, &other.verb)];
        fields.iter().all(|(own, theirs)| *own == "*" || own == theirs)
            && (self.name.is_none() || self.name == other.name)
    }

    /// What about it a reviewer should know, if anything.
    pub fn powers(&self) -> Vec<String> {
        let mut powers = Vec::new();
        if matches!(&*self.group, "" | "*") && matches!(&*self.resource, "secrets" | "*") {
            powers.push(if self.name.is_some() { "access to some Secrets" } else { "access to Secrets" }.into());
        }
        if [&self.group, &self.resource, &self.verb].iter().any(|field| *field == "*") {
            powers.push("wildcard permissions".into());
        }
        if ESCALATING.contains(&&*self.verb) {
            powers.push(format!("the verb {}", self.verb));
        }
        powers
    }
}
