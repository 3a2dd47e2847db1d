//! The limits on a template. `docs/templates.md` states them.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::{Code, Problem};

const MIB: usize = 1 << 20;

pub const INPUT_BYTES: usize = 512 * MIB;
/// The API server's replies nest a little deeper than the object, and are read to a depth of 128.
pub const DEPTH: usize = 100;
pub const OBJECTS: usize = 200_000;
pub const VALUES: usize = 20_000_000;
pub const MODULE_DEPTH: usize = 20;
pub const FOR_EACH_ITEMS: usize = 10_000;
/// Of a Stack: its sets, its clusters, and the two multiplied.
pub const STACK_ENTRIES: usize = 1000;
pub const STACK_RUNS: usize = 10_000;
pub const EXPRESSION_LENGTH: usize = 2000;
pub const EXPRESSION_STEPS: usize = 1_000_000;
pub const EXPRESSION_VISITS: usize = 4_000_000;

/// What a whole template may use up, whichever files and threads it is spread over.
#[derive(Debug)]
pub struct Budget {
    pub bytes: Allowance,
    pub objects: Allowance,
    pub values: Allowance,
    pub copied_values: Allowance,
    pub copied_bytes: Allowance,
    pub steps: Allowance,
    pub visits: Allowance,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            bytes: Allowance::new(INPUT_BYTES, "512 MiB of input"),
            objects: Allowance::new(OBJECTS, "200,000 objects"),
            values: Allowance::new(VALUES, "20 million values"),
            copied_values: Allowance::new(2_000_000, "2 million values made by aliases and expressions"),
            copied_bytes: Allowance::new(128 * MIB, "128 MiB of text made by aliases and expressions"),
            steps: Allowance::new(20_000_000, "20 million steps in all its expressions"),
            visits: Allowance::new(40_000_000, "40 million values that all its expressions visit"),
        }
    }
}

impl Budget {
    /// Once a limit is passed, loading stops: whatever came next would only say so again.
    pub fn is_exceeded(&self) -> bool {
        [&self.bytes, &self.objects, &self.values, &self.copied_values, &self.copied_bytes, &self.steps, &self.visits]
            .iter()
            .any(|allowance| allowance.exceeded.load(Relaxed))
    }
}

#[derive(Debug)]
pub struct Allowance {
    left: AtomicUsize,
    exceeded: AtomicBool,
    limit: &'static str,
}

impl Allowance {
    fn new(amount: usize, limit: &'static str) -> Self {
        Self { left: amount.into(), exceeded: false.into(), limit }
    }

    pub fn spend(&self, amount: usize) -> Result<(), Problem> {
        self.left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(amount)).map(drop).map_err(|_| self.refuse())
    }

    /// Fails if `amount` is more than is left, without spending it. That refuses the work before it is done.
    pub fn check(&self, amount: usize) -> Result<(), Problem> {
        if amount <= self.left.load(Relaxed) { Ok(()) } else { Err(self.refuse()) }
    }

    fn refuse(&self) -> Problem {
        self.exceeded.store(true, Relaxed);
        Problem::new(Code::LimitExceeded, format!("the template exceeds the limit of {}", self.limit))
            .hint("look for something that repeats by mistake, or split the template into several sets")
    }
}

pub fn too_deep() -> Problem {
    Problem::new(Code::LimitExceeded, format!("this exceeds the limit of {DEPTH} levels of nesting"))
}
