//! Reads the paths of fields as people write them: as diffs print them, with commas between.

use std::sync::LazyLock;

use regex::Regex;

use super::{FieldPath, Segment};

/// The error is the text from the mistake on.
pub fn parse(text: &str) -> Result<Vec<FieldPath>, &str> {
    let is_gap = |c: char| c == ',' || c.is_whitespace();
    let mut paths = Vec::new();
    let mut rest = text.trim_start_matches(is_gap);
    while !rest.is_empty() {
        let start = rest;
        let mut path = FieldPath::root();
        while !rest.is_empty() && !rest.starts_with(is_gap) {
            let (segment, after) = segment(rest, path.0.is_empty()).ok_or(start)?;
            path.0.push(segment);
            rest = after;
        }
        paths.push(path);
        rest = rest.trim_start_matches(is_gap);
    }
    Ok(paths)
}

fn segment(text: &str, is_first: bool) -> Option<(Segment, &str)> {
    const SEGMENT: &str = r#"(?x)^(?:
        (?<dot>\.)? (?<word>[\w-]+)
        | \[ (?<index>[0-9]+) \]
        | \[ (?<quoted>"(?:[^"\\]|\\.)*") \]
        | \[ '(?<key>[^']*)' \]
        | \[ (?<field>[\w-]+) = (?<value>[^\]=][^\]]*) \]
    )"#;
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(SEGMENT).expect("the pattern is valid"));
    let found = PATTERN.captures(text)?;
    let part = |name| found.name(name).map(|part| part.as_str());
    let segment = if let Some(word) = part("word") {
        if !is_first && part("dot").is_none() {
            return None;
        }
        Segment::Key(word.into())
    } else if let Some(index) = part("index") {
        Segment::Index(index.parse().ok()?)
    } else if let Some(quoted) = part("quoted") {
        Segment::Key(serde_json::from_str(quoted).ok()?)
    } else if let Some(key) = part("key") {
        Segment::Key(key.into())
    } else {
        Segment::Item { field: part("field")?.into(), value: part("value")?.trim_matches(['"', '\'']).into() }
    };
    Some((segment, &text[found[0].len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_diff_prints_is_read_back() {
        let printed = r#"spec.containers[name=a.b,c].ports[0].hostPort, data["a,\"b\"].txt"], data.80"#;
        for text in [printed, &printed.replace(", ", ",\n  "), &format!(" .{printed},\n")] {
            let paths: Vec<_> = parse(text).unwrap().iter().map(ToString::to_string).collect();
            assert_eq!(paths.join(", "), printed);
        }
        assert_eq!(parse(r#"a['b.c'][d="e"]"#), parse(r#"a["b.c"][d=e]"#));
    }

    #[test]
    fn anything_else_is_refused() {
        for text in
            ["/spec/replicas", "a..b", "a.", "a[", "a[*].b", "a[0]b", "a[b==c]", "a.b/c", "a[99999999999999999999]"]
        {
            assert_eq!(parse(&format!("fine, {text}")), Err(text));
        }
    }
}
