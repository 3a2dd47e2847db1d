//! Secrets stay out of all output.

mod looked_up;
mod secret_charts;
mod secret_paths;
mod secrets;
