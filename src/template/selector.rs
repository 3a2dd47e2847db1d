//! Reads label selectors as `kubectl -l` takes them.

use serde_json::{Value, json};

use crate::model::words::quoted;
use crate::model::{Code, Problem, Selector};

pub fn parse(text: &str) -> Result<Selector, Problem> {
    if text.trim().is_empty() {
        return Ok(Selector::default());
    }
    let mut in_brackets = false;
    let separates = |c: char| {
        in_brackets = c == '(' || in_brackets && c != ')';
        c == ',' && !in_brackets
    };

    let expressions: Option<Vec<_>> = text.split(separates).map(|part| expression(part.trim())).collect();
    expressions.and_then(|all| Selector::from_json(&json!({"matchExpressions": all})).ok()).ok_or_else(|| {
        Problem::new(Code::InvalidPatch, format!("{} is not a label selector", quoted(text)))
            .hint("join with commas any of `key=value`, `key!=value`, `key in (a,b)`, `key notin (a,b)`, `key`, `!key`")
    })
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
            assert_eq!(parse(text).ok().map(|selector| selector.matches(&labels)), matches, "{text}");
        }
    }
}
