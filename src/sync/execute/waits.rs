//! Reports the waits of phases that run side by side as one list.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::model::ObjectId;
use crate::sync::{Event, RunContext};

type Reasons = Vec<(ObjectId, String)>;

#[derive(Clone, Default)]
pub struct Waits(Arc<Mutex<BTreeMap<usize, Reasons>>>);

impl Waits {
    /// The context for one phase, whose report of a wait replaces only its own last one.
    pub fn context(&self, context: &RunContext, phase: usize) -> RunContext {
        let (waits, listener) = (self.clone(), context.listener.clone());
        let listener = Arc::new(move |event| match event {
            Event::Waiting(reasons) => listener(Event::Waiting(waits.update(phase, reasons))),
            event => listener(event),
        });
        RunContext { listener, ..context.clone() }
    }

    fn update(&self, phase: usize, reasons: Reasons) -> Reasons {
        let mut phases = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        phases.insert(phase, reasons);
        phases.retain(|_, reasons| !reasons.is_empty());
        phases.values().flatten().cloned().collect::<BTreeMap<_, _>>().into_iter().collect()
    }
}
