//! Where two renderings of a text differ.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::live_text::{Gap, LiveWord, fill, is_unit, unit_at_start};
use crate::model::Secrets;

/// A shorter text occurs by chance.
pub const DISTINCTIVE: usize = 6;
/// A text of this length in a Secret is taken for a key.
pub const KEY_LENGTH: usize = 16;

/// The results of one call in the two renderings.
pub struct Known {
    pub first: String,
    pub second: String,
    /// It may have any character, so the chart may have escaped it. `second` has none that is ever escaped.
    pub may_be_escaped: bool,
}

/// A part of a text that differs between the two renderings.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub first: String,
    pub second: String,
    pub live: LiveWord,
    /// It is all of its field, however that is encoded.
    pub is_whole: bool,
}

struct Hole {
    first: Range<usize>,
    second: Range<usize>,
    may_be_escaped: bool,
}

/// Gives `first` with each word for which `visit` has a replacement. It looks into base64.
pub fn rewrite(
    (first, second): (&str, &str),
    live: Option<&str>,
    known: &[Known],
    visit: &mut dyn FnMut(Word) -> Option<String>,
) -> String {
    let holes = find(first, second, known);
    let gaps =
        Vec::from_iter(holes.iter().map(|hole| Gap { at: hole.first.clone(), may_be_escaped: hole.may_be_escaped }));
    let lives = live.map_or(vec![LiveWord::Absent; holes.len()], |live| fill(first, &gaps, live));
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

pub fn decode(word: &str) -> Option<String> {
    let text = String::from_utf8(STANDARD.decode(word).ok()?).ok()?;
    (!text.contains(|c: char| c.is_control() && !c.is_whitespace())).then_some(text)
}

/// `None` if the word is no text in base64.
fn rewrite_encoded(word: &Word, known: &[Known], visit: &mut dyn FnMut(Word) -> Option<String>) -> Option<String> {
    if known.iter().any(|it| it.first == word.first || it.may_be_escaped && it.second == word.second) {
        return None;
    }
    let first = decode(&word.first)?;
    let second = decode(&word.second)?;
    let live = match &word.live {
        LiveWord::Found(live) => Some(decode(live)?),
        LiveWord::Absent => None,
        LiveWord::Unclear | LiveWord::OfOtherEntry => return None,
    };
    let mut visit = |inner: Word| visit(Word { is_whole: inner.is_whole && word.is_whole, ..inner });
    Some(STANDARD.encode(rewrite((&first, &second), live.as_deref(), known, &mut visit)))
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
            (Some(([a, b], may_be_escaped)), _) => Hole { first: one..one + a, second: two..two + b, may_be_escaped },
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
            let is_known = |at: &Range<usize>| known.iter().any(|it| it.first == first[at.clone()]);
            if is_known(&last.first) || is_known(&hole.first) || last.may_be_escaped || hole.may_be_escaped {
                holes.push(last);
            } else {
                hole = Hole { first: last.first.start..one, second: last.second.start..two, may_be_escaped: false };
            }
        }
        holes.push(hole);
    }
    holes
}

/// The lengths of a result or a unit that both texts begin with and that differs, and whether it may be escaped.
fn whole_value([first, second]: [&str; 2], known: &[Known]) -> Option<([usize; 2], bool)> {
    let is_here =
        |it: &&Known| it.first.len() >= DISTINCTIVE && first.starts_with(&it.first) && second.starts_with(&it.second);
    if let Some(known) = known.iter().filter(is_here).max_by_key(|it| it.first.len()) {
        return Some(([known.first.len(), known.second.len()], known.may_be_escaped));
    }
    for known in known.iter().filter(|it| it.may_be_escaped && it.first.len() >= DISTINCTIVE) {
        let plain = known.second.trim_end_matches('=');
        if let Some(after) = second.strip_prefix(plain) {
            // Escaping makes nothing shorter, and what follows it is the same.
            let line = first.find('\n').unwrap_or(first.len());
            let same = |end: &usize| first[*end..].bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count();
            let ends = (plain.len().min(line)..=line).rev().filter(|end| first.is_char_boundary(*end));
            let end = if after.is_empty() { Some(line) } else { ends.max_by_key(same) };
            return Some(([end?, plain.len()], true));
        }
    }
    let a = unit_at_start(first)?;
    let b = unit_at_start(second)?;
    (a != b).then_some(([a.len(), b.len()], false))
}

/// The word in which the texts begin to differ `at`, and which began `back` bytes before that.
fn differing_word(first: &str, second: &str, at: [usize; 2], back: usize) -> Hole {
    let rests = [&first[at[0]..], &second[at[1]..]];
    let lengths =
        |is_part: &dyn Fn(char) -> bool| rests.map(|rest| rest.len() - rest.trim_start_matches(is_part).len());
    let hole = |back: usize, [a, b]: [usize; 2]| Hole {
        first: at[0] - back..at[0] + a,
        second: at[1] - back..at[1] + b,
        may_be_escaped: false,
    };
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

#[cfg(test)]
mod tests {
    use super::*;

    const UUID: [&str; 2] = ["0a1b2c3d-0a1b-0a1b", "1b2c3d4e-1b2c-1b2c"];

    /// Each `*` is made up. A word that is absent becomes `new`, and one that is unclear `?`.
    fn kept(pattern: &str, [first, second]: [&str; 2], is_known: bool, live: &str) -> String {
        let known = Vec::from_iter(is_known.then(|| Known {
            first: first.into(),
            second: second.into(),
            may_be_escaped: false,
        }));
        let mut visit = |word: Word| {
            Some(match word.live {
                LiveWord::Found(live) => live,
                LiveWord::Absent => "new".into(),
                LiveWord::Unclear | LiveWord::OfOtherEntry => "?".into(),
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
            ("key * end", "key(LiveWord99)", "key ? end"),
            ("db_host: new\ndb_pw: *\n", "db_host: old\n", "db_host: new\ndb_pw: new\n"),
            ("x: 1\ndb_password: *\n", "x: 2\ndb_pass: LiveWord99\n", "x: 1\ndb_password: LiveWord99\n"),
            ("é*é", "éLiveWord99é!", "éLiveWord99é"),
        ] {
            for is_known in [true, false] {
                assert_eq!(kept(pattern, ["Abcdefgh12", "Bcdeahij23"], is_known, live), expected, "{pattern}");
            }
        }
    }

    #[test]
    fn each_user_of_a_list_keeps_their_own() {
        let formats = [
            ("USER:WORD", "\n"),
            ("USER:WORD", ","),
            ("user=USER password=WORD", "\n"),
            ("[USER]\nrole = a\npassword = WORD", "\n"),
            ("- password: WORD\n  user: USER", "\n"),
            ("USER:\n  password: WORD", "\n"),
            (r#"{"password":"WORD","user":"USER"}"#, ","),
        ];
        for (format, separator) in formats {
            for (old, new) in [("al bo", "bo al"), ("al bo", "bo"), ("bo", "al bo"), ("al bo cy", "cy di bo al")] {
                let list = |users: &str, word: &dyn Fn(&str) -> String| {
                    let entries =
                        users.split(' ').map(|user| format.replace("USER", user).replace("WORD", &word(user)));
                    let text = Vec::from_iter(entries).join(separator);
                    if format.starts_with('{') { format!("[{text}]") } else { text }
                };
                let live = |user: &str| if old.contains(user) { format!("LiveWord{user}") } else { "new".into() };
                let found = kept(&list(new, &|_| "*".into()), ["Abcdefgh12", "Bcdeahij23"], true, &list(old, &live));
                assert_eq!(found, list(new, &live));
            }
            for (old, new) in [("al bo", "al cy"), ("al bo", "cy al"), ("al bo", "cy"), ("bo", "cy di")] {
                let list = |users: &str, word: &str| {
                    let entry = |user| format.replace("WORD", word).replace("USER", user);
                    let text = Vec::from_iter(users.split(' ').map(entry)).join(separator);
                    if format.starts_with('{') { format!("[{text}]") } else { text }
                };
                let found = kept(&list(new, "*"), ["Abcdefgh12", "Bcdeahij23"], true, &list(old, "LiveWordUSER"));
                assert!(!found.contains("LiveWordbo"), "{found}");
                assert_eq!(found.matches("LiveWordal").count(), new.matches("al").count(), "{found}");
            }
        }
    }

    #[test]
    fn a_text_of_any_characters_is_found_however_it_is_escaped() {
        let escapes: [fn(&str) -> String; 3] = [
            |text| percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string(),
            |text| text.replace('\\', r"\\").replace('"', "\\\""),
            |text| text.replace('\'', "''"),
        ];
        let mut random = fastrand::Rng::with_seed(26);
        for round in 0..3000 {
            let escape = escapes[round % 3];
            let pattern = ["db://u:*@HOST/db", r#"{"password":"*","url":"HOST"}"#, "host: HOST\npw: '*'\n"][round % 3];
            let [first, live] =
                [(); 2].map(|()| String::from_iter((0..23).map(|_| random.char(' '..='~')).chain(['z'])));
            let second = "x".repeat(24);
            let text = |word: &str, host| pattern.replace("HOST", host).replace('*', word);
            let known = [Known { first: first.clone(), second: second.clone(), may_be_escaped: true }];
            let texts = (&*text(&escape(&first), "new"), &*text(&second, "new"));
            for host in ["new", "old"] {
                let mut keep = |word: Word| word.found().map(String::from);
                let kept = rewrite(texts, Some(&text(&escape(&live), host)), &known, &mut keep);
                assert_eq!(kept, text(&escape(&live), "new"), "{first}");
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
        assert_eq!(
            kept("*", [&first, &second], false, &encode("app", "LiveWord99", "old")),
            encode("shop", "LiveWord99", "new")
        );
    }

    #[test]
    fn any_texts_are_taken_apart_and_put_together_again() {
        const PARTS: [&str; 14] =
            ["a", "B7", "é", "\n", " ", "=", "/", "-", ":", "YWJj", "Abcdefgh", "2026-01-02T03:04:05Z", "$", "+"];
        let mut random = fastrand::Rng::with_seed(26);
        let known =
            [false, true].map(|may_be_escaped| Known { first: "Abcdefgh".into(), second: "B7".into(), may_be_escaped });
        for _ in 0..5000 {
            let [first, second, live] =
                [(); 3].map(|()| String::from_iter((0..random.usize(..9)).map(|_| PARTS[random.usize(..PARTS.len())])));
            assert_eq!(rewrite((&first, &second), Some(&live), &known, &mut |_| None), first);
            assert_eq!(rewrite((&first, &second), None, &known, &mut |word| Some(word.second)), second);
        }
    }
}
