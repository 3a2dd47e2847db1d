//! A release's folder, and whether it is being recorded.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use crate::support::{Test, repository};

pub const TODAY: &str = env!("CARGO_BIN_EXE_kubeplan");

/// Statements about an interface, one to a line. Additions make more of them, and take none away.
pub type Facts = BTreeSet<String>;

/// Every folder here, oldest first.
const PINNED: [&str; 2] = ["f63cce5", "d3a78e9"];

/// What the earliest releases lack.
#[derive(Clone, Copy)]
pub enum Feature {
    /// Revisions, `history`, `rollback` and `--only`, and the records of Helm releases in the inventory.
    History,
    Previews,
    Stacks,
}

impl Feature {
    fn first_release(self) -> &'static str {
        match self {
            Self::History | Self::Previews | Self::Stacks => "d3a78e9",
        }
    }
}

pub struct Release {
    pub name: String,
    /// Its own binary, if `KUBEPLAN_RECORD=NAME:BINARY` names this release.
    pub to_record: Option<String>,
    folder: PathBuf,
}

impl Release {
    pub fn all() -> Vec<Self> {
        let mut releases = Vec::new();
        for entry in fs::read_dir(repository("tests/cli/released")).unwrap() {
            let folder = entry.unwrap().path();
            if folder.is_dir() {
                let name = folder.file_name().unwrap().to_str().unwrap().to_owned();
                releases.push(Self { name, to_record: None, folder });
            }
        }
        let folders = BTreeSet::from_iter(releases.iter().map(|release| release.name.as_str()));
        assert_eq!(folders, BTreeSet::from(PINNED), "each folder must be in PINNED");
        if let Ok(request) = std::env::var("KUBEPLAN_RECORD") {
            let (name, binary) = request.split_once(':').expect("KUBEPLAN_RECORD must be NAME:BINARY");
            let release = releases.iter_mut().find(|release| release.name == name);
            let release = release.unwrap_or_else(|| panic!("tests/cli/released/{name} does not exist"));
            release.to_record = Some(std::path::absolute(binary).unwrap().display().to_string());
        }
        releases
    }

    pub fn all_with(feature: Feature) -> Vec<Self> {
        let mut releases = Self::all();
        releases.retain(|release| release.has(feature));
        releases
    }

    pub fn has(&self, feature: Feature) -> bool {
        let position = |name: &str| PINNED.iter().position(|pinned| *pinned == name).unwrap();
        position(&self.name) >= position(feature.first_release())
    }

    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap_or_else(|error| panic!("{}/{file}: {error}", self.name))
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.join(file), text).unwrap();
    }

    pub fn copy_inputs(&self, t: &Test) {
        t.program("cp", "-R").arg(self.folder.join("inputs/.")).arg(".").run().succeeds();
    }

    /// Checks that every fact in `file` is among those that `observe` finds with today's binary.
    #[track_caller]
    pub fn assert_still_true(&self, file: &str, observe: impl Fn(&str) -> Facts) {
        if let Some(binary) = &self.to_record {
            self.write(file, &(Vec::from_iter(observe(binary)).join("\n") + "\n"));
        }
        let (recorded, today) = (self.read(file), observe(TODAY));
        assert!(!recorded.trim().is_empty(), "{}/{file} is empty", self.name);
        let lost: Vec<_> = recorded.lines().filter(|fact| !today.contains(*fact)).collect();
        assert!(lost.is_empty(), "these lines of {}/{file} are no longer true:\n{}", self.name, lost.join("\n"));
    }
}
