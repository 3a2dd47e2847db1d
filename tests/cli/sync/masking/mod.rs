//! Secrets stay out of all output.

mod secret_charts;
mod secret_paths;
mod secrets;
