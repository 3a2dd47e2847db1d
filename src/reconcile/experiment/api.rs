//! The two APIs, which differ in their names and in the experiment's phases.

use crate::model::{Gvk, Resource};
use crate::reconcile::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    RedSky,
    StormForge,
}

impl Api {
    pub const ALL: [Self; 2] = [Self::RedSky, Self::StormForge];

    pub fn version(self) -> &'static str {
        match self {
            Self::RedSky => "redskyops.dev/v1beta1",
            Self::StormForge => "optimize.stormforge.io/v1beta2",
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::RedSky => "redskyops.dev",
            Self::StormForge => "stormforge.io",
        }
    }

    pub fn experiments(self) -> Gvk {
        Gvk::new(self.version(), "Experiment")
    }

    pub fn trials(self) -> Gvk {
        Gvk::new(self.version(), "Trial")
    }

    /// The CustomResourceDefinition of its Experiments.
    pub fn crd(self) -> Source {
        let name = format!("experiments.{}", self.experiments().group);
        Source::one(Resource::crds().gvk.clone(), None, &name).metadata()
    }

    pub fn finalizer(self) -> String {
        format!("hasTrialFinalizer.{}", self.prefix())
    }

    /// The full name of a label, an annotation or a condition type.
    pub fn qualify(self, name: &str) -> String {
        format!("{}/{name}", self.prefix())
    }

    /// The inverse of [`Api::qualify`]. A name with another prefix means nothing.
    pub fn unqualify(self, name: &str) -> Option<&str> {
        name.strip_prefix(self.prefix())?.strip_prefix('/')
    }
}
