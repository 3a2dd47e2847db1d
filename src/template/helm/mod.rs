//! Renders charts with the user's Helm.

mod chart;
mod contents;
mod output;
mod run;
mod settle;

pub use chart::{Chart, Crds};
pub use output::{kinds_defined_by, manifests, without_prose};
pub use run::{ChartCluster, Helm, Installed, Rendering, SharedCharts, major_version, may_drop_last_line};
pub use settle::{Outcome, render_all};
