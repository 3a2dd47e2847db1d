//! Counts the values that an expression visits.
//!
//! Jinja counts only the top level of a list. But `*` and some filters repeat a list without copying it, so a short
//! expression can make one that takes hours to compare or print.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, State, Value as Jinja};

use super::functions::to_error;
use crate::model::limits::{self, Budget, Cost};
use crate::model::{Code, Problem};

/// The filters below. Each takes and gives a list of one value, and has a name that no template can spell.
pub const ONCE: &str = "(once)";
pub const SORTED: &str = "(sorted)";
pub const COUNT_ITEMS: &str = "(count)";
pub const PER_ITEM: &str = "(per-item)";
pub const COLLECT: &str = "(collect)";

/// About how often sorting compares an item.
const COMPARISONS: usize = 8;
const BYTES_PER_VALUE: usize = 8;

pub fn register(jinja: &mut Environment<'static>, budget: &Budget, trace: &Arc<Trace>) {
    type Filter = fn(&Meter, Jinja) -> Result<Jinja, Problem>;
    let filters: [(&str, Filter); 5] = [
        (ONCE, |meter, value| meter.weigh_unless_text(value, 1)),
        (SORTED, |meter, value| meter.weigh_unless_text(value, COMPARISONS)),
        (COUNT_ITEMS, Meter::count_items),
        (PER_ITEM, |meter, value| meter.weigh(&value, meter.trace.items.load(Relaxed).max(1)).map(|()| value)),
        (COLLECT, Meter::collect),
    ];
    for (name, filter) in filters {
        let meter = Meter { budget: budget.clone(), trace: trace.clone() };
        jinja.add_filter(name, move |list: &Jinja| {
            let value = filter(&meter, list.get_item_by_index(0)?).map_err(to_error)?;
            Ok::<_, Error>(Jinja::from(vec![value]))
        });
    }
    let meter = Meter { budget: budget.clone(), trace: trace.clone() };
    jinja.add_filter("batch", move |state: &State, list: Jinja, size: usize, filler: Option<Jinja>| {
        meter.batch(state, list, size, filler)
    });
}

struct Meter {
    budget: Budget,
    trace: Arc<Trace>,
}

impl Meter {
    fn weigh_unless_text(&self, value: Jinja, times: usize) -> Result<Jinja, Problem> {
        if value.as_object().is_some() {
            self.weigh(&value, times)?;
        }
        Ok(value)
    }

    fn weigh(&self, value: &Jinja, times: usize) -> Result<(), Problem> {
        let left = limits::EXPRESSION_VISITS.saturating_sub(self.trace.visits.load(Relaxed));
        self.spend(weight(value, left / times).saturating_mul(times))
    }

    fn count_items(&self, value: Jinja) -> Result<Jinja, Problem> {
        self.trace.items.fetch_max(length(&value), Relaxed);
        Ok(value)
    }

    /// Jinja charges only the top level of a result, and `batch` alone makes inner lists that outgrow its input. It
    /// is charged here and not where it is written, because `map` calls it by name.
    fn batch(&self, state: &State, list: Jinja, size: usize, filler: Option<Jinja>) -> Result<Jinja, Error> {
        if filler.is_some() {
            self.spend(size).map_err(to_error)?;
            return minijinja::filters::batch(state, list, size, filler);
        }
        // Room for a whole batch is reserved even if it stays empty.
        let size = size.min(length(&list).max(1));
        minijinja::filters::batch(state, list, size, None)
    }

    /// A lazy list does its work again each time it is read, however few items that gives. This does it once.
    fn collect(&self, value: Jinja) -> Result<Jinja, Problem> {
        if value.kind() != ValueKind::Iterable {
            return Ok(value);
        }
        let Ok(items) = value.try_iter() else { return Ok(value) };
        self.spend(length(&value))?;
        Ok(Jinja::make_object_iterable(Vec::from_iter(items), |items| Box::new(items.iter().cloned())))
    }

    fn spend(&self, amount: usize) -> Result<(), Problem> {
        let amount = amount.min(limits::EXPRESSION_VISITS + 1);
        self.budget.spend(Cost::VISIT * amount)?;
        if self.trace.visits.fetch_add(amount, Relaxed) + amount > limits::EXPRESSION_VISITS {
            let message = "the expression exceeds the limit of 4 million values that it visits";
            return Err(Problem::new(Code::LimitExceeded, message).hint("look for a list that repeats by mistake"));
        }
        Ok(())
    }
}

fn length(value: &Jinja) -> usize {
    value.len().unwrap_or_else(|| value.try_iter().map_or(0, Iterator::count))
}

/// How many values there are under `value`, or any number above `limit`.
fn weight(value: &Jinja, limit: usize) -> usize {
    if value.as_object().is_none() {
        return value.as_bytes().map_or(0, |text| text.len() / BYTES_PER_VALUE);
    }
    let is_map = value.kind() == ValueKind::Map;
    let mut total = 0;
    let mut previous = (Jinja::UNDEFINED, 0);
    for item in value.try_iter().into_iter().flatten() {
        let left = limit - total;
        if is_map {
            total += value.get_item(&item).map_or(0, |child| weight(&child, left));
        }
        // A list that is repeated is weighed once.
        if item.as_object().is_none() || !minijinja::tests::is_sameas(&item, &previous.0) {
            previous.1 = weight(&item, left);
            previous.0 = item;
        }
        total += 1 + previous.1;
        if total > limit {
            break;
        }
    }
    total
}

/// What the expression being evaluated has done. Jinja's callbacks write it, and the scope reads it afterwards.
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
