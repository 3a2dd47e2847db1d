//! Finds each object again in another rendering of its chart.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use crate::model::{Hook, Manifest};
use crate::template::helm;
use crate::template::masked::Object;

/// For each object, its body in the `output` of another rendering, or null. Namesakes are paired in order. So is what is
/// then left of each kind, since a name may be random or made from a secret.
pub fn counterparts(objects: &[Object], output: Vec<u8>) -> Vec<Value> {
    let mut others = helm::manifests(output);
    let mut paired = vec![Value::Null; objects.len()];
    for by_name in [true, false] {
        let key = |it: &Manifest| {
            (it.gvk.group_kind(), by_name.then(|| it.id()), Hook::of(&it.body, true).map(|hook| hook.written))
        };
        let mut unpaired = HashMap::<_, VecDeque<_>>::new();
        for (index, other) in others.iter().enumerate().filter(|(_, other)| !other.body.is_null()) {
            unpaired.entry(key(other)).or_default().push_back(index);
        }
        for (object, body) in objects.iter().zip(&mut paired).filter(|(_, body)| body.is_null()) {
            if let Some(index) = unpaired.get_mut(&key(&object.manifest)).and_then(VecDeque::pop_front) {
                *body = others[index].body.take();
            }
        }
    }
    paired
}
