//! What the expression being evaluated has done. Jinja's callbacks write it, and the scope reads it afterwards.

use std::sync::atomic::{AtomicBool, AtomicU64};

#[derive(Debug, Default)]
pub struct Trace {
    pub read_secret: AtomicBool,
    pub steps: AtomicU64,
}
