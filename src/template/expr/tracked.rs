//! Maps and lists that hold secrets among other values, and notice when one is read.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use minijinja::Value as Jinja;
use minijinja::value::{Enumerator, Object, ObjectRepr, Serde, ValueKind};
use parking_lot::RwLock;
use serde_json::Value;

use crate::expr::{self, Trace};
use crate::model::limits::Budget;
use crate::model::{Problem, Scalar, json};
use crate::template::masked::Marked;
use crate::template::placeholder;
use crate::template::value_type::Type;

#[derive(Debug)]
pub struct Tracked {
    /// Each with whether all of it is secret. The keys of a list are its indexes.
    children: RwLock<BTreeMap<Jinja, (Jinja, bool)>>,
    is_list: bool,
    /// With it, the value can be passed on without making all of it secret.
    redacted: Option<Value>,
    trace: Arc<Trace>,
}

impl Tracked {
    /// `vars`, or an `item`.
    pub fn map(fields: impl IntoIterator<Item = (String, (Jinja, bool))>, trace: &Arc<Trace>) -> Arc<Self> {
        let children = RwLock::new(fields.into_iter().map(|(key, field)| (key.into(), field)).collect());
        Arc::new(Self { children, is_list: false, redacted: None, trace: trace.clone() })
    }

    pub fn insert(&self, key: &str, field: (Jinja, bool)) {
        self.children.write().insert(key.into(), field);
    }

    /// The value for Jinja, and whether all of it is secret.
    pub fn of(value: &Value, redacted: &Value, trace: &Arc<Trace>) -> (Jinja, bool) {
        if placeholder::is_map(value) {
            return (Jinja::from_object(AnyMap(value.clone())), true);
        }
        if value == redacted || !value.is_object() && !value.is_array() {
            return (Serde(value).into(), value != redacted);
        }
        let items =
            json::items(value).iter().enumerate().map(|(at, item)| (at.into(), Self::of(item, &redacted[at], trace)));
        let fields = json::entries(value).map(|(key, field)| (key.into(), Self::of(field, &redacted[key], trace)));
        let children = RwLock::new(items.chain(fields).collect());
        let is_list = value.is_array();
        (Jinja::from_object(Self { children, is_list, redacted: Some(redacted.clone()), trace: trace.clone() }), false)
    }
}

impl Object for Tracked {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.is_list { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let (value, secret) = self.children.read().get(key)?.clone();
        self.trace.read_secret.fetch_or(secret, Relaxed);
        Some(value)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        if self.is_list {
            return Enumerator::Seq(self.children.read().len());
        }
        Enumerator::Values(self.children.read().keys().cloned().collect())
    }
}

/// The result of an expression as JSON. `trace` then says that a secret was read, unless `redacted` masks them all.
pub fn unpack(result: &Jinja, trace: &Trace, budget: &Budget) -> Result<Marked, Problem> {
    let was_secret = trace.read_secret.load(Relaxed);
    let value = expr::to_json(result, budget)?;
    if was_secret || !trace.read_secret.swap(false, Relaxed) {
        return Ok(Marked::public(value));
    }
    let redacted = redact_result(result, &value);
    if !trace.read_secret.load(Relaxed)
        && redacted != value
        && Scalar::all_in(&redacted).len() == Scalar::all_in(&value).len()
    {
        return Ok(Marked { value, redacted });
    }
    trace.read_secret.store(true, Relaxed);
    Ok(Marked::public(value))
}

/// `value` is `result` as JSON. A secret outside a redacted [`Tracked`] is read, which the trace notices.
fn redact_result(result: &Jinja, value: &Value) -> Value {
    if let Some(redacted) = result.downcast_object_ref::<Tracked>().and_then(|tracked| tracked.redacted.clone()) {
        return redacted;
    }
    let children = result.try_iter().into_iter().flatten();
    match result.kind() {
        ValueKind::Seq | ValueKind::Iterable => {
            children.zip(json::items(value)).map(|(it, item)| redact_result(&it, item)).collect()
        }
        ValueKind::Map => {
            let field = |key: Jinja| {
                (key.to_string(), redact_result(&result.get_item(&key).unwrap_or_default(), &value[key.to_string()]))
            };
            children.map(field).collect()
        }
        _ => value.clone(),
    }
}

/// A secret map that is missing. It has any key that is asked for.
#[derive(Debug)]
struct AnyMap(Value);

impl Object for AnyMap {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let key = key.as_str()?;
        Some(Serde(self.0.get(key).cloned().unwrap_or_else(|| placeholder::of(Type::String, key))).into())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(json::entries(&self.0).map(|(key, _)| key.as_str().into()).collect())
    }
}
