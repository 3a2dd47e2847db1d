//! Reading manifests, their limits, and `validate`.

mod built_in;
mod deprecated;
mod input;
mod limits;
mod validate;
