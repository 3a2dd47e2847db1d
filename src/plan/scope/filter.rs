//! One value of `--only`.

use std::collections::BTreeMap;
use std::str::FromStr;

use regex::Regex;

use crate::model::words::quoted;
use crate::model::{Code, Gvk, ObjectId, Problem, Resource, Selector, Target};

#[derive(Clone, Debug)]
pub struct Filter {
    written: String,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    Name { kind: Regex, namespace: Regex, name: Regex },
    Labels(Selector),
    Include(String),
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Filter {
    pub fn matches_nothing(&self, subject: &str) -> Problem {
        Problem::new(Code::NotFound, format!("--only {} matches no object of the {subject}", quoted(&self.written)))
            .hint("a dry run without --only shows what is pending; a kind is written in full, such as Deployment")
    }

    /// One value of `--regenerate`.
    pub fn of_name(text: &str) -> Result<Self, String> {
        let filter = text.parse().ok().filter(|filter: &Self| matches!(filter.test, Test::Name { .. }));
        filter.ok_or("write KIND/NAME or KIND/NAMESPACE/NAME, such as Secret/db".into())
    }

    pub fn regenerates_nothing(&self) -> Problem {
        let message = format!(
            "--regenerate {} matches no object in which a chart can make up a new value",
            quoted(&self.written)
        );
        Problem::new(Code::NotFound, message)
            .hint("a dry run without it names those that are kept; one that is create-only, or only made by an install, stays")
    }

    pub fn labels(&self) -> Option<&Selector> {
        if let Test::Labels(selector) = &self.test { Some(selector) } else { None }
    }

    pub fn names(&self, id: &ObjectId) -> bool {
        let resource = Resource::unserved(&Gvk {
            group: id.kind.group.clone(),
            version: String::new(),
            kind: id.kind.kind.clone(),
        });
        self.matches(&Target { resource, id: id.clone() }, &BTreeMap::new(), None)
    }

    pub(super) fn matches(&self, target: &Target, labels: &BTreeMap<String, String>, include: Option<&str>) -> bool {
        let Target { resource, id } = target;
        match &self.test {
            Test::Name { kind, namespace, name } => {
                let spellings = [&id.kind.kind, &id.kind.to_string(), &resource.plural, &resource.crd_name()];
                name.is_match(&id.name)
                    && namespace.is_match(id.namespace.as_deref().unwrap_or_default())
                    && spellings.iter().any(|spelling| kind.is_match(&spelling.to_lowercase()))
            }
            Test::Labels(selector) => selector.matches(labels),
            // An include in a module is called `MODULE/NAME`.
            Test::Include(name) => include.is_some_and(|it| format!("/{it}/").contains(&format!("/{name}/"))),
        }
    }
}

impl FromStr for Filter {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        const FORMS: &str = "write KIND/NAME, KIND/NAMESPACE/NAME, label:SELECTOR or include:NAME; for a Stack, set:GLOB or cluster:GLOB";
        let text = written.trim();
        let name = |kind: &str, namespace, name| -> Result<_, String> {
            let kind = pattern(&kind.to_lowercase())?;
            Ok(Test::Name { kind, namespace: pattern(namespace)?, name: pattern(name)? })
        };
        let test = match (text.split_once(':'), &Vec::from_iter(text.split('/'))[..]) {
            // An empty selector would match everything, and is likely a variable that was not set.
            (Some(("label" | "include", "")), _) => return Err(FORMS.into()),
            (Some(("label", selector)), _) => Test::Labels(
                Selector::parse(selector).map_err(|it| format!("{}; {}", it.message, it.hint.unwrap_or_default()))?,
            ),
            (Some(("include", name)), _) => Test::Include(name.trim().into()),
            (_, parts) if parts.contains(&"") => return Err(FORMS.into()),
            (_, [kind, object]) => name(kind, "*", object)?,
            (_, [kind, namespace, object]) => name(kind, namespace, object)?,
            _ => return Err(FORMS.into()),
        };
        Ok(Self { written: text.into(), test })
    }
}

/// Only `*` has a meaning.
fn pattern(text: &str) -> Result<Regex, String> {
    let parts: Vec<_> = text.split('*').map(regex::escape).collect();
    Regex::new(&format!("^{}$", parts.join(".*"))).map_err(|_| "it is too long".into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Resource;

    #[test]
    fn each_form_matches_or_is_refused() {
        let target = Target::new(&Resource::leases(), Some("shop"), "system:web.v1");
        let labels = [("a.io/tier".into(), "front".into())].into();
        for (text, expected) in [
            ("Lease/system:web.v1", Some(true)),
            (" lease/*web* ", Some(true)),
            ("leases/*", Some(true)),
            ("Lease.coordination.k8s.io/*", Some(true)),
            ("*/sh*/*", Some(true)),
            ("Lease/other/*", Some(false)),
            ("Lease/system:web", Some(false)),
            ("Lease/system:web.v.", Some(false)),
            ("Lease/[s]*", Some(false)),
            ("Lease.apps/*", Some(false)),
            ("label:a.io/tier in (front, back)", Some(true)),
            ("label:!a.io/tier", Some(false)),
            ("include:web", Some(true)),
            ("include:we*", Some(false)),
            ("label: ", None),
            ("label:tier: front", None),
            ("include:", None),
            ("Lease", None),
            ("Lease/", None),
            ("a/b/c/d", None),
            ("", None),
        ] {
            let filter = text.parse::<Filter>().ok();
            assert_eq!(filter.map(|filter| filter.matches(&target, &labels, Some("web"))), expected, "{text}");
        }
    }
}
