//! The fields of one object that need more than an apply: those of others, those that cannot change, and our stamps.

pub mod immutable;
pub mod manual_edits;
pub mod others;
pub mod pull_secrets;
pub mod recreate;
pub mod restart;
