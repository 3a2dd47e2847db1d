//! Label selectors: kube's, with the checks that the API server makes and kube does not.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use kube::core::{Expression, SelectorExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::words::quoted;
use super::{Code, Naming, Problem};

/// The empty selector matches everything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selector(kube::core::Selector);

impl Selector {
    pub fn equals(key: &str, value: &str) -> Self {
        Self(Expression::Equal(key.into(), value.into()).into())
    }

    /// Reads a `matchLabels` and `matchExpressions` pair, or says why Kubernetes would refuse it.
    pub fn from_json(value: &Value) -> Result<Self, String> {
        let selector = LabelSelector::deserialize(value).map_err(|error| error.to_string())?;
        for (key, value) in selector.match_labels.iter().flatten() {
            check_label(key, [value])?;
        }
        for LabelSelectorRequirement { key, operator, values } in selector.match_expressions.iter().flatten() {
            let values = values.as_deref().unwrap_or_default();
            check_label(key, values)?;
            match (operator.as_str(), values) {
                ("In" | "NotIn", [_, ..]) | ("Exists" | "DoesNotExist", []) => {}
                ("In" | "NotIn", _) => return Err(format!("{operator} on {key:?} needs values")),
                ("Exists" | "DoesNotExist", _) => return Err(format!("{operator} on {key:?} takes no values")),
                _ => return Err(format!("the operator {operator:?} is not In, NotIn, Exists or DoesNotExist")),
            }
        }
        kube::core::Selector::try_from(selector).map(Self).map_err(|error| error.0)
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
        self.0.matches(labels)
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
        self.0.fmt(f)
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
