//! Keeps what a chart makes up. Nothing is stored for that: the cluster's objects are the only copy.
//!
//! Two renderings differ exactly where something is made up, and the live object shows what stands there now. Where
//! that is the result of a call as it is, the chart is rendered again with the live value as the result, so that all
//! that derives from it is right. Whatever still differs then is copied from the live object.

mod certificates;
mod edit;
mod holes;
mod keep;
mod kept;
mod live_text;
mod objects;
mod results;
mod untraced;

pub use certificates::renewal_time;
pub use edit::Edit;
pub use holes::mask_differences;
pub use keep::{Source, Version, keep};
pub use kept::{Kept, placeholders};
pub use objects::LiveObject;
