//! Renders a chart until what it makes up is what the cluster has.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::kept::Kept;
use super::objects::{self, LiveObject, Place, Surroundings};
use super::results::{self, CallPair, Decision};
use super::untraced;
use crate::model::{Manifest, ObjectId, Problem};
use crate::plan::Occasion;
use crate::template::helm::calls::{Answer, Call, Script};
use crate::template::helm::conversation::Transcript;
use crate::template::helm::output::counterparts;
use crate::template::program::Failure;

/// One run of Helm.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Version {
    #[serde(with = "as_text")]
    pub output: Vec<u8>,
    pub transcript: Transcript,
}

/// Far shorter in JSON than a list of numbers. Output that is not UTF-8 is not stored.
mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, ser::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(str::from_utf8(bytes).map_err(S::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        String::deserialize(deserializer).map(String::into_bytes)
    }
}

/// A chart in its cluster.
pub trait Source {
    fn render(&self, script: Script) -> Result<Version, Failure>;

    /// With their namespaces, and as patches leave them.
    fn objects(&self, output: &[u8]) -> Vec<Manifest>;

    fn read(&self, manifest: &Manifest, id: &ObjectId) -> Result<LiveObject, Problem>;

    /// Whether what it has is to be made up anew.
    fn is_regenerated(&self, id: &ObjectId) -> bool;
}

/// The version to use in place of `first`.
pub fn keep(source: &dyn Source, first: Version, occasion: &Occasion) -> Result<(Version, Kept), Failure> {
    if first.transcript.calls.is_empty() {
        return Ok((first, Kept::default()));
    }
    let vary = |answer: fn(&Call) -> Answer| {
        source.render(first.transcript.calls.iter().map(|call| (call.function, answer(call))).collect())
    };
    // The chart may parse its keys.
    let second = vary(Call::cheap_other_answer).or_else(|_| vary(Call::other_answer))?;
    if second.output == first.output {
        return Ok((first, Kept::default()));
    }
    let surroundings = Surroundings {
        occasion,
        is_regenerated: &|id| source.is_regenerated(id),
        read: &|manifest, id| source.read(manifest, id),
    };
    let compare = |manifests: &[Manifest], second: &Version| {
        surroundings
            .compare(manifests, &counterparts(manifests, source.objects(&second.output)))
            .map_err(Failure::Other)
    };
    let mut manifests = source.objects(&first.output);
    let random = compare(&manifests, &second)?;
    let calls = pairs(&first, &second);
    let places = objects::places(&random, &results::known(&calls));
    let decisions = results::decide(&calls, &places, occasion.is_new, Timestamp::now()).map_err(Failure::Other)?;

    let mut version = first.clone();
    let mut untraced = Vec::new();
    let mut known = Vec::new();
    let mut follows_untraced = Vec::new();
    if random.iter().flat_map(|object| &object.fields).any(|field| field.live.is_some()) {
        let script = first_script(&calls, &decisions);
        if decisions.iter().any(|decision| matches!(decision, Decision::Kept(_))) {
            version = source.render(script.clone())?;
            manifests = source.objects(&version.output);
        }
        let is_untraced = |decision: &Decision| matches!(decision, Decision::Untraced | Decision::Unsigned);
        if decisions.iter().any(is_untraced) {
            let other = if decisions.iter().all(is_untraced) {
                second.clone()
            } else {
                source.render(second_script(&calls, &decisions, script, &version))?
            };
            untraced = compare(&manifests, &other)?;
            let calls = pairs(&version, &other);
            known = results::known(&calls);
            follows_untraced = calls.iter().map(|(one, other)| one.arguments != other.arguments).collect();
        }
    }
    let mut kept = Kept::default();
    for (index, (pair, last)) in calls.iter().zip(&version.transcript.calls).enumerate() {
        let decision = if follows_untraced.get(index) == Some(&true) { &Decision::Untraced } else { &decisions[index] };
        kept.note_call(&results::places_of(pair.0, pair.1, &places), decision, last);
    }
    for place in places.iter().filter(|place| place.is_in_secret()) {
        kept.note_word(&place.word.first, &places);
    }
    let notes = &mut version.transcript.notes;
    let mut texts = untraced::copy(&untraced, &known, occasion.is_new, notes, &mut kept).map_err(Failure::Other)?;
    for (object, manifest) in random.iter().filter_map(|object| Some((object, manifests.get(object.index)?))) {
        let edited = kept.add_edit(object, manifest, texts.remove(&object.index).unwrap_or_default());
        kept.note_new_keys(object, &edited, &places, &first.transcript.calls);
    }
    let is_new = |place: &Place| !place.field.is_metadata() && place.word.found().is_none();
    kept.has_new_values = places.iter().any(is_new) || !kept.made_up.renewed.is_empty() || kept.changes_configuration;
    kept.made_up.kept.retain(|id| !kept.made_up.renewed.contains(id));
    Ok((version, kept))
}

/// As long as the two make the same calls.
fn pairs<'a>(first: &'a Version, second: &'a Version) -> Vec<CallPair<'a>> {
    let both = first.transcript.calls.iter().zip(&second.transcript.calls);
    both.take_while(|(first, second)| first.function == second.function).collect()
}

fn first_script(calls: &[CallPair], decisions: &[Decision]) -> Script {
    let answer = |((call, _), decision): (&CallPair, &Decision)| {
        let answer = match decision {
            Decision::Kept(answer) => answer.clone(),
            Decision::Renewed | Decision::Untraced => Answer::SameAs((*call).clone()),
            Decision::Unsigned => Answer::Fixed(call.result.clone()),
        };
        (call.function, answer)
    };
    calls.iter().zip(decisions).map(answer).collect()
}

/// It differs from the `script` that gave `version` only for what is not traced.
fn second_script(calls: &[CallPair], decisions: &[Decision], mut script: Script, version: &Version) -> Script {
    for (index, last) in version.transcript.calls.iter().enumerate().take(calls.len()) {
        let (_, second) = calls[index];
        let (_, answer) = &mut script[index];
        match &decisions[index] {
            Decision::Kept(Answer::Fixed(_)) => {}
            Decision::Kept(_) | Decision::Renewed => *answer = Answer::SameAs(last.clone()),
            Decision::Untraced | Decision::Unsigned => *answer = Answer::Fixed(second.result.clone()),
        }
    }
    script
}
