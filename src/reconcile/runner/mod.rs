//! Reads what a controller asks for, makes its writes, and repeats until it has none. It prints nothing.

mod answer;
mod backoff;
mod feeds;
mod handle;
mod last_writes;
mod once;
mod read;
mod reported;
mod round;
mod run_state;
mod send;
mod settle;
mod watch;

pub use handle::Runner;
pub use round::Round;
