//! What runs to an end: Jobs, and the hooks of releases.

mod hooks;
mod jobs;
mod releases;
