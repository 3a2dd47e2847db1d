//! How the sandbox waits: by polling, and telling the user if that takes long.

use std::time::{Duration, Instant};

pub const POLL: Duration = Duration::from_millis(20);
pub const STOP_DEADLINE: Duration = Duration::from_secs(10);

/// Reports a slow step.
pub type Say<'a> = &'a (dyn Fn(&str) + Sync);

/// Blocks until `attempt` succeeds, for at most [`STOP_DEADLINE`].
pub fn retry_blocking<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < STOP_DEADLINE => std::thread::sleep(POLL / 4),
            result => return result,
        }
    }
}
