//! `kubeplan.lock`: the exact bytes of each remote chart and module.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::remote::{Remote, is_commit, is_hex};
use super::versions;
use crate::model::limits::Budget;
use crate::model::{Code, Problem, yaml};
use crate::template::files;
use crate::template::read::Quoting;

pub const LOCK_FILE: &str = "kubeplan.lock";
const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct LockFile {
    pub sources: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub name: String,
    pub address: String,
    #[serde(default)]
    pub wanted: String,
    #[serde(flatten)]
    pub pin: Pin,
    /// The Templates and Stacks in its folder that have it, since they share the file.
    #[serde(default)]
    pub used_by: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged, expecting = "an entry needs a `version` and a `digest`, or a `commit`")]
pub enum Pin {
    /// The digest is `sha256:` and that of the archive.
    Package {
        version: String,
        digest: String,
    },
    Commit {
        commit: String,
    },
}

impl Pin {
    pub fn package(version: &str, sha256: &str) -> Self {
        Self::Package { version: version.into(), digest: format!("sha256:{sha256}") }
    }

    /// Of a package, its SHA-256.
    pub fn hash(&self) -> &str {
        match self {
            Self::Package { digest, .. } => digest.trim_start_matches("sha256:"),
            Self::Commit { commit } => commit,
        }
    }

    /// Whether it is the same version with other bytes.
    pub fn is_republished(&self, earlier: &Self) -> bool {
        matches!((self, earlier), (Self::Package { version: a, .. }, Self::Package { version: b, .. }) if a == b)
            && self != earlier
    }

    pub(super) fn is_well_formed(&self) -> bool {
        match self {
            Self::Package { .. } => is_hex(self.hash(), 64),
            Self::Commit { commit } => is_commit(commit),
        }
    }
}

/// Its version, or the start of its commit.
impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Package { version, .. } => f.write_str(version),
            Self::Commit { commit } => write!(f, "{commit:.12}"),
        }
    }
}

impl Entry {
    pub fn new(remote: &Remote, pin: Pin) -> Self {
        let Remote { name, address, wanted } = remote.clone();
        Self { name, address: address.to_string(), wanted, pin, used_by: BTreeSet::new() }
    }

    /// Whatever version is wanted.
    pub fn is_from(&self, remote: &Remote) -> bool {
        self.name == remote.name && self.address == remote.address.to_string()
    }

    /// Whether `pin` is the same version, or the same tag of a version, with other bytes.
    pub fn is_republished(&self, remote: &Remote, pin: &Pin) -> bool {
        let is_moved =
            self.is_for(remote) && !remote.is_range() && matches!(pin, Pin::Commit { .. }) && self.pin != *pin;
        is_moved || self.is_from(remote) && pin.is_republished(&self.pin)
    }

    /// Whether it is still a version that is wanted, although the range has changed.
    pub fn fits(&self, remote: &Remote) -> bool {
        let is_in_range =
            matches!(&self.pin, Pin::Package { version, .. } if versions::satisfies(version, &remote.wanted));
        self.is_from(remote) && remote.is_range() && is_in_range
    }

    pub fn is_for(&self, remote: &Remote) -> bool {
        self.wanted == remote.wanted && self.is_from(remote)
    }
}

impl LockFile {
    /// `None` if there is none. One that is empty or damaged is an error, since it was meant to pin something.
    pub fn read(path: &Path) -> Result<Option<Self>, Problem> {
        if path.symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound) {
            return Ok(None);
        }
        let damaged = |why: &str| {
            let hint = "restore it from git; after a merge conflict, take either side and run `kubeplan lock`";
            Problem::new(Code::InvalidLockFile, format!("{} is damaged: {why}", files::name(path))).hint(hint)
        };
        let parsed = files::parse(path, Quoting::Nothing, &Budget::default())?;
        if parsed.file.text.lines().any(|line| line.starts_with("<<<<<<<")) {
            return Err(damaged("it has the marks of a merge conflict"));
        }
        if let Some(error) = parsed.errors.first() {
            return Err(Problem { location: error.location.clone(), ..damaged(&error.message) });
        }
        let [document] = &parsed.documents[..] else { return Err(damaged("it must hold one document")) };
        let value = document.to_value();
        match value["formatVersion"].as_u64() {
            Some(FORMAT) => {}
            Some(other) => {
                let message = format!("{} has format {other}, and this kubeplan reads {FORMAT}", files::name(path));
                return Err(Problem::new(Code::InvalidLockFile, message).hint("upgrade kubeplan"));
            }
            None => return Err(damaged("it has no `formatVersion`")),
        }
        let file = Self::deserialize(value).map_err(|error| damaged(&error.to_string()))?;
        let mut seen = BTreeSet::new();
        for Entry { name, address, wanted, pin, .. } in &file.sources {
            if !pin.is_well_formed() {
                return Err(damaged(&format!("the digest or the commit of {name} is none")));
            }
            if !seen.insert((name, address, wanted)) {
                return Err(damaged(&format!("it has {name} {wanted} twice")));
            }
        }
        Ok(Some(file))
    }

    pub fn pin(&self, remote: &Remote) -> Option<&Pin> {
        self.sources.iter().find(|entry| entry.is_for(remote)).map(|entry| &entry.pin)
    }

    /// Sorted, with no time in it, and with a blank line between entries so that git can merge their changes.
    pub fn text(&self) -> String {
        let mut text = format!("# Written by `kubeplan lock`. Commit it.\nformatVersion: {FORMAT}\nsources:");
        if self.sources.is_empty() {
            return text + " []\n";
        }
        for Entry { name, address, wanted, pin, used_by } in BTreeSet::from_iter(&self.sources) {
            let mut fields = vec![("name", name), ("address", address), ("wanted", wanted)];
            match pin {
                Pin::Package { version, digest } => fields.extend([("version", version), ("digest", digest)]),
                Pin::Commit { commit } => fields.push(("commit", commit)),
            }
            fields.retain(|(key, value)| *key != "wanted" || !value.is_empty());
            let mut lines = String::from_iter(fields.iter().map(|(key, value)| yaml::to_string(&json!({*key: value}))));
            lines += &format!("usedBy: {}", crate::model::json::encode(used_by));
            text += &format!("\n  - {}\n", lines.replace('\n', "\n    "));
        }
        text
    }
}
