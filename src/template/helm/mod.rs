//! Renders charts with the user's Helm.

mod actions;
mod calls;
mod chart;
mod cluster;
mod contents;
mod conversation;
mod dependencies;
mod loaded;
mod made_up;
mod output;
mod package;
mod public_words;
mod render;
mod run;
mod schema;
mod settle;
mod shared;
mod stored;

pub use calls::other_alphanumeric;
pub use chart::{Chart, Crds};
pub use cluster::{Brought, ChartCluster, ChartView, HelmRecord, LookedUpSecrets, Question};
pub use contents::ignores;
pub use dependencies::{dependencies_of, dependency_folders};
pub use loaded::LoadedChart;
pub use made_up::{Edit, LiveObject};
pub use output::{counterparts, kinds_defined_by, manifests, without_prose};
pub use public_words::PublicWords;
pub use render::{Rendering, Request};
pub use run::{Helm, Upgrades, may_drop_last_line};
pub use schema::refuse_other_files_in;
pub use settle::{Outcome, Plain, render_all};
pub use shared::SharedCharts;
