//! Reads the actions of a Go template just far enough to send some of its function calls through `helpers.tpl`.

use std::collections::BTreeSet;
use std::ops::Range;

use super::calls::{DERIVED, Function, Made, TIME_LAYOUT};

/// The functions that a text calls.
pub fn functions(text: &str) -> BTreeSet<&str> {
    actions(text).into_iter().flatten().filter(|it| it.sort == Sort::Name).map(|it| &text[it.at]).collect()
}

/// Whether a text would make something up, if it were given to `tpl`.
pub fn makes_up(text: &str) -> bool {
    functions(text).into_iter().any(|name| Function::named(name).is_some())
}

/// The same for the strings in its actions.
pub fn has_string_that_makes_up(text: &str) -> bool {
    actions(text).into_iter().flatten().any(|it| it.sort == Sort::Text && makes_up(&text[it.at].replace('\\', "")))
}

/// Whether it may read the clock other than by `now`. These do so if they are given anything but a time.
pub fn may_read_clock(text: &str) -> bool {
    const NAMES: [&str; 7] =
        ["ago", "date", "dateInZone", "date_in_zone", "durationRound", "htmlDate", "htmlDateInZone"];
    actions(text).into_iter().any(|tokens| {
        let names = Vec::from_iter(tokens.into_iter().filter(|it| it.sort == Sort::Name).map(|it| &text[it.at]));
        !names.contains(&"now") && names.iter().any(|name| NAMES.contains(name))
    })
}

/// The text with the same lines, in which nothing is left to chance. `covers_tpl` extends that to what `tpl` renders.
pub fn rewrite(text: &str, covers_tpl: bool) -> String {
    let mut edits = Vec::new();
    for tokens in actions(text) {
        for (index, token) in tokens.iter().enumerate().filter(|(_, token)| token.sort == Sort::Name) {
            let name = &text[token.at.clone()];
            let (start, end) = match (name, Function::named(name)) {
                ("now", _) => {
                    (format!(r#"(list "now" | include "kubeplan.make" | toDate "{TIME_LAYOUT}")"#), String::new())
                }
                ("uuidv4", _) => (r#"(list "uuidv4" | include "kubeplan.make")"#.into(), String::new()),
                (_, Some(function)) => {
                    (format!(r#"list "{name}""#), format!(r#" | include "kubeplan.make"{}"#, function.decoder()))
                }
                // Go gives the entries of a map in a random order.
                ("keys", _) => (name.into(), " | sortAlpha".into()),
                ("values", _) if is_ranged_over(text, &tokens, index) => (String::new(), String::new()),
                ("values", _) => ("list".into(), r#" | include "kubeplan.values" | fromJsonArray"#.into()),
                ("tpl", _) if covers_tpl => ("list".into(), r#" | include "kubeplan.tpl""#.into()),
                _ => continue,
            };
            let mut length = command_length(&tokens[index..]);
            let last = tokens[index + length - 1].at.end;
            edits.push((token.at.clone(), start));
            edits.push((last..last, end));
            let mut is_derived = false;
            while let Some(next) = reshaping(text, &tokens[index + length..]) {
                let is_hash = text[tokens[index + length + 1].at.clone()].starts_with("sha");
                is_derived |=
                    Function::named(name).is_some_and(|it| it.makes == Made::Text || it.makes == Made::Time && is_hash);
                length += next;
            }
            if is_derived && is_first_in_pipeline(name, &tokens[..index], text) {
                let last = tokens[index + length - 1].at.end;
                edits.push((last..last, format!(r#" | list "{DERIVED}" | include "kubeplan.make""#)));
            }
        }
    }
    edits.sort_by_key(|(at, _)| (at.start, at.end));
    let mut rewritten = String::new();
    let mut copied = 0;
    for (at, replacement) in edits {
        rewritten += &text[copied..at.start];
        rewritten += &replacement;
        copied = at.end;
    }
    rewritten + &text[copied..]
}

struct Token {
    sort: Sort,
    at: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    /// Of a function, or a keyword.
    Name,
    Text,
    Open,
    Close,
    Pipe,
    Other,
}

/// How many tokens the function that they begin with takes, with its arguments.
fn command_length(tokens: &[Token]) -> usize {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        match token.sort {
            Sort::Close | Sort::Pipe if depth == 0 => return index,
            Sort::Open => depth += 1,
            Sort::Close => depth -= 1,
            _ => {}
        }
    }
    tokens.len()
}

/// How many tokens the next stage of a pipeline takes, if it makes a text of nothing but its input.
fn reshaping(text: &str, tokens: &[Token]) -> Option<usize> {
    const NAMES: &str = "date lower nospace replace sha1sum sha256sum sha512sum substr toString trunc unixEpoch upper";
    let [pipe, name, ..] = tokens else { return None };
    let length = 1 + command_length(&tokens[1..]);
    let is_constant =
        |it: &Token| it.sort == Sort::Text || text[it.at.clone()].starts_with(|c: char| c.is_ascii_digit() || c == '-');
    let is_known = pipe.sort == Sort::Pipe && NAMES.split(' ').any(|known| *known == text[name.at.clone()]);
    (is_known && tokens[2..length].iter().all(is_constant)).then_some(length)
}

/// A function with no arguments may be the argument of another, whose result the pipeline then goes on with.
fn is_first_in_pipeline(name: &str, before: &[Token], text: &str) -> bool {
    !["now", "uuidv4"].contains(&name) || before.last().is_none_or(|it| ["-", "=", "("].contains(&&text[it.at.clone()]))
}

/// Whether only its items are wanted, which `range` gives of a map too, and in order.
fn is_ranged_over(text: &str, tokens: &[Token], index: usize) -> bool {
    let before = Vec::from_iter(tokens[..index].iter().map(|token| &text[token.at.clone()]).filter(|it| *it != "-"));
    let is_range = matches!(before[..], ["range"] | ["range", _, ":", "="]);
    is_range && index + 1 < tokens.len() && index + command_length(&tokens[index..]) == tokens.len()
}

/// The tokens of each action. One that is never closed is left to Helm to complain of.
fn actions(text: &str) -> Vec<Vec<Token>> {
    let mut actions = Vec::new();
    let mut at = 0;
    while let Some(start) = text[at..].find("{{") {
        let Some((tokens, end)) = action(text, at + start + 2) else { break };
        actions.push(tokens);
        at = end;
    }
    actions
}

/// The tokens from `at` on, and where the action ends.
fn action(text: &str, mut at: usize) -> Option<(Vec<Token>, usize)> {
    let is_word = |c: char| c.is_alphanumeric() || "_.$".contains(c);
    let mut tokens = Vec::new();
    loop {
        let rest = &text[at..];
        if let Some(close) = ["}}", "-}}"].into_iter().find(|close| rest.starts_with(close)) {
            return Some((tokens, at + close.len()));
        }
        let first = rest.chars().next()?;
        let (sort, length) = match first {
            '/' if rest.starts_with("/*") => (None, rest.find("*/")? + 2),
            '"' | '\'' | '`' => (Some(Sort::Text), quoted_length(rest, first)?),
            '(' => (Some(Sort::Open), 1),
            ')' => (Some(Sort::Close), 1),
            '|' => (Some(Sort::Pipe), 1),
            _ if first.is_whitespace() => (None, first.len_utf8()),
            // A field may follow a function at once, as in `now.Unix`.
            _ if first.is_alphabetic() => (Some(Sort::Name), rest.find(|c| !is_word(c) || c == '.')?),
            _ if is_word(first) => (Some(Sort::Other), rest.find(|c| !is_word(c))?),
            _ => (Some(Sort::Other), first.len_utf8()),
        };
        tokens.extend(sort.map(|sort| Token { sort, at: at..at + length }));
        at += length;
    }
}

fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (at, c) if c == quote => return Some(at + 1),
            (_, '\\') if quote != '`' => drop(characters.next()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calls_are_rewritten() {
        const MAKE: &str = r#" | include "kubeplan.make""#;
        for (text, expected) in [
            ("{{ randAlpha 5 }}", "{{ list \"randAlpha\" 5MAKE }}"),
            ("{{- randAlpha 5|lower -}}", "{{- list \"randAlpha\" 5MAKE|lower | list \"kubeplanDerived\"MAKE -}}"),
            (
                "{{ uuidv4 | trunc -8 | replace .a 1 }}",
                "{{ (list \"uuidv4\"MAKE) | trunc -8 | list \"kubeplanDerived\"MAKE | replace .a 1 }}",
            ),
            ("{{ print .a uuidv4 | upper }}", "{{ print .a (list \"uuidv4\"MAKE) | upper }}"),
            ("{{- range $v := values .a }}", "{{- range $v :=  .a }}"),
            ("{{ 5 | randAlpha\n}}", "{{ 5 | list \"randAlpha\"MAKE\n}}"),
            ("{{ f (randInt (g 1 | h) 2) 3 }}", "{{ f (list \"randInt\" (g 1 | h) 2MAKE | atoi) 3 }}"),
            ("{{ $a := genCA \"a|b)\" 1 }}", "{{ $a := list \"genCA\" \"a|b)\" 1MAKE | fromJson }}"),
            ("{{ bcrypt uuidv4 }}", "{{ list \"bcrypt\" (list \"uuidv4\"MAKE)MAKE }}"),
            ("{{ range keys .a .b }}", "{{ range keys .a .b | sortAlpha }}"),
        ] {
            assert_eq!(rewrite(text, false), expected.replace("MAKE", MAKE), "{text}");
        }
        for text in [
            "now {{ .now }} {{ $now }} {{ $a.now }} {{ (f).now }} {{ nowhere }} {{ tpl .a . }}",
            "{{/* now }} {{ now }} */}} {{- /* it's now */ -}}",
            r#"{{ "\" now" `\` "now" '"' }} é {{ é"#,
        ] {
            assert_eq!(rewrite(text, false), text);
        }
        assert!(rewrite("{{ now.Unix }}", false).ends_with(r#"07:00").Unix }}"#));
        assert_eq!(rewrite("{{ tpl .a . }}", true), r#"{{ list .a . | include "kubeplan.tpl" }}"#);
    }

    #[test]
    fn a_string_may_be_a_template_too() {
        assert!(has_string_that_makes_up(r#"{{ tpl "{{ now | date \"2006\" }}" . }}"#));
        assert!(!has_string_that_makes_up(r#"{{ now | date "now" }}"#));
    }
}
