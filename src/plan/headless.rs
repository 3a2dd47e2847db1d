//! A Service whose template drops `clusterIP: None`. The server accepts that update, and leaves the Service headless.

use super::annotations::Replace;
use super::desired::Desired;
use super::immutable::Immutable;
use super::{Inputs, is_kept};
use crate::kinds::service;
use crate::model::{Code, FieldPath, Live, Problem};

const REASON: &str = "spec.clusterIP: it is headless, and only a new Service would get an address";

/// Whether the plan comes to a replace: because that is allowed, or because no update would be accepted.
pub fn is_replaced(inputs: Inputs, desired: &Desired, live: &Live) -> bool {
    let is_allowed = inputs.options.allow_replace || desired.annotations.replace == Some(Replace::Ours);
    differs(desired, live) && (is_allowed && !is_kept(live) || service::is_exposed(&desired.body))
}

pub fn change() -> Immutable {
    Immutable { reason: REASON.into(), fields: vec![field()], named: field() }
}

pub fn warning(desired: &Desired, live: &Live) -> Option<Problem> {
    if desired.annotations.create_only || !differs(desired, live) {
        return None;
    }
    let problem = desired.problem(Code::DiffersFromNew, format!("{} differs from its template in {REASON}", live.id));
    Some(problem.hint("to keep it so, set `clusterIP: None`; to delete it and create it again, add --allow-replace"))
}

fn differs(desired: &Desired, live: &Live) -> bool {
    service::stays_headless(live, &desired.body) && !desired.annotations.ignore_fields.contains(&field())
}

fn field() -> FieldPath {
    FieldPath::of(&["spec", "clusterIP"])
}
