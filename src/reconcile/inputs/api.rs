//! Eno's Synthesizers and Compositions as far as inputs go, and the entries of `status.inputRevisions`.

use std::num::IntErrorKind;

use serde::Serialize;
use serde_json::{Value, json};

use crate::model::{Gvk, Live, Problem};
use crate::reconcile::field::{self, Field, Malformed};

const API_VERSION: &str = "eno.azure.io/v1";

pub struct Synthesizer<'a> {
    pub object: &'a Live,
    pub refs: Vec<Ref>,
}

/// An input that a Synthesizer asks for.
pub struct Ref {
    pub key: String,
    pub gvk: Gvk,
    /// The object that all its Compositions share.
    pub implicit: Option<Address>,
    pub optional: bool,
    pub defer: bool,
}

#[derive(Clone, PartialEq)]
pub struct Address {
    /// Never defaulted to the Composition's.
    pub namespace: Option<String>,
    pub name: String,
}

pub struct Composition<'a> {
    pub object: &'a Live,
    pub synthesizer: String,
    bindings: Vec<(String, Address)>,
    pub entries: Vec<Entry>,
    /// The inputs of the synthesis in flight, or else of the current one.
    pub baseline: Option<Vec<Entry>>,
}

impl<'a> Synthesizer<'a> {
    pub fn gvk() -> Gvk {
        Gvk::new(API_VERSION, "Synthesizer")
    }

    pub fn read(object: &'a Live) -> Result<Self, Problem> {
        field::read(object, |root| Ok(Self { object, refs: root.at("spec.refs")?.each(Ref::read)? }))
    }
}

impl Ref {
    fn read(item: &Field) -> Result<Self, Malformed> {
        let resource = item.at("resource")?;
        let text = |key| resource.at(key)?.text();
        Ok(Self {
            key: item.at("key")?.text()?,
            gvk: Gvk { group: text("group")?, version: text("version")?, kind: text("kind")? },
            implicit: Some(Address::read(&resource)?).filter(|address| !address.name.is_empty()),
            optional: item.at("optional")?.flag()?.unwrap_or(false),
            defer: item.at("defer")?.flag()?.unwrap_or(false),
        })
    }
}

impl Address {
    fn read(resource: &Field) -> Result<Self, Malformed> {
        let namespace = Some(resource.at("namespace")?.text()?).filter(|namespace| !namespace.is_empty());
        Ok(Self { namespace, name: resource.at("name")?.text()? })
    }
}

impl<'a> Composition<'a> {
    pub fn gvk() -> Gvk {
        Gvk::new(API_VERSION, "Composition")
    }

    pub fn read(object: &'a Live) -> Result<Self, Problem> {
        field::read(object, |root| {
            let binding = |item: &Field| Ok((item.at("key")?.text()?, Address::read(&item.at("resource")?)?));
            let entries = |holder: &Field| holder.at("inputRevisions")?.each(Entry::read);
            let syntheses = [root.at("status.inFlightSynthesis")?, root.at("status.currentSynthesis")?];
            Ok(Self {
                object,
                synthesizer: root.at("spec.synthesizer.name")?.text()?,
                bindings: root.at("spec.bindings")?.each(binding)?,
                entries: entries(&root.at("status")?)?,
                baseline: syntheses.iter().find(|synthesis| synthesis.is_present()).map(entries).transpose()?,
            })
        })
    }

    pub fn binding(&self, key: &str) -> Option<&Address> {
        self.bindings.iter().find(|(bound, _)| bound == key).map(|(_, address)| address)
    }
}

pub const IGNORE_SIDE_EFFECTS: &str = "eno.azure.io/ignore-side-effects";

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub version: Version,
    /// As stored, with whatever else it holds.
    pub body: Value,
}

/// What an input's metadata says of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub resource_version: String,
    pub revision: Option<i64>,
    pub synthesizer_generation: Option<i64>,
    pub composition_generation: Option<i64>,
    pub ignore_side_effects: Option<bool>,
}

impl Entry {
    fn read(item: &Field) -> Result<Self, Malformed> {
        let version = Version {
            resource_version: item.at("resourceVersion")?.text()?,
            revision: item.at("revision")?.integer()?,
            synthesizer_generation: item.at("synthesizerGeneration")?.integer()?,
            composition_generation: item.at("compositionGeneration")?.integer()?,
            ignore_side_effects: item.at("ignoreSideEffects")?.flag()?,
        };
        Ok(Self { key: item.at("key")?.text()?, version, body: item.value.clone() })
    }

    pub fn of(key: &str, input: &Live) -> Self {
        let number = |name| input.annotation(name).and_then(integer);
        let version = Version {
            resource_version: input.meta.resource_version.clone(),
            revision: number("eno.azure.io/revision"),
            synthesizer_generation: number("eno.azure.io/synthesizer-generation"),
            composition_generation: number("eno.azure.io/composition-generation"),
            ignore_side_effects: input.annotation(IGNORE_SIDE_EFFECTS).and_then(boolean),
        };
        // Merging leaves out the fields that have no value.
        let mut body = json!({"key": key});
        json_patch::merge(&mut body, &json!(version));
        Self { key: key.into(), version, body }
    }
}

impl Version {
    /// Whether Eno would synthesize again for this, given what the last synthesis saw of the same input.
    pub fn is_change_from(&self, baseline: Option<&Self>) -> bool {
        match baseline {
            None => self.ignore_side_effects == Some(false),
            Some(baseline) => self.ignore_side_effects != Some(true) && self.is_newer_than(baseline),
        }
    }

    fn is_newer_than(&self, old: &Self) -> bool {
        if let Some((new, old)) = self.revision.zip(old.revision) {
            return new > old;
        }
        if self.resource_version == old.resource_version {
            return old.ignore_side_effects == Some(true) && self.ignore_side_effects != Some(true);
        }
        let number = |version: &Self| version.resource_version.parse::<i128>().ok();
        number(self).zip(number(old)).is_none_or(|(new, old)| new > old)
    }
}

fn integer(text: &str) -> Option<i64> {
    // Parsing reports an overflow before it has seen the rest of the text.
    let is_decimal = text.strip_prefix(['+', '-']).unwrap_or(text).bytes().all(|byte| byte.is_ascii_digit());
    match text.parse::<i64>().map_err(|error| *error.kind()) {
        Ok(number) => Some(number).filter(|number| *number != 0),
        Err(IntErrorKind::PosOverflow) if is_decimal => Some(i64::MAX),
        Err(IntErrorKind::NegOverflow) if is_decimal => Some(i64::MIN),
        Err(_) => None,
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn annotations_are_read_as_eno_reads_them() {
        for (text, number) in [
            ("12", Some(12)),
            ("+12", Some(12)),
            ("-3", Some(-3)),
            ("0", None),
            ("", None),
            (" 1", None),
            ("1.0", None),
            ("99999999999999999999", Some(i64::MAX)),
            ("-99999999999999999999", Some(i64::MIN)),
            ("99999999999999999999x", None),
        ] {
            assert_eq!(integer(text), number, "{text:?}");
        }
        assert_eq!(["T", "0", "FALSE", "tRUE", "yes"].map(boolean), [Some(true), Some(false), Some(false), None, None]);
    }

    #[test]
    fn changes_since_the_last_synthesis() {
        let at = |resource_version: &str, revision, ignore_side_effects| Version {
            resource_version: resource_version.into(),
            revision,
            ignore_side_effects,
            ..Version::default()
        };
        for (baseline, entry, changed) in [
            (None, at("5", None, None), false),
            (None, at("5", None, Some(false)), true),
            (Some(at("9", None, None)), at("10", None, None), true),
            (Some(at("10", None, None)), at("9", None, None), false),
            (Some(at("9", None, None)), at("10", None, Some(true)), false),
            (Some(at("x", None, None)), at("1", None, None), true),
            (Some(at("9", Some(2), None)), at("10", Some(2), None), false),
            (Some(at("9", Some(2), None)), at("8", Some(3), None), true),
            (Some(at("9", Some(2), None)), at("10", None, None), true),
            (Some(at("9", None, None)), at("9", None, None), false),
            (Some(at("9", None, Some(true))), at("9", None, None), true),
        ] {
            assert_eq!(entry.is_change_from(baseline.as_ref()), changed, "{baseline:?} to {entry:?}");
        }
    }
}
