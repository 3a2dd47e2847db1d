//! How long to wait before trying again.

use std::time::Duration;

/// Pauses that double, from a quarter of a second to 16 seconds.
#[derive(Clone, Copy, Default)]
pub struct Backoff {
    pub failures: u32,
}

impl Backoff {
    pub fn next(&mut self) -> Duration {
        self.failures = self.failures.saturating_add(1);
        Duration::from_millis(125 << self.failures.min(7))
    }
}
