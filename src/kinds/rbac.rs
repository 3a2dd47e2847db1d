//! ServiceAccounts, roles and their bindings, and what the rules of a role allow.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use crate::model::kind::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, RBAC, ROLE, ROLE_BINDING, SERVICE_ACCOUNT};
use crate::model::{GroupKind, ObjectId, json};

/// Whom a binding gives its role to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Account(ObjectId),
    /// A `User` or a `Group`, and its name.
    Other(String, String),
}

impl Subject {
    pub fn into_account(self) -> Option<ObjectId> {
        if let Self::Account(id) = self { Some(id) } else { None }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Account(id) => id.fmt(f),
            Self::Other(kind, name) => write!(f, "{kind} {name}"),
        }
    }
}

pub fn subjects(id: &ObjectId, binding: &Value) -> Vec<Subject> {
    let subject = |it: &Value| match (json::text(&it["kind"]), json::text(&it["name"])) {
        (kind, name) if kind == SERVICE_ACCOUNT.name => {
            let namespace = it["namespace"].as_str().filter(|name| !name.is_empty()).or(id.namespace.as_deref());
            Subject::Account(ObjectId::new(SERVICE_ACCOUNT, namespace, name))
        }
        (kind, name) => Subject::Other(kind.into(), name.into()),
    };
    json::items(&binding["subjects"]).iter().map(subject).collect()
}

pub fn role_of(id: &ObjectId, binding: &Value) -> ObjectId {
    let name = json::text(&binding["roleRef"]["name"]);
    if binding["roleRef"]["kind"] == ROLE.name {
        return ObjectId::new(ROLE, id.namespace.as_deref(), name);
    }
    ObjectId::new(CLUSTER_ROLE, None, name)
}

pub fn grants_access(kind: &GroupKind) -> bool {
    kind.group == RBAC || *kind == SERVICE_ACCOUNT
}

pub fn is_binding(kind: &GroupKind) -> bool {
    matches!(kind.to_ref(), ROLE_BINDING | CLUSTER_ROLE_BINDING)
}

pub fn binds_role(binding: &Value, role: &ObjectId) -> bool {
    binding["roleRef"]["kind"] == *role.kind.kind && binding["roleRef"]["name"] == *role.name
}

/// Whether a binding names the user of a SelfSubjectReview, or a group that not everyone is in.
pub fn binds_user(id: &ObjectId, binding: &Value, user: &Value) -> bool {
    let is_in = |group: &str| group != "system:authenticated" && json::items(&user["groups"]).contains(&group.into());
    subjects(id, binding).iter().any(|subject| match subject {
        Subject::Account(account) => is_user(account, user),
        Subject::Other(kind, name) if kind == "Group" => is_in(name),
        Subject::Other(_, name) => user["username"] == **name,
    })
}

/// Whether `id` is the ServiceAccount that the user acts as.
pub fn is_user(id: &ObjectId, user: &Value) -> bool {
    let namespace = id.namespace.as_deref().unwrap_or_default();
    id.kind == SERVICE_ACCOUNT && user["username"] == format!("system:serviceaccount:{namespace}:{}", id.name)
}

/// The API server lets this group do anything, whatever the bindings say.
pub fn needs_no_binding(user: &Value) -> bool {
    json::items(&user["groups"]).iter().any(|group| group == "system:masters")
}

/// A ClusterRole whose `rules` a controller writes.
pub fn is_aggregated(kind: &GroupKind, body: &Value) -> bool {
    *kind == CLUSTER_ROLE && body["aggregationRule"].is_object()
}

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
                for group in texts("apiGroups") {
                    for resource in texts("resources") {
                        for verb in texts("verbs") {
                            let name = name.clone();
                            all.insert(Self { group: group.clone(), resource: resource.clone(), verb, name });
                        }
                    }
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_binding_names_a_user_by_account_name_or_group() {
        let binding = ObjectId::new(ROLE_BINDING, Some("ci"), "b");
        let user = json!({"username": "system:serviceaccount:ci:deploy", "groups": ["ops", "system:authenticated"]});
        for (subject, expected) in [
            (json!({"kind": "ServiceAccount", "name": "deploy"}), true),
            (json!({"kind": "ServiceAccount", "name": "deploy", "namespace": ""}), true),
            (json!({"kind": "ServiceAccount", "name": "deploy", "namespace": "other"}), false),
            (json!({"kind": "User", "name": "system:serviceaccount:ci:deploy"}), true),
            (json!({"kind": "Group", "name": "ops"}), true),
            (json!({"kind": "Group", "name": "system:authenticated"}), false),
        ] {
            assert_eq!(binds_user(&binding, &json!({"subjects": [subject]}), &user), expected, "{subject}");
        }
    }
}
