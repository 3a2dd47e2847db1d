//! Finds in a live text what stands where a rendering has something made up, although the text around it has changed.
//!
//! A text may list several users with their passwords, so a value is known by the words around it, never by its position.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::{Scalar, json};

/// What is made up as a whole although it has several words: PEM, a bcrypt hash, and a time as RFC 3339 or Go has it.
const UNIT: &str = concat!(
    r"-----BEGIN [A-Z ]+-----[^-]*-----END [A-Z ]+-----|\$2[aby]\$[0-9]{2}\$[./A-Za-z0-9]{53}|",
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?",
    r"(?:Z|[+-][0-9]{2}:[0-9]{2}| [+-][0-9]{4} [A-Z0-9+-]+(?: m=[+-][0-9.]+)?)",
);
static STARTS_WITH_UNIT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^(?:{UNIT})")));
static UNITS: LazyLock<Regex> = LazyLock::new(|| pattern(UNIT));
static MARK: LazyLock<Regex> = LazyLock::new(|| pattern("KubeplanGap([0-9]+)X"));

/// What divides a text into records, the coarsest first.
const SEPARATORS: &[char] = &['\n', ',', ';'];

/// Something made up in a text.
#[derive(Clone)]
pub struct Gap {
    pub at: Range<usize>,
    /// It may have any character, and be escaped.
    pub may_be_escaped: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LiveWord {
    Found(String),
    /// The live text has nothing in its place.
    Absent,
    /// It has something there, and there is no telling which part of that is the word.
    Unclear,
    /// It has a word there, which may be that of another entry of a list.
    OfOtherEntry,
}

impl LiveWord {
    pub fn is_unclear(&self) -> bool {
        matches!(self, Self::Unclear | Self::OfOtherEntry)
    }
}

/// A part of a text, with the gaps in it.
#[derive(Clone, Copy)]
struct Part<'a> {
    text: &'a str,
    start: usize,
    end: usize,
    gaps: &'a [Gap],
}

type Words<'a> = BTreeSet<&'a str>;

#[derive(Clone, Copy, PartialEq)]
enum Paired {
    With(usize),
    /// It may be an entry that was renamed, or a newcomer who must not get the password of one who has left.
    Doubtful,
}

impl Paired {
    fn index(self) -> Option<usize> {
        if let Self::With(index) = self { Some(index) } else { None }
    }
}

pub fn unit_at_start(text: &str) -> Option<&str> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "-$".contains(c)) {
        return None;
    }
    Some(STARTS_WITH_UNIT.find(text)?.as_str())
}

pub fn is_unit(text: &str) -> bool {
    unit_at_start(text).is_some()
}

/// What `live` has for each of the gaps of `text`.
pub fn fill(text: &str, gaps: &[Gap], live: &str) -> Vec<LiveWord> {
    if let [gap] = gaps
        && gap.at.len() == text.len()
    {
        return vec![found(live)];
    }
    let whole = Part { text, start: 0, end: text.len(), gaps };
    if let Some(words) = whole.fill_exactly(live) {
        return words;
    }
    let by_structure = whole.fill_by_structure(live);
    let is_taken = |word: &LiveWord| matches!(word, LiveWord::Found(_)) && by_structure.contains(&Some(word.clone()));
    let by_records =
        whole.fill(live, SEPARATORS).into_iter().map(|it| if is_taken(&it) { LiveWord::Absent } else { it });
    by_structure.iter().zip(by_records).map(|(sure, guess)| sure.clone().unwrap_or(guess)).collect()
}

impl<'a> Part<'a> {
    /// The text before each gap, and then that after the last.
    fn literals(self) -> Vec<&'a str> {
        let starts = [self.start].into_iter().chain(self.gaps.iter().map(|gap| gap.at.end));
        let ends = self.gaps.iter().map(|gap| gap.at.start).chain([self.end]);
        starts.zip(ends).map(|(start, end)| &self.text[start..end]).collect()
    }

    fn words(self) -> Words<'a> {
        self.literals().into_iter().flat_map(words).collect()
    }

    /// `None` unless all but its gaps is in `live` as it is.
    fn fill_exactly(self, live: &str) -> Option<Vec<LiveWord>> {
        let literals = self.literals();
        let mut rest = live.strip_prefix(literals[0])?;
        let mut words = Vec::new();
        for (index, (gap, after)) in self.gaps.iter().zip(&literals[1..]).enumerate() {
            let own = &self.text[gap.at.clone()];
            let length = match unit_at_start(rest) {
                _ if index + 1 == self.gaps.len() => rest.strip_suffix(after)?.len(),
                Some(unit) if is_unit(own) => unit.len(),
                _ if rest.get(own.len()..).is_some_and(|it| it.starts_with(after)) => own.len(),
                _ => rest.find(after)?,
            };
            let word = &rest[..length];
            if !may_stand_for(gap, own, word) {
                return None;
            }
            words.push(found(word));
            rest = rest[length..].strip_prefix(after)?;
        }
        rest.is_empty().then_some(words)
    }

    /// For JSON and YAML, in which the name that a value belongs to may well come after it.
    fn fill_by_structure(self, live: &str) -> Vec<Option<LiveWord>> {
        let mut marked = String::new();
        for (index, literal) in self.literals().into_iter().enumerate() {
            marked += literal;
            marked.extend(self.gaps.get(index).map(|_| format!("KubeplanGap{index}X")));
        }
        let mut words = vec![None; self.gaps.len()];
        if let (Ok(marked @ (Value::Array(_) | Value::Object(_))), Ok(parsed)) =
            (serde_yaml::from_str(&marked), serde_yaml::from_str(live))
        {
            self.walk(&marked, Some(&parsed), &mut words);
        }
        for (gap, word) in self.gaps.iter().zip(&mut words) {
            // Parsing has undone its escapes.
            word.take_if(|word| matches!(word, LiveWord::Found(text) if gap.may_be_escaped || !live.contains(&*text)));
        }
        words
    }

    /// `live` is `None` within an item that is new.
    fn walk(self, marked: &Value, live: Option<&Value>, words: &mut [Option<LiveWord>]) {
        for (key, child) in json::entries(marked) {
            if live.is_none_or(|live| live.get(key).is_some()) {
                self.walk(child, live.map(|live| &live[key]), words);
            }
        }
        let [items, live_items] = [marked, live.unwrap_or(&Value::Null)].map(json::items);
        if items.iter().any(Value::is_object) {
            let [own, others] = [items, live_items].map(|all| Vec::from_iter(all.iter().map(facts)));
            let [own, others] =
                [&own, &others].map(|all| Vec::from_iter(all.iter().map(|it| it.iter().map(String::as_str).collect())));
            for (item, paired) in items.iter().zip(pair(&own, &others)) {
                if paired == Some(Paired::Doubtful) {
                    for mark in MARK.captures_iter(&item.to_string()) {
                        if let Some(word) = mark[1].parse().ok().and_then(|index: usize| words.get_mut(index)) {
                            *word = Some(LiveWord::OfOtherEntry);
                        }
                    }
                } else {
                    self.walk(item, paired.and_then(Paired::index).map(|index| &live_items[index]), words);
                }
            }
        }
        let mut text = String::new();
        let mut gaps = Vec::new();
        let mut indexes = Vec::new();
        let mut literals = MARK.split(json::text(marked));
        for mark in MARK.captures_iter(json::text(marked)) {
            let index = mark[1].parse().unwrap_or(usize::MAX);
            let Some(gap) = self.gaps.get(index) else { return };
            text.extend(literals.next());
            gaps.push(Gap { at: text.len()..text.len() + gap.at.len(), ..gap.clone() });
            text += &self.text[gap.at.clone()];
            indexes.push(index);
        }
        text.extend(literals);
        if !gaps.is_empty()
            && let Some(live) = live.map_or(Some("".into()), json::scalar_text)
        {
            let leaf = Part { text: &text, start: 0, end: text.len(), gaps: &gaps };
            for (index, word) in
                indexes.into_iter().zip(leaf.fill_exactly(&live).unwrap_or_else(|| leaf.fill(&live, SEPARATORS)))
            {
                words[index] = Some(word);
            }
        }
    }

    /// Record by record: first those that are as they were, and then each other one with the record most like it.
    fn fill(self, live: &str, separators: &[char]) -> Vec<LiveWord> {
        let Some((&separator, finer)) = separators.split_first() else { return self.fill_by_neighbours(live) };
        if separator != '\n' && self.gaps.iter().any(|gap| gap.may_be_escaped) {
            return self.fill_by_neighbours(live);
        }
        let records = self.split(separator);
        let units = Vec::from_iter(UNITS.find_iter(live).map(|unit| Gap { at: unit.range(), may_be_escaped: false }));
        let lives = Part { text: live, start: 0, end: live.len(), gaps: &units }.split(separator);
        let lives = Vec::from_iter(lives.into_iter().map(|it| &live[it.start..it.end]));
        let unchanged =
            Words::from_iter(records.iter().filter(|it| it.gaps.is_empty()).map(|it| &it.text[it.start..it.end]));
        let mut free = BTreeSet::from_iter((0..lives.len()).filter(|index| !unchanged.contains(lives[*index])));
        let open = Vec::from_iter((0..records.len()).filter(|index| !records[*index].gaps.is_empty()));
        let mut results = vec![None; records.len()];
        for literals in BTreeSet::from_iter(open.iter().map(|index| records[*index].literals())) {
            // Records that are alike are told apart by those above them, such as the name of a section.
            let alike = Vec::from_iter(open.iter().copied().filter(|index| records[*index].literals() == literals));
            let fitting =
                Vec::from_iter(free.iter().copied().filter(|it| records[alike[0]].fill_exactly(lives[*it]).is_some()));
            let own = above(&alike, |index| records[index].literals()[0]);
            for (index, paired) in alike.iter().zip(pair(&own, &above(&fitting, |index| lives[index]))) {
                if paired == Some(Paired::Doubtful) {
                    results[*index] = Some(vec![LiveWord::OfOtherEntry; records[*index].gaps.len()]);
                }
                let Some(paired) = paired.and_then(Paired::index).map(|it| fitting[it]) else { continue };
                results[*index] = records[*index].fill_exactly(lives[paired]);
                free.remove(&paired);
            }
        }
        let mut all = Vec::new();
        for index in open.iter().copied() {
            let record = records[index];
            let is_only = records.len() == 1 && lives.len() == 1;
            let shared = |other: &usize| words(lives[*other]).intersection(&record.words()).count();
            let closest = free.iter().copied().rev().max_by_key(shared).filter(|it| is_only || shared(it) > 0);
            all.extend(match (results[index].take(), closest) {
                (Some(words), _) => words,
                (None, Some(closest)) => {
                    free.remove(&closest);
                    // What the two have in common may be only what any entry of a list has.
                    let common = &words(lives[closest]) & &record.words();
                    let own = open.iter().filter(|it| **it != index).map(|it| records[*it].words());
                    let others = (0..lives.len()).filter(|it| *it != closest && !unchanged.contains(lives[*it]));
                    let is_doubtful = own.chain(others.map(|it| words(lives[it]))).any(|it| it.is_superset(&common));
                    let doubt =
                        |word| if is_doubtful && word != LiveWord::Absent { LiveWord::OfOtherEntry } else { word };
                    record.fill(lives[closest], finer).into_iter().map(doubt).collect()
                }
                (None, None) => vec![LiveWord::Absent; record.gaps.len()],
            });
        }
        all
    }

    /// No gap is split.
    fn split(self, separator: char) -> Vec<Self> {
        let is_outside = |at: &usize| {
            !self.gaps.get(self.gaps.partition_point(|gap| gap.at.end <= *at)).is_some_and(|gap| gap.at.contains(at))
        };
        let ends =
            self.text[self.start..self.end].match_indices(separator).map(|(at, _)| self.start + at).filter(is_outside);
        let mut parts = Vec::new();
        let mut rest = self;
        for end in ends.chain([self.end]) {
            let (gaps, later) = rest.gaps.split_at(rest.gaps.partition_point(|gap| gap.at.end <= end));
            parts.push(Self { end, gaps, ..rest });
            rest = Self { start: end + 1, gaps: later, ..rest };
        }
        parts
    }

    /// Each gap gets the part of `live` that has the most of the same text on either side.
    fn fill_by_neighbours(self, live: &str) -> Vec<LiveWord> {
        let literals = self.literals();
        let mut all = Vec::new();
        for (gap, around) in self.gaps.iter().zip(literals.windows(2)) {
            let own = &self.text[gap.at.clone()];
            // An end of the record counts for one character.
            let agree = |same: usize, literal: &str, rest: &str| {
                same + usize::from(same == literal.len() && same == rest.len())
            };
            let left = |start: usize| {
                agree(same(around[0].bytes().rev(), live[..start].bytes().rev()), around[0], &live[..start])
            };
            let right = |end: usize| agree(same(around[1].bytes(), live[end..].bytes()), around[1], &live[end..]);
            let edges = || (0..=live.len()).filter(|at| live.is_char_boundary(*at));
            let ends = Vec::from_iter(edges().map(|end| (end, right(end))).filter(|(_, same)| *same > 0));
            let before_name =
                around[0].trim_end_matches(|c: char| !c.is_alphanumeric()).trim_end_matches(char::is_alphanumeric);
            let mut candidates = Vec::new();
            for (start, before) in edges().map(|start| (start, left(start))).filter(|(_, same)| *same > 0) {
                let near = &ends[ends.partition_point(|(end, _)| *end <= start)..];
                for (end, after) in near.iter().take_while(|(end, _)| end - start <= 6 * own.len()) {
                    let word = &live[start..*end];
                    let has_same_name = before >= (around[0].len() - before_name.len()).max(2);
                    if may_stand_for(gap, own, word)
                        && (is_alike(own, word) || is_unit(own) || gap.may_be_escaped || has_same_name)
                    {
                        candidates.push((before + after, is_alike(own, word), word));
                    }
                }
            }
            candidates.sort();
            all.push(match candidates[..] {
                [.., (a, b, _), (c, d, _)] if (a, b) == (c, d) => LiveWord::Unclear,
                [.., (_, _, word)] => found(word),
                [] if gap.may_be_escaped && live.len() > own.len()
                    || words(live).iter().any(|it| it.len() == own.len()) =>
                {
                    LiveWord::Unclear
                }
                [] => LiveWord::Absent,
            });
        }
        all
    }
}

/// For each of `own`, the one of `others` with which it shares the most that no third has. What is then left is paired
/// in order, if there is as much of both.
fn pair(own: &[Words], others: &[Words]) -> Vec<Option<Paired>> {
    let is_rare = |word: &str| [own, others].iter().all(|all| all.iter().filter(|it| it.contains(word)).count() == 1);
    let mut free = BTreeSet::from_iter(0..others.len());
    let mut paired = Vec::new();
    for words in own {
        let rare = Words::from_iter(words.iter().copied().filter(|word| is_rare(word)));
        let shared = |other: &usize| rare.intersection(&others[*other]).count();
        let best = free.iter().copied().max_by_key(shared).filter(|other| shared(other) > 0);
        paired.push(best.and_then(|best| free.take(&best)).map(Paired::With));
    }
    if paired.iter().filter(|it| it.is_none()).count() == free.len() {
        for ((open, words), other) in paired.iter_mut().zip(own).filter(|(it, _)| it.is_none()).zip(free) {
            let is_same = words.iter().all(|word| MARK.is_match(word) || others[other].contains(word));
            *open = Some(if is_same || own.len() == 1 { Paired::With(other) } else { Paired::Doubtful });
        }
    }
    paired
}

/// The one of the `live` maps that has what only one of `items` has, such as the name of a user.
pub fn same_entry<'a>(items: &[Value], index: usize, live: &'a [Value]) -> Option<&'a Value> {
    let [own, others] = [items, live].map(|all| Vec::from_iter(all.iter().map(facts)));
    let is_rare =
        |fact: &&String| [&own, &others].iter().all(|all| all.iter().filter(|it| it.contains(fact)).count() == 1);
    let rare = Vec::from_iter(own[index].iter().filter(is_rare));
    let shared = |at: &usize| rare.iter().filter(|fact| others[*at].contains(fact)).count();
    (0..live.len()).max_by_key(shared).filter(|at| shared(at) > 0).map(|at| &live[at])
}

/// For each of these records, those between it and the one before.
fn above<'a>(indexes: &[usize], record: impl Fn(usize) -> &'a str) -> Vec<Words<'a>> {
    let starts = [0].into_iter().chain(indexes.iter().map(|index| index + 1));
    starts.zip(indexes).map(|(start, end)| (start..*end).map(&record).collect()).collect()
}

/// Its scalars, each with where it is.
fn facts(item: &Value) -> Vec<String> {
    Scalar::all_in(item).into_iter().map(|scalar| format!("{}={}", scalar.field, scalar.text)).collect()
}

fn words(text: &str) -> Words<'_> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

fn same(one: impl Iterator<Item = u8>, other: impl Iterator<Item = u8>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).count()
}

fn found(word: &str) -> LiveWord {
    if word.is_empty() { LiveWord::Absent } else { LiveWord::Found(word.into()) }
}

fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "+/=-_%".contains(c))
}

fn may_stand_for(gap: &Gap, own: &str, word: &str) -> bool {
    if is_unit(own) {
        return unit_at_start(word) == Some(word);
    }
    is_alike(own, word) || is_plain(word) || gap.may_be_escaped && !word.contains('\n') && 3 * word.len() >= own.len()
}

/// Whether `word` could have been made up by the call that made `own`.
fn is_alike(own: &str, word: &str) -> bool {
    own.len() == word.len() && own.lines().count() == word.lines().count() && (is_plain(word) || !is_plain(own))
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
