//! Renders charts with the user's Helm.

mod chart;
mod cluster;
mod contents;
mod output;
mod output_folder;
mod run;
mod settle;
mod shared;

pub use chart::{Chart, Crds};
pub use cluster::{ChartCluster, Installed};
pub use output::{kinds_defined_by, manifests, without_prose};
pub use run::{Helm, major_version, may_drop_last_line};
pub use settle::{Outcome, render_all};
pub use shared::{Rendering, SharedCharts};
