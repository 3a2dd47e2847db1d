//! The words that problems are told in.

use serde_json::Value;

/// A hint that names the candidate nearest to a misspelt word, if one is near.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let lower = word.to_lowercase();
    let tolerance = (word.len() / 3).clamp(1, 3);
    let plausible = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(word.len()) <= tolerance);
    let (distance, nearest) =
        plausible.map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate)).min()?;
    (distance <= tolerance && nearest != word).then(|| format!("did you mean `{nearest}`?"))
}

pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
