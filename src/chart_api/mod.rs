//! The cluster as a chart sees it.

mod capabilities;
mod lookups;
mod relay;

pub use lookups::ClusterForCharts;
