//! The time and memory of one command.

use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fmt};

const STOPWATCH: &str = "--stopwatch";

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub seconds: f64,
    /// The peak resident size.
    pub megabytes: f64,
    pub requests: f64,
    /// What the server sent, TLS included. Only counted behind a [`Delay`](crate::delay::Delay).
    pub bytes: f64,
}

impl Sample {
    /// Each figure's median.
    pub fn median(samples: impl IntoIterator<Item = Self>) -> Self {
        let samples: Vec<_> = samples.into_iter().collect();
        let median = |figure: fn(&Self) -> f64| {
            let mut figures: Vec<_> = samples.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
        };
        Self {
            seconds: median(|sample| sample.seconds),
            megabytes: median(|sample| sample.megabytes),
            requests: median(|sample| sample.requests),
            bytes: median(|sample| sample.bytes),
        }
    }

    /// From what a [`stopwatch`] printed.
    pub fn parse(reading: &str) -> Self {
        let (seconds, megabytes) = reading.trim().split_once(' ').unwrap();
        Self { seconds: seconds.parse().unwrap(), megabytes: megabytes.parse().unwrap(), ..Self::default() }
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.3} s, {} requests, {:.0} MB", self.seconds, self.requests, self.megabytes)
    }
}

/// A command that runs `program` and prints its cost. It is a new, small process, because a child's peak
/// memory starts from its parent's.
pub fn stopwatch(program: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([STOPWATCH, program]);
    command
}

pub fn act_as_stopwatch_if_asked() {
    let arguments: Vec<_> = env::args_os().collect();
    if let [_, flag, program, arguments @ ..] = &arguments[..]
        && flag == STOPWATCH
    {
        let start = Instant::now();
        let status = Command::new(program).args(arguments).stdout(Stdio::null()).status().unwrap();
        println!("{} {}", start.elapsed().as_secs_f64(), peak_bytes_of_children() / 1e6);
        std::process::exit(status.code().unwrap_or(1));
    }
}

#[expect(unsafe_code, reason = "neither std nor rustix has getrusage")]
fn peak_bytes_of_children() -> f64 {
    // SAFETY: `rusage` is all integers, so zeros are valid, and the call writes to nothing else.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        assert_eq!(libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage), 0);
        usage
    };
    usage.ru_maxrss as f64 * if cfg!(target_os = "macos") { 1.0 } else { 1024.0 }
}
