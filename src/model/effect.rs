//! What a change does to what is running, beyond the fields that it changes, and a Template's policy on that.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ObjectId, Secrets};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum EffectType {
    DataLoss,
    Downtime,
    BrokenReference,
    PodRejected,
    Access,
    StaleConfig,
    Restart,
}

impl EffectType {
    /// The gravest first.
    pub const NAMES: [(&str, Self); 7] = [
        ("data-loss", Self::DataLoss),
        ("downtime", Self::Downtime),
        ("broken-reference", Self::BrokenReference),
        ("pod-rejected", Self::PodRejected),
        ("access", Self::Access),
        ("stale-config", Self::StaleConfig),
        ("restart", Self::Restart),
    ];
}

impl fmt::Display for EffectType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(Self::NAMES.iter().find(|(_, it)| it == self).map_or("", |(name, _)| name))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    Certain,
    /// It depends on what a controller does.
    Possible,
    /// What would tell could not be read.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Effect {
    pub r#type: EffectType,
    pub certainty: Certainty,
    pub message: String,
    /// Those that it happens to, or because of.
    pub objects: Vec<ObjectId>,
    /// Somebody has asked for this very loss of data, by an annotation, a flag or the command.
    #[serde(skip)]
    pub has_consent: bool,
    /// What to do to keep the data.
    #[serde(skip)]
    pub remedy: Option<String>,
}

impl Effect {
    pub fn new(r#type: EffectType, message: String, objects: impl IntoIterator<Item = ObjectId>) -> Self {
        let objects = Vec::from_iter(objects);
        Self { r#type, certainty: Certainty::Certain, message, objects, has_consent: false, remedy: None }
    }

    /// The effect as it may be shown. It can name any object, and a secret variable may have gone into that name.
    pub fn masked(mut self, own: &ObjectId, secrets: &Secrets) -> Self {
        self.message = secrets.hide_variables_around(&self.message, &own.to_string());
        self.remedy = self.remedy.map(|text| secrets.hide_variables(&text));
        for id in self.objects.iter_mut().filter(|id| *id != own) {
            for text in std::iter::once(&mut id.name).chain(&mut id.namespace) {
                *text = secrets.hide_variables(text);
            }
        }
        self
    }

    /// `question` follows "whether", and `why` says what could not be read.
    pub fn unknown(r#type: EffectType, question: &str, why: &str, object: &ObjectId) -> Self {
        let message = format!("it is unknown whether {question}: {why}");
        Self { certainty: Certainty::Unknown, ..Self::new(r#type, message, [object.clone()]) }
    }

    pub fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub fn possible_if(self, is_in_doubt: bool) -> Self {
        if is_in_doubt { Self { certainty: Certainty::Possible, ..self } } else { self }
    }
}

/// What a Template says about the runs on its set.
///
/// The inventory stores it, for the runs that have no template. So does each revision.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub deny: Vec<EffectType>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<EffectType>,
    /// Ask before any change, and not only before a loss.
    pub always_confirms: bool,
    /// How many revisions are kept, if it says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<usize>,
}

impl Policy {
    /// Stands for one that cannot be read.
    pub fn strictest() -> Self {
        Self { deny: EffectType::NAMES.map(|(_, it)| it).into(), always_confirms: true, ..Self::default() }
    }

    /// Adds what an environment says, which overrules what was said before.
    pub fn add(&mut self, deny: &[EffectType], allow: &[EffectType]) {
        for list in [&mut self.deny, &mut self.allow] {
            list.retain(|it| !deny.contains(it) && !allow.contains(it));
        }
        self.deny.extend(deny);
        self.allow.extend(allow);
    }

    /// The part that the inventory stores.
    pub fn guards(&self) -> Self {
        Self { history: None, ..self.clone() }
    }
}
