//! Decides the result of each call of a chart, from where it goes and what the cluster has there.

use jiff::Timestamp;

use super::certificates::{self, Demand, Fate, Issuer, Wanted, canonical_pem};
use super::holes::{KEY_LENGTH, Known, Word};
use super::live_text::{LiveWord, is_unit};
use super::objects::{Place, is_fleeting, is_regenerated};
use crate::model::{Code, FieldPath, Problem, json};
use crate::template::helm::calls::{Answer, Call, Made};

/// One call, in the first rendering and in the second.
pub type CallPair<'a> = (&'a Call, &'a Call);

pub enum Decision {
    /// The cluster has its result.
    Kept(Answer),
    /// It is known where it goes, and it gets a new value there.
    Renewed,
    /// Its result is nowhere as it is. It goes on differing, which shows what derives from it.
    Untraced,
    /// The same, but it cannot be made again for other arguments.
    Unsigned,
}

pub fn known(calls: &[CallPair]) -> Vec<Known> {
    let is_plain = |call: &Call| matches!(call.function.makes, Made::Text | Made::Number | Made::Ciphertext);
    let plain = calls.iter().filter(|(first, second)| is_plain(first) && first.result != second.result);
    let known = |(first, second): &CallPair| Known {
        first: first.result.clone(),
        second: second.result.clone(),
        may_be_escaped: first.function.may_be_escaped(),
    };
    plain.map(known).collect()
}

/// `is_new` says that the rendering is of a new revision.
pub fn decide(calls: &[CallPair], places: &[Place], is_new: bool, now: Timestamp) -> Result<Vec<Decision>, Problem> {
    // Some charts make a key by hashing the time.
    let is_key = |it: &Place| it.is_in_secret() && it.word.first.len() >= KEY_LENGTH && !is_unit(&it.word.first);
    let is_result = |it: &Place| calls.iter().any(|(call, _)| call.result == it.word.first);
    let renews_time = is_new && !places.iter().any(|place| is_key(place) && !is_result(place));
    let mut decisions = Vec::new();
    for &(call, second) in calls {
        let own = places_of(call, second, places);
        decisions.push(match call.function.makes {
            Made::Time if renews_time => Decision::Renewed,
            _ if own.is_empty() => Decision::Untraced,
            Made::Time | Made::Certificate => Decision::Untraced,
            _ if is_regenerated(&own) || is_new && is_fleeting(&own) => Decision::Renewed,
            // There is no telling whether it is of the same text.
            Made::Ciphertext if is_new => Decision::Renewed,
            Made::Hash => Decision::Kept(Answer::HashAmong(found(&own, canonical_hash))),
            _ => choose(call, &own)?,
        });
    }
    decide_certificates(calls, places, is_new, now, &mut decisions);
    Ok(decisions)
}

/// Where the result of a call stands as it is.
pub fn places_of<'a>(call: &Call, second: &Call, places: &'a [Place<'a>]) -> Vec<&'a Place<'a>> {
    let pair = call.key_pair();
    let is_result = |word: &Word| match call.function.makes {
        Made::Hash => word.first.len() == 60 && word.first.get(4..).is_some_and(|it| call.result.ends_with(it)),
        Made::PrivateKey => canonical_pem(&word.first).is_some_and(|pem| pem == call.result),
        Made::Certificate => canonical_pem(&word.first).is_some_and(|pem| pem == pair.cert || pem == pair.key),
        _ => word.first == call.result && word.second == second.result,
    };
    places.iter().filter(|place| is_result(&place.word)).collect()
}

/// The error for something made up that the cluster has, and that cannot be carried over.
pub fn cannot_keep(place: &Place, reason: &str) -> Problem {
    let id = &place.object.id;
    let keys = Vec::from_iter(json::pointer_keys(&place.field.pointer));
    let field = FieldPath::of(&Vec::from_iter(keys.iter().map(String::as_str)));
    let hint = format!(
        "give the chart the value that is in use, in its values or as an existing Secret; to make up a new one, add \
         --regenerate {}/{}",
        id.kind.kind, id.name
    );
    Problem::new(Code::UnstableChart, format!("the chart makes up a value in {field} of {id}, {reason}"))
        .object(id)
        .hint(hint)
}

fn canonical_hash(live: &str) -> Option<String> {
    Some(format!("$2a${}", live.get(4..)?))
}

/// The live values, the most authoritative first.
fn found(places: &[&Place], canonical: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let mut places = places.to_vec();
    places.sort_by_key(|place| std::cmp::Reverse(place.authority()));
    let mut values = Vec::from_iter(places.iter().filter_map(|place| canonical(place.word.found()?)));
    values.dedup();
    values
}

fn choose(call: &Call, places: &[&Place]) -> Result<Decision, Problem> {
    let usable = |place: &Place| match (call.function.makes, place.word.found()?) {
        // The chart may escape it there, although this result happens to have nothing to escape.
        (_, live) if call.function.may_be_escaped() && !place.word.is_whole && live.len() != call.result.len() => None,
        (Made::Number, live) => call.range()?.contains(&live.parse().ok()?).then(|| live.to_owned()),
        // The first line has the type of the key.
        (Made::PrivateKey, live) => canonical_pem(live).filter(|pem| pem.lines().next() == call.result.lines().next()),
        (_, live) => Some(live.to_owned()),
    };
    let values = Vec::from_iter(places.iter().filter_map(|place| Some((*place, usable(place)?))));
    let Some((best, value)) = values.iter().max_by_key(|(place, _)| place.authority()) else {
        if let Some(place) = places.iter().find(|it| it.is_in_secret() && it.word.live == LiveWord::OfOtherEntry) {
            let mut problem = cannot_keep(place, "for an entry that may be renamed, or may take the place of another");
            problem.add_hint("to replace one entry, remove it in one sync, and add the new one in the next");
            return Err(problem);
        }
        let may_be_there = |live: &LiveWord| match live {
            LiveWord::Unclear => true,
            LiveWord::Found(_) => call.function.may_be_escaped(),
            LiveWord::Absent | LiveWord::OfOtherEntry => false,
        };
        let is_unclear = places.iter().any(|place| may_be_there(&place.word.live));
        return Ok(if is_unclear { Decision::Untraced } else { Decision::Renewed });
    };
    let is_rival = |(place, other): &&(&Place, String)| other != value && place.authority() == best.authority();
    match values.iter().find(is_rival) {
        Some((rival, _)) if best.is_in_secret() => {
            Err(cannot_keep(best, &format!("and repeats it in {}, but in the cluster the two differ", rival.object.id)))
        }
        _ => Ok(Decision::Kept(Answer::Fixed(value.clone()))),
    }
}

fn decide_certificates(calls: &[CallPair], places: &[Place], is_new: bool, now: Timestamp, decisions: &mut [Decision]) {
    let indexes = Vec::from_iter((0..calls.len()).filter(|index| calls[*index].0.function.makes == Made::Certificate));
    let mut all = Vec::<Wanted>::new();
    for &index in &indexes {
        let (call, second) = calls[index];
        let own = places_of(call, second, places);
        let pair = call.key_pair();
        let live = |pem: &str| {
            let is_part = |place: &&&Place| canonical_pem(&place.word.first).as_deref() == Some(pem);
            let places = Vec::from_iter(own.iter().filter(is_part).copied());
            (!places.is_empty()).then(|| found(&places, canonical_pem))
        };
        let mut given_key = None;
        if call.function.name.ends_with("WithKey") {
            let given = call.arguments.last().map_or("", json::text);
            given_key = match calls.iter().position(|(other, _)| other.result == given).map(|it| &decisions[it]) {
                Some(Decision::Kept(answer)) => answer.to(&[]),
                Some(Decision::Untraced) => None,
                _ => Some(given.into()),
            };
        }
        let issuer = call.function.issuer().and_then(|at| call.arguments.get(at)).map(|it| json::text(&it["Cert"]));
        let issuer = issuer.map_or(Issuer::Itself, |issuer| {
            let made = all.iter().position(|other| other.call.key_pair().cert == issuer);
            made.map_or(Issuer::Given(issuer.into()), Issuer::Made)
        });
        let names = if call.function.name.starts_with("genCA") { 1 } else { 3 };
        let has_random_names = call.arguments.get(..names) != second.arguments.get(..names);
        let demand = if own.iter().any(|place| place.object.is_frozen) {
            Demand::Keep
        } else if is_regenerated(&own) || has_random_names && is_new {
            Demand::Renew
        } else if has_random_names {
            Demand::AnyNames
        } else {
            Demand::AsAsked
        };
        all.push(Wanted { call, certificates: live(&pair.cert), keys: live(&pair.key), given_key, issuer, demand });
    }
    let fates = certificates::decide(&all, now);
    let mut is_traced = Vec::from_iter(all.iter().map(|it| it.certificates.is_some() || it.keys.is_some()));
    for (position, wanted) in all.iter().enumerate().rev() {
        if let Issuer::Made(issuer) = wanted.issuer {
            is_traced[issuer] |= is_traced[position];
        }
    }
    for (position, fate) in fates.into_iter().enumerate() {
        decisions[indexes[position]] = match fate.result(all[position].call) {
            Some(result) => Decision::Kept(Answer::Fixed(result)),
            None if fate == Fate::Unsigned => Decision::Unsigned,
            None if is_traced[position] => Decision::Renewed,
            None => Decision::Untraced,
        };
    }
}
