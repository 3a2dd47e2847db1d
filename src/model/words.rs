//! Helpers for the wording of messages.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::Value;

/// A hint that names the candidate nearest to a misspelt word, if one is near.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    // Thousands of mistakes among thousands of names would take minutes, and nobody reads that many hints.
    static COMPARED: AtomicUsize = AtomicUsize::new(0);
    let candidates =
        candidates.into_iter().take_while(|it| COMPARED.fetch_add(it.len() * word.len(), Relaxed) < 100_000_000);
    nearest(word, candidates).map(|nearest| format!("did you mean `{nearest}`?"))
}

/// The candidate that `word` is most likely a typo of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // No name in Kubernetes is longer, and comparing takes the square of the length.
    if word.len() > 253 {
        return None;
    }
    let lower = word.to_lowercase();
    let tolerance = (word.len() / 3).clamp(1, 3);
    let distance = |candidate: &str| {
        let edits = (candidate.len().abs_diff(word.len()) <= tolerance)
            .then(|| strsim::osa_distance(&lower, &candidate.to_lowercase()));
        let cut_short = word.len() > 3 && candidate.starts_with(word);
        edits.filter(|edits| *edits <= tolerance).or(cut_short.then_some(candidate.len()))
    };
    let (_, nearest) = candidates.into_iter().filter_map(|candidate| Some((distance(candidate)?, candidate))).min()?;
    (nearest != word).then_some(nearest)
}

/// Quoted as JSON quotes, which is a form in which secrets are recognised.
pub fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// "1 trial", "2 trials".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn some_of<T: ToString>(items: &[T]) -> String {
    const SHOWN: usize = 10;
    let names = items.iter().take(SHOWN).map(T::to_string).collect::<Vec<_>>().join(", ");
    if items.len() > SHOWN { format!("{names} and {} more", items.len() - SHOWN) } else { names }
}

/// Text as one word of a command that the user may copy.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=,:".contains(c)) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_be_a_name_is_taken_for_a_typo() {
        for (length, is_found) in [(5, true), (253, true), (254, false), (1_000_000, false)] {
            let (word, candidate) = ("a".repeat(length), "a".repeat(length - 1) + "b");
            assert_eq!(nearest(&word, [candidate.as_str()]).is_some(), is_found, "{length}");
        }
    }
}
