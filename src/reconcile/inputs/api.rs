//! Eno's Synthesizers and Compositions, as far as inputs go.

use super::entry::Entry;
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
