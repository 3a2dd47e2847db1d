//! Label selectors, with the checks that the API server makes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserialize;
use serde_json::{Value, json};

use super::words::quoted;
use super::{Code, Naming, Problem};

/// A `matchLabels` and `matchExpressions` pair. The empty selector matches everything.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Selector {
    match_labels: Option<BTreeMap<String, String>>,
    match_expressions: Option<Vec<Requirement>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Requirement {
    key: String,
    operator: Operator,
    values: Option<BTreeSet<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    pub fn equals(key: &str, value: &str) -> Self {
        Self { match_labels: Some([(key.into(), value.into())].into()), match_expressions: None }
    }

    /// Reads a selector, or says why Kubernetes would refuse it.
    pub fn from_json(value: &Value) -> Result<Self, String> {
        let mut selector = Self::deserialize(value).map_err(|error| error.to_string())?;
        selector.match_labels.take_if(|labels| labels.is_empty());
        selector.match_expressions.take_if(|requirements| requirements.is_empty());
        for (key, value) in selector.labels() {
            check_label(key, [value])?;
        }
        for requirement in selector.requirements() {
            requirement.check()?;
        }
        Ok(selector)
    }

    /// Reads a selector as `kubectl -l` takes it.
    pub fn parse(text: &str) -> Result<Self, Problem> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_brackets = false;
        let separates = |c: char| {
            in_brackets = c == '(' || in_brackets && c != ')';
            c == ',' && !in_brackets
        };
        let expressions: Option<Vec<_>> = text.split(separates).map(|part| expression(part.trim())).collect();
        expressions.and_then(|all| Self::from_json(&json!({"matchExpressions": all})).ok()).ok_or_else(|| {
            Problem::new(Code::Usage, format!("{} is not a label selector", quoted(text))).hint(
                "join with commas any of `key=value`, `key!=value`, `key in (a,b)`, `key notin (a,b)`, `key`, `!key`",
            )
        })
    }

    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.labels().all(|(key, value)| labels.get(key) == Some(value))
            && self.requirements().all(|requirement| requirement.is_met_by(labels.get(&requirement.key)))
    }

    fn labels(&self) -> impl Iterator<Item = (&String, &String)> {
        self.match_labels.iter().flatten()
    }

    fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.match_expressions.iter().flatten()
    }
}

impl Requirement {
    fn values(&self) -> impl Iterator<Item = &String> {
        self.values.iter().flatten()
    }

    fn is_met_by(&self, value: Option<&String>) -> bool {
        match self.operator {
            Operator::In => self.values().any(|it| Some(it) == value),
            Operator::NotIn => self.values().all(|it| Some(it) != value),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }

    fn check(&self) -> Result<(), String> {
        let Self { key, operator, .. } = self;
        check_label(key, self.values())?;
        match (operator, self.values().next()) {
            (Operator::In | Operator::NotIn, None) => Err(format!("{operator:?} on {key:?} needs values")),
            (Operator::Exists | Operator::DoesNotExist, Some(_)) => {
                Err(format!("{operator:?} on {key:?} takes no values"))
            }
            _ => Ok(()),
        }
    }
}

/// One requirement, as an item of `matchExpressions`.
fn expression(text: &str) -> Option<Value> {
    if let Some(key) = text.strip_prefix('!') {
        return Some(json!({"key": key.trim_start(), "operator": "DoesNotExist"}));
    }
    let Some(end) = text.find([' ', '=', '!']) else { return Some(json!({"key": text, "operator": "Exists"})) };
    let (key, rest) = text.split_at(end);
    let signs = [("==", "In"), ("=", "In"), ("!=", "NotIn"), ("in", "In"), ("notin", "NotIn")];
    let (sign, operator) = signs.into_iter().find(|(sign, _)| rest.trim_start().starts_with(sign))?;
    let operand = rest.trim_start()[sign.len()..].trim();
    let values = if sign.ends_with('=') { operand } else { operand.strip_prefix('(')?.strip_suffix(')')? };
    Some(json!({"key": key, "operator": operator, "values": values.split(',').map(str::trim).collect::<Vec<_>>()}))
}

fn check_label<'a>(key: &str, values: impl IntoIterator<Item = &'a String>) -> Result<(), String> {
    if !Naming::LabelKey.allows(key) {
        return Err(format!("{key:?} is not a label key"));
    }
    match values.into_iter().find(|value| !Naming::LabelValue.allows(value)) {
        Some(value) => Err(format!("{value:?} is not a label value")),
        None => Ok(()),
    }
}

/// The form that a `labelSelector` parameter takes.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut parts = Vec::from_iter(self.labels().map(|(key, value)| format!("{key}={value}")));
        for requirement in self.requirements() {
            let (key, values) = (&requirement.key, Vec::from_iter(requirement.values().cloned()).join(","));
            parts.push(match requirement.operator {
                Operator::In => format!("{key} in ({values})"),
                Operator::NotIn => format!("{key} notin ({values})"),
                Operator::Exists => key.clone(),
                Operator::DoesNotExist => format!("!{key}"),
            });
        }
        f.write_str(&parts.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_match_as_in_kubectl() {
        let labels = [("app", "web"), ("a.io/tier", "front")].map(|(key, value)| (key.into(), value.into())).into();
        for (text, matches) in [
            ("", Some(true)),
            ("app=web, a.io/tier == front", Some(true)),
            ("app=db", Some(false)),
            ("app!=db,other!=x", Some(true)),
            ("app in (db, web),a.io/tier notin (back)", Some(true)),
            ("app notin (db,web)", Some(false)),
            ("app,!other", Some(true)),
            ("!app", Some(false)),
            ("app: web", None),
            ("app in web", None),
            ("!app=web", None),
            ("app,", None),
        ] {
            let selector = Selector::parse(text).ok();
            assert_eq!(selector.as_ref().map(|selector| selector.matches(&labels)), matches, "{text}");
            assert_eq!(selector.as_ref().and_then(|it| Selector::parse(&it.to_string()).ok()), selector, "{text}");
        }
    }

    #[test]
    fn selectors_match_or_are_refused() {
        let labels = BTreeMap::from([("app".to_owned(), "web".to_owned())]);
        let expression =
            |key, operator, values| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
        for (selector, verdict) in [
            (json!({}), Some(true)),
            (json!({"matchLabels": {"app": "db"}}), Some(false)),
            (expression("app", "In", json!(["db", "web"])), Some(true)),
            (expression("tier", "NotIn", json!(["db"])), Some(true)),
            (expression("app", "DoesNotExist", json!(null)), Some(false)),
            (expression("app", "In", json!([])), None),
            (expression("app", "Exists", json!(["web"])), None),
            (expression("app", "Near", json!(null)), None),
            (json!({"matchLabels": {"app": "a),b in (c"}}), None),
        ] {
            assert_eq!(
                Selector::from_json(&selector).ok().map(|parsed| parsed.matches(&labels)),
                verdict,
                "{selector}"
            );
        }
    }
}
