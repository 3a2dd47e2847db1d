//! Where two renderings of a text differ, and what the live text has in those places.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::model::Secrets;

/// What is made up as a whole although it has several words: PEM, a bcrypt hash, and a time as RFC 3339 or Go has it.
const UNIT: &str = concat!(
    r"-----BEGIN [A-Z ]+-----[^-]*-----END [A-Z ]+-----|\$2[aby]\$[0-9]{2}\$[./A-Za-z0-9]{53}|",
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?",
    r"(?:Z|[+-][0-9]{2}:[0-9]{2}| [+-][0-9]{4} [A-Z0-9+-]+(?: m=[+-][0-9.]+)?)",
);
static STARTS_WITH_UNIT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^(?:{UNIT})")));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{UNIT}|[A-Za-z0-9]+|(?s:.)")));

/// A shorter text occurs by chance.
pub const DISTINCTIVE: usize = 6;

/// The results of one call in the two renderings.
pub type Known = (String, String);

/// A part of a text that differs between the two renderings.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub first: String,
    pub second: String,
    pub live: LiveWord,
    /// It is all of its field, however that is encoded.
    pub is_whole: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LiveWord {
    Found(String),
    /// The live text has nothing in its place.
    Absent,
    /// It has something there, and there is no telling which part of that is the word.
    Unclear,
}

struct Hole {
    first: Range<usize>,
    second: Range<usize>,
}

/// Gives `first` with each word for which `visit` has a replacement. It looks into base64.
pub fn rewrite(
    (first, second): (&str, &str),
    live: Option<&str>,
    known: &[Known],
    visit: &mut dyn FnMut(Word) -> Option<String>,
) -> String {
    let holes = Vec::from_iter(find(first, second, known));
    let ranges = Vec::from_iter(holes.iter().map(|hole| hole.first.clone()));
    let lives = live.map_or(vec![LiveWord::Absent; holes.len()], |live| fill(first, &ranges, live));
    let mut text = String::new();
    let mut copied = 0;
    for (hole, live) in holes.into_iter().zip(lives) {
        let is_whole = hole.first.len() == first.trim().len();
        let word = Word { first: first[hole.first.clone()].into(), second: second[hole.second].into(), live, is_whole };
        let replacement = rewrite_encoded(&word, known, visit).or_else(|| visit(word));
        text += &first[copied..hole.first.start];
        text += replacement.as_deref().unwrap_or(&first[hole.first.clone()]);
        copied = hole.first.end;
    }
    text + &first[copied..]
}

/// `text` with a mask wherever `other` differs.
pub fn mask_differences(text: &str, other: &str) -> String {
    Secrets::mask_lines(text, find(text, other, &[]).into_iter().map(|hole| hole.first).collect())
}

pub fn is_unit(text: &str) -> bool {
    STARTS_WITH_UNIT.is_match(text)
}

pub fn decode(word: &str) -> Option<String> {
    let text = String::from_utf8(STANDARD.decode(word).ok()?).ok()?;
    (!text.contains(|c: char| c.is_control() && !c.is_whitespace())).then_some(text)
}

/// `None` if the word is no text in base64.
fn rewrite_encoded(word: &Word, known: &[Known], visit: &mut dyn FnMut(Word) -> Option<String>) -> Option<String> {
    if known.iter().any(|(first, _)| *first == word.first) {
        return None;
    }
    let first = decode(&word.first)?;
    let second = decode(&word.second)?;
    let live = match &word.live {
        LiveWord::Found(live) => Some(decode(live)?),
        LiveWord::Absent => None,
        LiveWord::Unclear => return None,
    };
    let mut visit = |inner: Word| visit(Word { is_whole: inner.is_whole && word.is_whole, ..inner });
    Some(STANDARD.encode(rewrite((&first, &second), live.as_deref(), known, &mut visit)))
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/=".contains(c)
}

fn find(first: &str, second: &str, known: &[Known]) -> Vec<Hole> {
    let mut holes = Vec::<Hole>::new();
    let mut one = 0;
    let mut two = 0;
    while one < first.len() || two < second.len() {
        let rests = [&first[one..], &second[two..]];
        let next = rests.map(|rest| rest.chars().next());
        let mut hole = match (whole_value(rests, known), next) {
            (Some([a, b]), _) => Hole { first: one..one + a, second: two..two + b },
            (None, [Some(a), Some(b)]) if a == b => {
                one += a.len_utf8();
                two += a.len_utf8();
                continue;
            }
            _ => {
                let since = &first[holes.last().map_or(0, |hole| hole.first.end)..one];
                let back = since.len() - since.trim_end_matches(is_base64).len();
                differing_word(first, second, [one, two], back)
            }
        };
        one = hole.first.end;
        two = hole.second.end;
        // Punctuation that differs is a part of what is made up, and so is what stands right before it.
        if let Some(last) =
            holes.pop_if(|last| last.first.end == hole.first.start && !is_unit(&first[last.first.clone()]))
        {
            let is_known = |at: &Range<usize>| known.iter().any(|(result, _)| *result == first[at.clone()]);
            if is_known(&last.first) || is_known(&hole.first) {
                holes.push(last);
            } else {
                hole = Hole { first: last.first.start..one, second: last.second.start..two };
            }
        }
        holes.push(hole);
    }
    holes
}

/// The lengths of a result or a unit that both texts begin with, and that differs.
fn whole_value([first, second]: [&str; 2], known: &[Known]) -> Option<[usize; 2]> {
    let is_here = |(a, b): &&Known| a.len() >= DISTINCTIVE && first.starts_with(a) && second.starts_with(b);
    if let Some((a, b)) = known.iter().filter(is_here).max_by_key(|(a, _)| a.len()) {
        return Some([a.len(), b.len()]);
    }
    if !first.starts_with(|c: char| c.is_ascii_digit() || "-$".contains(c)) {
        return None;
    }
    let a = STARTS_WITH_UNIT.find(first)?.as_str();
    let b = STARTS_WITH_UNIT.find(second)?.as_str();
    (a != b).then_some([a.len(), b.len()])
}

/// The word in which the texts begin to differ `at`, and which began `back` bytes before that.
fn differing_word(first: &str, second: &str, at: [usize; 2], back: usize) -> Hole {
    let rests = [&first[at[0]..], &second[at[1]..]];
    let lengths =
        |is_part: &dyn Fn(char) -> bool| rests.map(|rest| rest.len() - rest.trim_start_matches(is_part).len());
    let hole =
        |back: usize, [a, b]: [usize; 2]| Hole { first: at[0] - back..at[0] + a, second: at[1] - back..at[1] + b };
    let encoded = hole(back, lengths(&is_base64));
    let words = [&first[encoded.first.clone()], &second[encoded.second.clone()]];
    if words.iter().all(|word| !word.is_empty() && decode(word).is_some()) {
        return encoded;
    }
    let mut ends = lengths(&is_base64);
    if ends == [0, 0] {
        ends = lengths(&|c| c != '\n');
    }
    if ends == [0, 0] {
        ends = rests.map(str::len);
    }
    // What the two have in common after punctuation, such as the rest of a path, is no part of it.
    let tails = [&rests[0][..ends[0]], &rests[1][..ends[1]]].map(|text| text.chars().rev());
    let [a, b] = tails;
    let common = String::from_iter(a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c));
    let after = common.trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len();
    let before = &first[at[0] - back..at[0]];
    let back = before.len() - before.trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len();
    hole(back, ends.map(|end| end - after))
}

/// What `live` has for each of the holes of `text`, although the rest may have changed.
fn fill(text: &str, holes: &[Range<usize>], live: &str) -> Vec<LiveWord> {
    if let [hole] = holes
        && hole.len() == text.len()
    {
        return vec![if live.is_empty() { LiveWord::Absent } else { LiveWord::Found(live.into()) }];
    }
    if let Some(words) = fill_exactly(text, 0..text.len(), holes, live) {
        return words;
    }
    // Each token with where it starts. A hole has no text, so it equals nothing.
    let mut tokens = Vec::new();
    let mut start = 0;
    for hole in holes.iter().chain([&(text.len()..text.len())]) {
        tokens.extend(TOKEN.find_iter(&text[start..hole.start]).map(|it| (start + it.start(), it.as_str())));
        tokens.push((hole.start, ""));
        start = hole.end;
    }
    let mut live_tokens = Vec::from_iter(TOKEN.find_iter(live).map(|it| (it.start(), it.as_str())));
    live_tokens.push((live.len(), ""));
    let texts = |all: &[(usize, &str)]| Vec::from_iter(all[..all.len() - 1].iter().map(|(_, it)| it.to_string()));
    let mut words = Vec::new();
    for change in capture_diff_slices(Algorithm::Myers, &texts(&live_tokens), &texts(&tokens)) {
        let (tag, old, new) = change.as_tag_tuple();
        if matches!(tag, DiffTag::Equal | DiffTag::Delete) {
            continue;
        }
        let old = live_tokens[old.start].0..live_tokens[old.end].0;
        let new = tokens[new.start].0..tokens[new.end].0;
        let rest = &holes[words.len()..];
        let within = &rest[..rest.partition_point(|hole| hole.end <= new.end)];
        words.extend(fill_change(text, new, within, live, old));
    }
    words.resize(holes.len(), LiveWord::Absent);
    words
}

/// For the holes in a part of `text` that stands where the `old` part of `live` does.
fn fill_change(text: &str, new: Range<usize>, holes: &[Range<usize>], live: &str, old: Range<usize>) -> Vec<LiveWord> {
    if old.is_empty() {
        return vec![LiveWord::Absent; holes.len()];
    }
    let mut words = fill_exactly(text, new.clone(), holes, &live[old.clone()]);
    let is_long = |token: regex::Match| token.len() >= 8;
    let unknown = if TOKEN.find_iter(&live[old.clone()]).any(is_long) { LiveWord::Unclear } else { LiveWord::Absent };
    let words = words.get_or_insert_with(|| vec![unknown; holes.len()]);
    // The diff may have matched punctuation inside the word, so one of the same length at either end comes first.
    for (hole, word) in holes.iter().zip(words.iter_mut()) {
        let own = &text[hole.clone()];
        let neighbours =
            |text: &str, at: &Range<usize>| (text[..at.start].chars().last(), text[at.end..].chars().next());
        let from_start = (hole.start == new.start).then_some(old.start);
        let from_end = if hole.end == new.end { old.end.checked_sub(own.len()) } else { None };
        for start in from_end.into_iter().chain(from_start) {
            let at = start..start + own.len();
            if let Some(found) = live.get(at.clone()).filter(|found| is_alike(own, found))
                && neighbours(live, &at) == neighbours(text, hole)
            {
                *word = LiveWord::Found(found.into());
            }
        }
    }
    std::mem::take(words)
}

/// `None` unless all of this part of `text` but its holes is in `live` as it is.
fn fill_exactly(text: &str, part: Range<usize>, holes: &[Range<usize>], live: &str) -> Option<Vec<LiveWord>> {
    let mut rest = live.strip_prefix(&text[part.start..holes.first()?.start])?;
    let mut words = Vec::new();
    for (index, hole) in holes.iter().enumerate() {
        let own = &text[hole.clone()];
        let next = holes.get(index + 1);
        let after = &text[hole.end..next.map_or(part.end, |next| next.start)];
        let length = match (next, STARTS_WITH_UNIT.find(rest)) {
            (None, _) => rest.strip_suffix(after)?.len(),
            (_, Some(unit)) if is_unit(own) => unit.len(),
            _ if rest.get(own.len()..).is_some_and(|it| it.starts_with(after)) && is_alike(own, &rest[..own.len()]) => {
                own.len()
            }
            _ => rest.find(after)?,
        };
        let found = &rest[..length];
        let is_one_word = found.chars().all(|c| is_base64(c) || "-_".contains(c));
        let is_one_unit = STARTS_WITH_UNIT.find(found).is_some_and(|unit| unit.len() == found.len());
        if !(is_alike(own, found) || if is_unit(own) { is_one_unit } else { is_one_word }) {
            return None;
        }
        words.push(if found.is_empty() { LiveWord::Absent } else { LiveWord::Found(found.into()) });
        rest = rest[length..].strip_prefix(after)?;
    }
    Some(words)
}

/// Whether `found` could have been made up by the call that made `own`.
fn is_alike(own: &str, found: &str) -> bool {
    let is_plain = |text: &str| text.chars().all(|c| is_base64(c) || c == '-');
    own.len() == found.len() && own.lines().count() == found.lines().count() && (is_plain(found) || !is_plain(own))
}

#[cfg(test)]
mod tests {
    use super::*;

    const UUID: [&str; 2] = ["0a1b2c3d-0a1b-0a1b", "1b2c3d4e-1b2c-1b2c"];

    /// Each `*` is made up. A word that is absent becomes `new`, and one that is unclear `?`.
    fn kept(pattern: &str, [first, second]: [&str; 2], is_known: bool, live: &str) -> String {
        let known = Vec::from_iter(is_known.then(|| (first.into(), second.into())));
        let mut visit = |word: Word| {
            Some(match word.live {
                LiveWord::Found(live) => live,
                LiveWord::Absent => "new".into(),
                LiveWord::Unclear => "?".into(),
            })
        };
        rewrite((&pattern.replace('*', first), &pattern.replace('*', second)), Some(live), &known, &mut visit)
    }

    #[test]
    fn a_word_is_found_in_a_text_that_has_changed() {
        for (pattern, live, expected) in [
            ("*", "any thing at all", "any thing at all"),
            ("*", "", "new"),
            ("db://app:*@new", "db://app:LiveWord99@old", "db://app:LiveWord99@new"),
            ("db://shop:*@db/x", "db://app:LiveWord99@db/x", "db://shop:LiveWord99@db/x"),
            ("--password=*", "--password=short", "--password=short"),
            ("/hooks/*/v2", "/hooks/LiveWord99/v1", "/hooks/LiveWord99/v2"),
            ("a: *\nb: *\nc: *\n", "b: LiveWord0b\nc: LiveWord0c\n", "a: new\nb: LiveWord0b\nc: LiveWord0c\n"),
            ("b: *\n", "a: LiveWord0a\nb: LiveWord0b\nc: LiveWord0c\n", "b: LiveWord0b\n"),
            ("a: 1\nb: *\n", "a: 1\nb: \"\"\n", "a: 1\nb: new\n"),
            ("key * end", "other(LiveWord99)", "key ? end"),
            ("é*é", "éLiveWord99é!", "éLiveWord99é"),
        ] {
            for is_known in [true, false] {
                assert_eq!(kept(pattern, ["Abcdefgh12", "Bcdeahij23"], is_known, live), expected, "{pattern}");
            }
        }
    }

    #[test]
    fn punctuation_may_be_a_part_of_what_is_made_up() {
        let ascii = ["a!b c\"d@e", "b.c.d.e.a"];
        for (pattern, values, is_known, live, expected) in [
            ("id-*-new", UUID, true, "id-99999999-8888-7777-old", "id-99999999-8888-7777-new"),
            ("id-*", UUID, false, "id-99999999-8888-7777", "id-99999999-8888-7777"),
            ("u:*@new", ascii, true, "u:@@x:y z-!@old", "u:@@x:y z-!@new"),
            ("u: *\nv: 2", ascii, false, "u: @@x:y z-!\nv: 1", "u: @@x:y z-!\nv: 2"),
            ("sk_live*", ["Abcdefgh", "Bcdeahij"], true, "sk_liveLiveWord", "sk_liveLiveWord"),
            ("at *", ["2026-01-02T03:04:05Z", "2025-02-03T04:05:06Z"], false, "at 2020-01-01T00:00:00+02:00", ""),
        ] {
            assert_eq!(kept(pattern, values, is_known, live), if expected.is_empty() { live } else { expected });
        }
    }

    #[test]
    fn base64_is_looked_into_at_any_depth() {
        let encode = |user: &str, word: &str, host: &str| {
            STANDARD.encode(format!(r#"{{"{host}": {{"auth": "{}"}}}}"#, STANDARD.encode(format!("{user}:{word}"))))
        };
        let [first, second] = ["Abcdefgh12", "Bcdeahij23"].map(|word| encode("shop", word, "new"));
        assert_eq!(kept("*", [&first, &second], false, &encode("app", "Live", "old")), encode("shop", "Live", "new"));
    }

    #[test]
    fn any_texts_are_taken_apart_and_put_together_again() {
        const PARTS: [&str; 14] =
            ["a", "B7", "é", "\n", " ", "=", "/", "-", ":", "YWJj", "Abcdefgh", "2026-01-02T03:04:05Z", "$", "+"];
        let mut random = fastrand::Rng::with_seed(26);
        let known = [("Abcdefgh".to_owned(), "a".to_owned())];
        for _ in 0..5000 {
            let [first, second, live] =
                [(); 3].map(|()| String::from_iter((0..random.usize(..9)).map(|_| PARTS[random.usize(..PARTS.len())])));
            assert_eq!(rewrite((&first, &second), Some(&live), &known, &mut |_| None), first);
            assert_eq!(rewrite((&first, &second), None, &known, &mut |word| Some(word.second)), second);
        }
    }
}
