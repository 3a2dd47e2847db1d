//! The limits on input. `docs/templates.md` states them.

use std::io::{self, Read};
use std::iter::Sum;
use std::ops::{Add, Mul};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use super::{Code, Problem, json};

/// Of one file, or one output of a program, whatever the budget is. Places in it are 32-bit offsets.
pub const FILE_BYTES: usize = 512 << 20;
/// The API server's replies nest a little deeper than the object, and are read to a depth of 128.
pub const DEPTH: usize = 100;
pub const MODULE_DEPTH: usize = 20;
pub const FOR_EACH_ITEMS: usize = 10_000;
/// Of a Stack: its sets, its clusters, and the two multiplied.
pub const STACK_ENTRIES: usize = 1000;
pub const STACK_RUNS: usize = 10_000;
pub const EXPRESSION_LENGTH: usize = 2000;
pub const EXPRESSION_STEPS: usize = 1_000_000;
pub const EXPRESSION_VISITS: usize = 4_000_000;

const BUDGET_VARIABLE: &str = "KUBEPLAN_INPUT_BUDGET_MB";
const DEFAULT_MEGABYTES: usize = 900;

/// `None` if the variable is set to something else than a size.
static MEGABYTES: LazyLock<Option<usize>> = LazyLock::new(|| {
    let Some(text) = std::env::var_os(BUDGET_VARIABLE).filter(|text| !text.is_empty()) else {
        return Some(DEFAULT_MEGABYTES);
    };
    text.to_str()?.trim().parse().ok().filter(|megabytes| *megabytes > 0)
});

/// What it takes to read something: the bytes of memory, or the time in units of 4 ns, whichever is more.
///
/// The prices are measured on a release build, and fixed, so that every machine refuses the same input.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost(usize);

impl Cost {
    pub const BYTE: Self = Self(4);
    pub const VALUE: Self = Self(200);
    /// Even a small map has room for eleven entries.
    pub const MAP: Self = Self(600);
    pub const OBJECT: Self = Self(1500);
    /// Opening a file, or looking at an entry of a folder.
    pub const FILE: Self = Self(4000);
    /// A set, or one use of a module.
    pub const TEMPLATE: Self = Self(20_000);
    /// One use of a chart or of a kustomization, without the time that the other program takes.
    pub const PROGRAM: Self = Self(250_000);
    pub const EXPRESSION: Self = Self(600);
    pub const EXPRESSION_STEP: Self = Self(40);
    /// An expression looks at a value. A patch takes longer to look at an object.
    pub const VISIT: Self = Self(20);

    pub fn of_value(value: &Value) -> Self {
        let keys: usize = json::entries(value).map(|(key, _)| key.len()).sum();
        let own = Self::VALUE + Self::MAP * value.is_object().into() + Self::BYTE * (keys + json::text(value).len());
        own + json::children(value).map(Self::of_value).sum()
    }

    /// An estimate for JSON or YAML that a library is to parse, which cannot be charged as it goes.
    pub fn of_text(text: &[u8]) -> Self {
        let price = |byte: &u8| match byte {
            b',' | b'\n' | b'[' => Self::VALUE,
            b'{' => Self::MAP,
            _ => Self::BYTE,
        };
        text.iter().map(price).sum()
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Mul<usize> for Cost {
    type Output = Self;

    fn mul(self, times: usize) -> Self {
        Self(self.0.saturating_mul(times))
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}

/// What a command may spend on reading, over all its sets, modules, charts and threads. Copies draw on the same one.
///
/// Once it is exceeded, all reading stops where it is. So what was being read then is incomplete, and must not be used.
#[derive(Clone, Debug)]
pub struct Budget {
    size: usize,
    spent: Arc<AtomicUsize>,
}

impl Default for Budget {
    fn default() -> Self {
        Self::of(Cost(1_000_000) * MEGABYTES.unwrap_or_default())
    }
}

impl Budget {
    pub fn of(size: Cost) -> Self {
        Self { size: size.0.min(usize::MAX - 1), spent: Arc::default() }
    }

    pub fn spend(&self, cost: Cost) -> Result<(), Problem> {
        let within = |spent: usize| Some(spent.saturating_add(cost.0)).filter(|total| *total <= self.size);
        self.spent.fetch_update(Relaxed, Relaxed, within).map(drop).map_err(|_| self.refuse())
    }

    /// Fails if `cost` is more than is left, without spending it. That refuses the work before it is done.
    pub fn check(&self, cost: Cost) -> Result<(), Problem> {
        if self.spent.load(Relaxed).saturating_add(cost.0) <= self.size { Ok(()) } else { Err(self.refuse()) }
    }

    pub fn check_not_exceeded(&self) -> Result<(), Problem> {
        self.check(Cost::default())
    }

    pub fn is_exceeded(&self) -> bool {
        self.spent.load(Relaxed) > self.size
    }

    /// How many more things of this price it allows.
    pub fn room_for(&self, price: Cost) -> usize {
        self.size.saturating_sub(self.spent.load(Relaxed)) / price.0
    }

    /// All that a stream has, which is expected to be `size` bytes. No more is read than it takes to refuse it.
    pub fn read(&self, stream: impl Read, size: usize) -> io::Result<Result<Vec<u8>, Problem>> {
        let most = self.room_for(Cost::BYTE).min(FILE_BYTES);
        let mut bytes = Vec::new();
        if size <= most {
            bytes.reserve_exact(size + 1);
            stream.take(most as u64 + 1).read_to_end(&mut bytes)?;
        }
        let length = if size <= most { bytes.len() } else { size };
        Ok(match self.spend(Cost::BYTE * length) {
            Ok(()) if length > FILE_BYTES => Err(Problem::new(Code::LimitExceeded, "it exceeds the limit of 512 MiB")),
            result => result.map(|()| bytes),
        })
    }

    /// The same for JSON or YAML that a library is to parse.
    pub fn read_to_parse(&self, stream: impl Read) -> io::Result<Result<Vec<u8>, Problem>> {
        Ok(self.read(stream, 0)?.and_then(|text| self.spend(Cost::of_text(&text)).map(|()| text)))
    }

    /// For `--debug`.
    pub fn describe(&self) -> String {
        let spent = self.spent.load(Relaxed).min(self.size);
        format!("reading took {} of the {} MB of its budget", spent.div_ceil(1_000_000), self.size / 1_000_000)
    }

    fn refuse(&self) -> Problem {
        self.spent.store(usize::MAX, Relaxed);
        let Some(megabytes) = *MEGABYTES else {
            return Problem::new(Code::Usage, format!("{BUDGET_VARIABLE} is not a whole number of megabytes"))
                .hint(format!("the default is {BUDGET_VARIABLE}={DEFAULT_MEGABYTES}"));
        };
        let message = format!("the input exceeds the limit of {megabytes} MB that a command may spend on reading");
        Problem::new(Code::LimitExceeded, message).hint(format!(
            "look for something that repeats by mistake; if you trust it and have the memory, set {BUDGET_VARIABLE}={}",
            megabytes.saturating_mul(4)
        ))
    }
}

pub fn too_deep() -> Problem {
    Problem::new(Code::LimitExceeded, format!("this exceeds the limit of {DEPTH} levels of nesting"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_share_a_budget_and_a_refusal_is_final() {
        let budget = Budget::of(Cost::VALUE * 3);
        budget.clone().spend(Cost::VALUE * 2).unwrap();
        budget.check(Cost::VALUE).unwrap();
        assert_eq!((budget.room_for(Cost::VALUE), budget.is_exceeded()), (1, false));
        assert_eq!(budget.spend(Cost::VALUE * usize::MAX).unwrap_err().code, Code::LimitExceeded);
        assert!(budget.is_exceeded() && budget.spend(Cost::BYTE).is_err() && budget.check_not_exceeded().is_err());
    }

    #[test]
    fn a_stream_is_read_whole_or_not_at_all() {
        let read = |stream: &mut dyn Read, size| Budget::of(Cost::BYTE * 3).read(stream, size).unwrap().ok();
        assert_eq!(read(&mut &b"abc"[..], 3), Some(b"abc".into()));
        assert_eq!(read(&mut &b"abc"[..], 0), Some(b"abc".into()));
        assert_eq!(read(&mut &b"abcd"[..], 4), None);
        assert_eq!(read(&mut io::repeat(0), 0), None);
    }
}
