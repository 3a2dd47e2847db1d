//! Label selectors, as `kubectl -l` takes them.

use serde_json::Value;

use crate::model::Problem;
use crate::schema::quoted;

#[derive(Debug, Default)]
pub struct Selector(Vec<Requirement>);

#[derive(Debug)]
struct Requirement {
    key: String,
    /// `None` asks only whether the label is there.
    values: Option<Vec<String>>,
    negated: bool,
}

impl Selector {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let mut in_brackets = false;
        let separates = |c: char| {
            in_brackets = c == '(' || in_brackets && c != ')';
            c == ',' && !in_brackets
        };
        let parts = text.split(separates).filter(|_| !text.trim().is_empty());
        parts.map(|part| Requirement::parse(part.trim())).collect::<Option<_>>().map(Self).ok_or_else(|| {
            Problem::new(format!("{} is not a label selector", quoted(text))).hint(
                "join with commas any of `key=value`, `key!=value`, `key in (a,b)`, `key notin (a,b)`, `key`, `!key`",
            )
        })
    }

    pub fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(|Requirement { key, values, negated }| {
            let listed = |label: &str| values.as_ref().is_none_or(|values| values.iter().any(|value| value == label));
            labels[key].as_str().is_some_and(listed) != *negated
        })
    }
}

impl Requirement {
    fn parse(text: &str) -> Option<Self> {
        let is_part_of_word = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
        let (absent, text) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest.trim_start()));
        let (key, rest) = text.split_at(text.find(|c| !is_part_of_word(c)).unwrap_or(text.len()));
        let rest = rest.trim_start();
        let operator = ["==", "=", "!=", "in", "notin"].into_iter().find(|operator| rest.starts_with(operator));
        let operand = rest[operator.map_or(0, str::len)..].trim();
        let values = match operator {
            None if operand.is_empty() => None,
            Some("in" | "notin") if !absent => Some(operand.strip_prefix('(')?.strip_suffix(')')?.split(',').collect()),
            Some(_) if !absent => Some(vec![operand]),
            _ => return None,
        };
        let values: Option<Vec<String>> = values.map(|values| values.iter().map(|value| value.trim().into()).collect());
        let valid = !key.is_empty() && values.iter().flatten().all(|value| value.chars().all(is_part_of_word));
        valid.then(|| Self { key: key.into(), values, negated: absent || matches!(operator, Some("!=" | "notin")) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn selectors_match_as_in_kubectl() {
        let labels = json!({"app": "web", "a.io/tier": "front"});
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
            assert_eq!(Selector::parse(text).ok().map(|selector| selector.matches(&labels)), matches, "{text}");
        }
    }
}
