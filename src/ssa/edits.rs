//! Manual edits: drift, which an apply undoes, and the fields that it leaves because the template lacks or co-owns them.

use serde_json::Value;

use super::{FieldSet, HANDOVER, Takeover};
use crate::kinds::defaults::{self, Field};
use crate::model::{Drift, FieldPath, GroupKind, Live, Segment};

/// The share of one `managedFields` entry.
#[derive(Default)]
pub struct Edits {
    pub added: Vec<FieldPath>,
    /// The template sets these too, so dropping one from it would not remove it.
    pub shared: Vec<FieldPath>,
    /// Once these are ours alone, the next apply ends both.
    pub fields: FieldSet,
}

/// One value of an object, and who owns it.
#[derive(Clone, Copy)]
pub struct OwnedValue<'a> {
    pub stored: &'a Value,
    pub wanted: Option<&'a Value>,
    pub ours: Option<&'a FieldSet>,
    /// Those of the managers who are no editors. What they own would stay in any case.
    pub others: Option<&'a FieldSet>,
}

/// `kept` holds paths of keys and indexes into the stored object.
pub fn edits(kind: &GroupKind, editor: &FieldSet, value: OwnedValue, kept: &[FieldPath]) -> Edits {
    Search { kind, kept }.below(editor, value, &Paths::default())
}

struct Search<'a> {
    kind: &'a GroupKind,
    kept: &'a [FieldPath],
}

/// Two ways to one value: with the names of list items, and with their indexes.
#[derive(Default)]
struct Paths {
    shown: FieldPath,
    exact: FieldPath,
}

impl Search<'_> {
    fn below(&self, editor: &FieldSet, parent: OwnedValue, above: &Paths) -> Edits {
        let mut edits = Edits::default();
        let mut takes_all = true;
        for child in editor.children() {
            let Some((step, stored)) = child.find(parent.stored) else { continue };
            let paths = Paths { shown: above.shown.child(child.segment()), exact: above.exact.child(step) };
            let value = OwnedValue {
                stored,
                wanted: parent.wanted.and_then(|wanted| Some(child.find(wanted)?.1)),
                ours: parent.ours.and_then(|set| child.within(set)),
                others: parent.others.and_then(|set| child.within(set)),
            };
            let Some(mut found) = self.at(child.owned, value, &paths) else {
                takes_all = false;
                continue;
            };
            // An update also owns the defaults that it was given.
            if self.is_default(&paths.exact, parent.stored, stored) {
                found.added.clear();
            }
            edits.added.extend(found.added);
            edits.shared.extend(found.shared);
            edits.fields.insert(&child, found.fields);
        }
        if !edits.fields.is_empty() && editor.owns_itself() && (takes_all || parent.wanted.is_some()) {
            edits.fields.own_itself();
        }
        edits
    }

    /// `None` if nothing is to be taken there.
    fn at(&self, editor: &FieldSet, value: OwnedValue, paths: &Paths) -> Option<Edits> {
        let Paths { shown, exact } = paths;
        if self.kept.iter().any(|kept| exact.0.starts_with(&kept.0)) {
            return None;
        }
        let is_added_item =
            value.wanted.is_none() && editor.owns_itself() && matches!(exact.0.last(), Some(Segment::Index(_)));
        if !editor.is_leaf() && !is_added_item {
            return Some(self.below(editor, value, paths)).filter(|edits| !edits.fields.is_empty());
        }
        let whole = Edits { fields: editor.clone(), ..Edits::default() };
        let is_granular = value.ours.is_some_and(|ours| !ours.is_leaf());
        match value.wanted {
            Some(_) if !is_granular => Some(Edits { shared: vec![shown.clone()], ..whole }),
            None if value.others.is_none() && !self.kept.iter().any(|kept| kept.0.starts_with(&exact.0)) => {
                (is_added_item || !is_granular).then(|| Edits { added: vec![shown.clone()], ..whole })
            }
            _ => None,
        }
    }

    fn is_default(&self, path: &FieldPath, parent: &Value, value: &Value) -> bool {
        let [.., Segment::Key(key)] = &path.0[..] else { return false };
        defaults::is_default(&Field { kind: self.kind, parent_key: path.parent_key(), parent, key }, value)
    }
}

/// The edits by other field managers that a write undoes. Fields that `takeover` adopts are not drift.
pub fn drift(live: &Live, before: &Value, after: &Value, takeover: &Takeover) -> Vec<Drift> {
    let mut drift = Vec::new();
    for entry in &live.meta.managed_fields {
        if takeover.takes(entry) || entry.manager == HANDOVER {
            continue;
        }
        let owned = FieldSet::of(entry);
        if owned.is_empty() {
            continue;
        }
        let changed = owned.changed(&FieldPath::root(), before, after);
        if !changed.is_empty() {
            let fields = changed.iter().map(ToString::to_string).collect();
            drift.push(Drift { manager: entry.manager.clone(), time: entry.time, fields });
        }
    }
    drift
}
