//! A unit is what Argo CD or Flux deploys as a whole: an Application, an ApplicationSet, a Kustomization or a
//! HelmRelease. These are the parts that the two have in common.

mod definition;
mod envsubst;
mod given;
mod guess;
mod part;
mod render;
mod repositories;
mod resolution;
mod vault;

pub use definition::{Index, Rules, Unit, UnitId, UnitKind, Unrendered};
pub use envsubst::Variables;
pub use given::{Cluster, Given, Shown};
pub use guess::guess_inputs;
pub use part::{Build, Chart, Part};
pub use render::{Output, Renderer, is_in_crds_folder, set_name};
pub use repositories::{Repositories, Revision, StandIn};
pub use resolution::{Notes, Resolution};
pub use vault::Vault;
