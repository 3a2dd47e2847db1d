//! Line diffs, with the changed words marked.

use std::hash::Hash;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

use crate::model::{Line, Sign, Span};

const CONTEXT_LINES: usize = 2;
/// An unchanged stretch within a line keeps this many characters at each end, so that minified JSON stays readable.
const CONTEXT_CHARS: usize = 60;

pub fn align<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    // Past the deadline the diff is still correct, only longer.
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + Duration::from_secs(1)))
}

/// All of `old` removed and all of `new` added.
pub fn replaced(old: &str, new: &str) -> Vec<Line> {
    swap(&old.split_terminator('\n').collect::<Vec<_>>(), &new.split_terminator('\n').collect::<Vec<_>>())
}

/// Each run of changed lines with its neighbours, and the number of its first line in `new`.
pub fn in_context(old: &str, new: &str) -> Vec<(usize, Vec<Line>)> {
    let (old, new) = old.strip_suffix('\n').zip(new.strip_suffix('\n')).unwrap_or((old, new));
    let old = Vec::from_iter(old.split('\n'));
    let new = Vec::from_iter(new.split('\n'));
    let lines = |op: &DiffOp| match op.as_tag_tuple() {
        (DiffTag::Equal, same, _) => old[same].iter().map(|text| whole(Sign::Context, &shorten(text))).collect(),
        (_, from, to) => swap(&old[from], &new[to]),
    };
    let groups = similar::group_diff_ops(align(&old, &new), CONTEXT_LINES).into_iter();
    groups
        .map(|ops| (ops.first().map_or(0, |op| op.new_range().start) + 1, ops.iter().flat_map(lines).collect()))
        .collect()
}

fn swap(old: &[&str], new: &[&str]) -> Vec<Line> {
    let mut removed: Vec<_> = old.iter().map(|text| whole(Sign::Removed, text)).collect();
    let mut added: Vec<_> = new.iter().map(|text| whole(Sign::Added, text)).collect();
    for (index, (before, after)) in old.iter().zip(new).enumerate() {
        if let Some(spans) = changed_words(before, after) {
            (removed[index].spans, added[index].spans) = spans;
        }
    }
    removed.append(&mut added);
    removed
}

/// `None` if the lines have too little in common for marks to help.
fn changed_words(old: &str, new: &str) -> Option<(Vec<Span>, Vec<Span>)> {
    let old = words(old);
    let new = words(new);
    let ops = align(&old, &new);
    if similar::diff_ratio(&ops, old.len(), new.len()) < 0.4 {
        return None;
    }
    let span = |words: &[&str], tag| match tag {
        DiffTag::Equal => Span { text: shorten(&words.concat()), changed: false },
        _ => Span { text: words.concat(), changed: true },
    };
    let pairs = ops.iter().map(DiffOp::as_tag_tuple);
    Some(pairs.map(|(tag, from, to)| (span(&old[from], tag), span(&new[to], tag))).unzip())
}

/// Runs of letters and digits, and each other character alone.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let run = text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len());
        let (word, rest) = text.split_at(run.max(first.len_utf8()));
        words.push(word);
        text = rest;
    }
    words
}

fn shorten(text: &str) -> String {
    if text.len() < CONTEXT_CHARS * 4 {
        return text.into();
    }
    let head = text.floor_char_boundary(CONTEXT_CHARS);
    let tail = text.floor_char_boundary(text.len() - CONTEXT_CHARS);
    format!("{}[… {} unchanged bytes …]{}", &text[..head], tail - head, &text[tail..])
}

pub fn whole(sign: Sign, text: &str) -> Line {
    Line { sign, spans: vec![Span { text: text.into(), changed: false }] }
}
