//! Renders charts with the user's Helm.

mod chart;
mod cluster;
mod contents;
mod output;
mod output_folder;
mod run;
mod settle;

pub use chart::{Chart, Crds};
pub use cluster::{ChartCluster, Installed};
pub use output::{manifests, without_prose};
pub use run::{Helm, Rendering};
pub use settle::{Outcome, render_all};
