//! The cluster as a chart sees it.

mod capabilities;
mod relay;

pub use capabilities::Capabilities;
pub use relay::Relay;
