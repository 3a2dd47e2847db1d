//! Renders a chart until what it makes up is what the cluster has.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use super::holes::{DISTINCTIVE, LiveWord};
use super::objects::{self, LiveObject, Place, RandomObject, Surroundings, is_fleeting, is_regenerated};
use super::results::{self, CallPair, Decision, cannot_keep};
use crate::model::kind::CONFIG_MAP;
use crate::model::{MadeUp, Manifest, ObjectId, Problem, json};
use crate::plan::Occasion;
use crate::template::helm::calls::{Answer, Made, Script, other_alphanumeric};
use crate::template::helm::conversation::Transcript;
use crate::template::helm::output::counterparts;
use crate::template::placeholder;
use crate::template::program::Failure;

/// One run of Helm.
#[derive(Clone, Default)]
pub struct Version {
    pub output: Vec<u8>,
    pub transcript: Transcript,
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

/// What has to be done to the objects of a version, and what there is to say of them.
#[derive(Clone, Default)]
pub struct Kept {
    pub edits: Vec<Edit>,
    pub made_up: MadeUp,
    pub random_names: Vec<ObjectId>,
    /// What has gone into Secrets.
    pub secrets: Vec<String>,
    /// A Secret or a ConfigMap gets another value, so Pods need the new annotations that make them restart.
    pub changes_configuration: bool,
}

/// For one object, by the name that it has in the output.
#[derive(Clone)]
pub struct Edit {
    pub id: ObjectId,
    pub random_fields: Vec<String>,
    /// Each JSON pointer, with the value that is rendered there and the one that it gets.
    pub values: Vec<(String, Value, Value)>,
}

impl Edit {
    /// A field that is not as it was rendered has been patched since.
    pub fn apply(&self, manifest: &mut Manifest) {
        let namespace = manifest.body["metadata"]["namespace"].clone();
        for (pointer, rendered, value) in &self.values {
            if let Some(field) = manifest.body.pointer_mut(pointer).filter(|field| *field == rendered) {
                field.clone_from(value);
            }
        }
        let metadata = &manifest.body["metadata"];
        manifest.name = json::text(&metadata["name"]).into();
        if metadata["namespace"] != namespace {
            manifest.namespace = metadata["namespace"].as_str().map(Into::into);
        }
        manifest.random_fields.clone_from(&self.random_fields);
    }
}

/// The version to use in place of `first`.
pub fn keep(source: &dyn Source, first: Version, occasion: &Occasion) -> Result<(Version, Kept), Failure> {
    if first.transcript.calls.is_empty() {
        return Ok((first, Kept::default()));
    }
    let second = source.render(first.transcript.calls.iter().map(|it| (it.function, it.other_answer())).collect())?;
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

    let mut kept = Kept::default();
    let mut version = first.clone();
    let mut untraced = Vec::new();
    let mut known = Vec::new();
    if random.iter().flat_map(|object| &object.fields).any(|field| field.live.is_some()) {
        let script = first_script(&calls, &decisions);
        if decisions.iter().any(|decision| matches!(decision, Decision::Kept(_))) {
            version = source.render(script.clone())?;
            manifests = source.objects(&version.output);
        }
        if decisions.iter().all(|decision| matches!(decision, Decision::Untraced)) {
            untraced = compare(&manifests, &second)?;
            known = results::known(&calls);
        } else if may_differ(&decisions) {
            let other = source.render(second_script(&calls, &decisions, script, &version))?;
            untraced = compare(&manifests, &other)?;
            known = results::known(&pairs(&version, &other));
        }
    }
    let mut values =
        copy_untraced(&untraced, &known, occasion.is_new, &mut version, &mut kept).map_err(Failure::Other)?;
    for ((call, second), last) in calls.iter().zip(&version.transcript.calls) {
        let own = results::places_of(call, second, &places);
        let result = if call.function.makes == Made::Certificate { last.key_pair().key } else { last.result.clone() };
        let is_secret = own.iter().any(|place| place.is_in_secret()) && !own.iter().any(|place| place.field.is_name());
        if is_secret && result.len() >= DISTINCTIVE && call.function.makes != Made::Time {
            kept.secrets.push(result);
        }
    }
    for ((call, second), (decision, last)) in calls.iter().zip(decisions.iter().zip(&version.transcript.calls)) {
        let is_kept = match decision {
            Decision::Kept(Answer::HashAmong(hashes)) => hashes.iter().any(|hash| last.result.ends_with(hash)),
            Decision::Kept(_) => true,
            Decision::Renewed => false,
            Decision::Untraced | Decision::Unsigned => continue,
        };
        for place in results::places_of(call, second, &places) {
            note(place, is_kept, &mut kept);
        }
    }
    for object in &random {
        let Some(manifest) = manifests.get(object.index) else { continue };
        let mut edit = Edit {
            id: manifest.id(),
            random_fields: object.fields.iter().map(|field| field.pointer.clone()).collect(),
            values: Vec::new(),
        };
        let mut body = manifest.body.clone();
        for (pointer, text) in values.remove(&object.index).unwrap_or_default() {
            let Some(field) = body.pointer_mut(&pointer) else { continue };
            let value: Value =
                if field.is_string() { text.into() } else { serde_json::from_str(&text).unwrap_or(text.into()) };
            edit.values.push((pointer, std::mem::replace(field, value.clone()), value));
        }
        if object.fields.iter().any(|field| field.is_name()) {
            let id = Manifest::without_source(body).id();
            kept.random_names.push(ObjectId { namespace: id.namespace.or(manifest.namespace.clone()), ..id });
        }
        kept.edits.push(edit);
    }
    kept.made_up.kept.retain(|id| !kept.made_up.renewed.contains(id));
    Ok((version, kept))
}

/// For a preview, which has no cluster to keep anything from. `seconds` are the objects of another rendering.
pub fn placeholders(firsts: &[Manifest], seconds: Vec<Manifest>) -> Kept {
    let mut kept = Kept::default();
    for (first, second) in firsts.iter().zip(counterparts(firsts, seconds)) {
        if !second.is_null() && first.body != second {
            let mut body = first.body.clone();
            placeholder::replace_random(&mut body, &second);
            let change = |edit: &json_patch::PatchOperation| {
                // A key that is random goes from its map.
                let path = edit.path();
                let path = if body.pointer(path.as_str()).is_some() { path } else { path.parent()? };
                Some((
                    path.to_string(),
                    first.body.pointer(path.as_str())?.clone(),
                    body.pointer(path.as_str())?.clone(),
                ))
            };
            let mut values = Vec::from_iter(json_patch::diff(&first.body, &body).iter().filter_map(change));
            values.sort_by_key(|(pointer, ..)| pointer.len());
            kept.edits.push(Edit { id: first.id(), random_fields: Vec::new(), values });
        }
    }
    kept
}

/// As long as the two make the same calls.
fn pairs<'a>(first: &'a Version, second: &'a Version) -> Vec<CallPair<'a>> {
    let both = first.transcript.calls.iter().zip(&second.transcript.calls);
    both.take_while(|(first, second)| first.function == second.function).collect()
}

/// A hash that is kept may be of a password that is not traced.
fn may_differ(decisions: &[Decision]) -> bool {
    decisions.iter().any(|decision| matches!(decision, Decision::Untraced | Decision::Unsigned))
}

fn first_script(calls: &[CallPair], decisions: &[Decision]) -> Script {
    let answer = |((call, _), decision): (&CallPair, &Decision)| {
        let answer = match decision {
            Decision::Kept(answer) => answer.clone(),
            Decision::Renewed | Decision::Untraced => Answer::Again((*call).clone()),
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
            Decision::Kept(_) | Decision::Renewed => *answer = Answer::Again(last.clone()),
            Decision::Untraced if second.function.makes == Made::Text => *answer = last.other_answer(),
            Decision::Untraced => *answer = Answer::Again(second.clone()),
            Decision::Unsigned => *answer = Answer::Fixed(second.result.clone()),
        }
    }
    script
}

/// The new texts of fields, by the position of their object.
type Texts = BTreeMap<usize, Vec<(String, String)>>;

/// Takes from the cluster what the chart has made of a result, such as its hash or its lower case.
fn copy_untraced(
    random: &[RandomObject],
    known: &[super::holes::Known],
    is_new: bool,
    version: &mut Version,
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
        let unclear = own.iter().find(|place| place.is_in_secret() && place.word.live == LiveWord::Unclear);
        if let Some(place) = unclear.filter(|_| is_new && !is_renewed && live.is_none()) {
            return Err(cannot_keep(place, "and that field has changed too much to tell where the value in use is"));
        }
        for place in own {
            note(place, !is_renewed && (live.is_some() || unclear.is_some()), kept);
        }
        let last = live.filter(|_| !is_renewed).unwrap_or(&word.0);
        if word.0.len() >= DISTINCTIVE {
            version.transcript.notes = version.transcript.notes.replace(&word.0, last);
        }
        if is_in_secret && !is_fleeting(own) && last.len() >= DISTINCTIVE {
            kept.secrets.push(last.into());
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
                is_unclear |= word.live == LiveWord::Unclear && elsewhere.is_none();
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

fn note(place: &Place, is_kept: bool, kept: &mut Kept) {
    let RandomObject { id, is_in_cluster, is_hook, is_frozen, .. } = place.object;
    let all: &mut BTreeSet<_> = if is_kept { &mut kept.made_up.kept } else { &mut kept.made_up.renewed };
    if *is_in_cluster && !is_frozen || is_kept && place.word.found().is_some() && !place.field.is_name() {
        all.insert(id.clone());
    }
    let is_configuration = (id.kind.is_secret() || id.kind == CONFIG_MAP) && !place.field.is_metadata();
    kept.changes_configuration |= !is_kept && !is_frozen && is_configuration && (*is_in_cluster || !is_hook);
}
