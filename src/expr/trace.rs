//! What the expression being evaluated has done. Jinja's callbacks write it, and the scope reads it afterwards.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Trace {
    pub read_secret: AtomicBool,
    pub visits: AtomicUsize,
    /// The length of the longest list that was given to `map`, `select` or the like.
    pub items: AtomicUsize,
}

impl Trace {
    pub fn reset(&self) {
        self.read_secret.store(false, Relaxed);
        self.visits.store(0, Relaxed);
        self.items.store(0, Relaxed);
    }
}
