//! Label selectors.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use super::Naming;

/// A `matchLabels` and `matchExpressions` pair. The empty selector matches everything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Requirement {
    key: String,
    operator: Operator,
    values: Option<Vec<String>>,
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
        Self(vec![Requirement { key: key.into(), operator: Operator::In, values: Some(vec![value.into()]) }])
    }

    /// Reads a selector, or says why Kubernetes would refuse it.
    pub fn from_json(value: &Value) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Fields {
            match_labels: Option<BTreeMap<String, String>>,
            match_expressions: Option<Vec<Requirement>>,
        }
        let fields = Fields::deserialize(value).map_err(|error| error.to_string())?;
        let labels = fields.match_labels.into_iter().flatten().flat_map(|(key, value)| Self::equals(&key, &value).0);
        let requirements: Vec<_> = labels.chain(fields.match_expressions.into_iter().flatten()).collect();
        requirements.iter().try_for_each(Requirement::check)?;
        Ok(Self(requirements))
    }

    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|requirement| {
            let value = labels.get(&requirement.key);
            let listed = value.is_some_and(|value| requirement.values().contains(value));
            match requirement.operator {
                Operator::In => listed,
                Operator::NotIn => !listed,
                Operator::Exists => value.is_some(),
                Operator::DoesNotExist => value.is_none(),
            }
        })
    }
}

impl Requirement {
    fn values(&self) -> &[String] {
        self.values.as_deref().unwrap_or_default()
    }

    fn check(&self) -> Result<(), String> {
        let Self { key, operator, .. } = self;
        if !Naming::LabelKey.allows(key) {
            return Err(format!("{key:?} is not a label key"));
        }
        if let Some(value) = self.values().iter().find(|value| !Naming::LabelValue.allows(value)) {
            return Err(format!("{value:?} is not a label value"));
        }
        match (matches!(operator, Operator::In | Operator::NotIn), self.values().is_empty()) {
            (true, true) => Err(format!("{operator:?} on {key:?} needs values")),
            (false, false) => Err(format!("{operator:?} on {key:?} takes no values")),
            _ => Ok(()),
        }
    }
}

/// The form that a `labelSelector` parameter takes.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let terms = self.0.iter().map(|requirement| {
            let (key, values) = (&requirement.key, requirement.values().join(","));
            match requirement.operator {
                Operator::In => format!("{key} in ({values})"),
                Operator::NotIn => format!("{key} notin ({values})"),
                Operator::Exists => key.clone(),
                Operator::DoesNotExist => format!("!{key}"),
            }
        });
        f.write_str(&terms.collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
