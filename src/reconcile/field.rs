//! Typed reading of an object's fields, with errors that name the field. Null reads as absent.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use crate::model::{Code, FieldPath, Live, ObjectId, Problem};

#[derive(Clone, Debug)]
pub struct Malformed {
    path: FieldPath,
    complaint: String,
}

impl Malformed {
    pub fn of(&self, id: &ObjectId) -> Problem {
        Problem::new(Code::InvalidObject, format!("{id} is malformed: {}: {}", self.path, self.complaint))
            .hint("correct that field, then run again")
            .object(id)
    }
}

/// Reads `object` with `reader`, and names the object in any error.
pub fn read<T>(object: &Live, reader: impl FnOnce(&Field) -> Result<T, Malformed>) -> Result<T, Problem> {
    reader(&Field { value: &object.body(), path: FieldPath::root() }).map_err(|malformed| malformed.of(&object.id))
}

#[derive(Clone)]
pub struct Field<'a> {
    pub value: &'a Value,
    path: FieldPath,
}

impl<'a> Field<'a> {
    /// The field at a dotted path below this one.
    pub fn at(&self, path: &str) -> Result<Self, Malformed> {
        path.split('.').try_fold(self.clone(), |parent, key| {
            parent.expect("a map", Value::as_object)?;
            Ok(Self { value: &parent.value[key], path: parent.path.key(key) })
        })
    }

    pub fn is_present(&self) -> bool {
        !self.value.is_null()
    }

    /// Empty if absent.
    pub fn text(&self) -> Result<String, Malformed> {
        Ok(self.expect("a string", Value::as_str)?.unwrap_or_default().into())
    }

    pub fn integer(&self) -> Result<Option<i64>, Malformed> {
        self.expect("an integer", Value::as_i64)
    }

    pub fn flag(&self) -> Result<Option<bool>, Malformed> {
        self.expect("true or false", Value::as_bool)
    }

    pub fn time(&self) -> Result<Option<Timestamp>, Malformed> {
        self.expect("an RFC 3339 time", |value| value.as_str()?.parse().ok())
    }

    /// Reads every item of a list.
    pub fn each<T>(&self, reader: impl Fn(&Self) -> Result<T, Malformed>) -> Result<Vec<T>, Malformed> {
        let items = self.expect("a list", Value::as_array)?.into_iter().flatten().enumerate();
        items.map(|(index, value)| reader(&Self { value, path: self.path.index(index) })).collect()
    }

    /// Reads every value of a map.
    pub fn map<T>(&self, reader: impl Fn(&Self) -> Result<T, Malformed>) -> Result<BTreeMap<String, T>, Malformed> {
        let entries = self.expect("a map", Value::as_object)?.into_iter().flatten();
        entries.map(|(key, value)| Ok((key.clone(), reader(&Self { value, path: self.path.key(key) })?))).collect()
    }

    pub fn malformed(&self, complaint: impl Into<String>) -> Malformed {
        Malformed { path: self.path.clone(), complaint: complaint.into() }
    }

    fn expect<T>(&self, what: &str, convert: impl Fn(&'a Value) -> Option<T>) -> Result<Option<T>, Malformed> {
        match self.value {
            Value::Null => Ok(None),
            value => convert(value).map(Some).ok_or_else(|| self.malformed(format!("expected {what}"))),
        }
    }
}
