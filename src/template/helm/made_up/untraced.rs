//! Takes from the cluster what a chart has made of a result, such as its hash or its lower case.

use std::collections::BTreeMap;

use super::holes::{DISTINCTIVE, Known};
use super::kept::Kept;
use super::objects::{self, RandomObject, is_fleeting, is_regenerated};
use super::results::cannot_keep;
use crate::model::Problem;
use crate::template::helm::calls::other_alphanumeric;

/// The new texts of fields, by the position of their object.
pub type Texts = BTreeMap<usize, Vec<(String, String)>>;

/// `random` are the objects that still differ once every result that can be traced is settled.
pub fn copy(
    random: &[RandomObject],
    known: &[Known],
    is_new: bool,
    notes: &mut String,
    kept: &mut Kept,
) -> Result<Texts, Problem> {
    let places = objects::places(random, known);
    let mut by_word = BTreeMap::<_, Vec<_>>::new();
    for place in &places {
        by_word.entry((place.word.first.clone(), place.word.second.clone())).or_default().push(place);
    }
    let mut staying = BTreeMap::new();
    for (word, own) in &by_word {
        let is_in_secret = own.iter().any(|place| place.is_in_secret());
        let is_renewed = is_regenerated(own) || is_new && (is_fleeting(own) || !is_in_secret && is_checksum(word));
        let best = own.iter().filter(|place| place.word.found().is_some()).max_by_key(|place| place.authority());
        let live = best.and_then(|place| place.word.found());
        let unclear = own.iter().find(|place| place.is_in_secret() && place.word.live.is_unclear());
        if is_new
            && !is_renewed
            && live.is_none()
            && let Some(place) = unclear
        {
            return Err(cannot_keep(place, "and that field has changed too much to tell where the value in use is"));
        }
        for place in own {
            kept.note(place, !is_renewed && (live.is_some() || unclear.is_some()));
        }
        let last = if is_renewed { &word.0 } else { live.unwrap_or(&word.0) };
        if word.0.len() >= DISTINCTIVE {
            *notes = notes.replace(&word.0, last);
        }
        if is_in_secret && !is_fleeting(own) && last.len() >= DISTINCTIVE {
            kept.secrets.extend([last.into(), word.0.clone()]);
            kept.note_derived(last);
        }
        if !is_renewed {
            staying.insert(word, live);
        }
    }
    let mut texts = Texts::new();
    for object in random {
        for field in &object.fields {
            let mut is_unclear = false;
            let text = field.rewrite(known, &mut |word| {
                let elsewhere = *staying.get(&(word.first.clone(), word.second.clone()))?;
                is_unclear |= word.live.is_unclear() && elsewhere.is_none();
                // A short word may equal another by chance.
                let own = if word.first.len() < DISTINCTIVE || field.is_metadata() { word.found() } else { None };
                own.or(elsewhere).map(String::from)
            });
            let text = if is_unclear && !is_new { field.live.clone().unwrap_or(text) } else { text };
            texts.entry(object.index).or_default().push((field.pointer.clone(), text));
        }
    }
    Ok(texts)
}

/// Whether a word is a hash, which may well cover values of the user's too.
fn is_checksum((first, second): &(String, String)) -> bool {
    let is_hex = |word: &str| word.len() >= 8 && word.chars().all(|c| c.is_ascii_hexdigit());
    is_hex(first) && is_hex(second) && first.chars().map(other_alphanumeric).ne(second.chars())
}
