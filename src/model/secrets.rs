//! What must never be shown: where secrets went, and their texts for where that is unknown.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::secret_texts::{
    Patterns, Search, SecretTexts, decoded, distinctive_lines, is_distinctive, is_plain_word, is_whole_word,
};
use super::{GroupKind, Live, SECRET_FIELDS, Scalar, SecretFields, json};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Secrets {
    /// Secret variables, and what expressions and charts made of them.
    variables: SecretTexts,
    /// The values of Secret objects. They are hidden in those objects and in the server's messages. Elsewhere the same
    /// text, such as a user name, is in the clear by the author's choice.
    values: SecretTexts,
    /// The objects that variables went into: by kind and name, and then by namespace.
    objects: BTreeMap<String, BTreeMap<String, Arc<SecretPlaces>>>,
    /// The names of objects and files that a variable went into, each with what is shown in its place.
    names: BTreeMap<String, String>,
    #[serde(skip)]
    name_patterns: OnceLock<Patterns>,
}

/// Where secret variables went in one object of a template. Fields are named by their paths.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SecretPlaces {
    pub fields: BTreeMap<String, SecretField>,
    /// The other fields that the template sets.
    pub public: BTreeSet<String>,
    /// Map keys, each with what is shown in its place.
    pub keys: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecretField {
    pub text: String,
    /// The text, line for line, with its secret parts masked.
    pub shown: String,
}

impl SecretPlaces {
    fn union(mut self: Arc<Self>, other: &Arc<Self>) -> Arc<Self> {
        let all = Arc::make_mut(&mut self);
        all.fields.extend(other.fields.clone());
        all.keys.extend(other.keys.clone());
        // What only one of them sets may be the server's copy of a secret in the other.
        all.public.retain(|field| other.public.contains(field));
        self
    }
}

impl Secrets {
    pub const MASK: &str = "(secret)";

    pub fn add_variable(&mut self, text: &str) {
        self.variables.add(text);
    }

    /// Remembers the `data` and `stringData` of a Secret, and whatever any object's annotation lists as secret.
    pub fn add_object(&mut self, object: &Value) {
        if GroupKind::of(object).is_secret() {
            for (_, value) in json::entries(&object["stringData"]) {
                self.values.add(&json::scalar_text(value).unwrap_or_default());
            }
            for encoded in json::entries(&object["data"]).filter_map(|(_, value)| json::scalar_text(value)) {
                // A search for the text finds its base64 too.
                self.values.add(decoded(&encoded).as_deref().unwrap_or(&encoded));
            }
        }
        let record = SecretFields::of(object);
        if record.is_empty() {
            return;
        }
        for value in record.fields_in(object).iter().filter_map(|path| json::scalar_text(path.get(object)?)) {
            self.values.add(&value);
        }
        for key in record.keys_in(object) {
            self.values.add(&key);
        }
    }

    /// [`Secrets::add_object`] for live objects. Only those that can hold a secret are parsed.
    pub fn add_live<'a>(&mut self, objects: impl IntoIterator<Item = &'a Live>) {
        for live in objects {
            if live.id.kind.is_secret() || live.annotation(SECRET_FIELDS).is_some() {
                self.add_object(&live.body());
            }
        }
    }

    /// A hook may share its name with another object. What is secret in either is then masked in both.
    pub fn add_places(&mut self, object: &Value, namespace: &str, places: SecretPlaces) {
        let namespaces = self.objects.entry(kind_and_name(object)).or_default();
        let mut places = Arc::new(places);
        if let Some(earlier) = namespaces.get(namespace) {
            places = places.union(earlier);
        }
        namespaces.insert(namespace.into(), places);
    }

    pub fn add_name(&mut self, name: &str, shown: &str) {
        self.names.insert(name.into(), shown.into());
        self.name_patterns.take();
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.values.iter()
    }

    pub fn add_variables_of(&mut self, other: &Self) {
        for text in other.variables.iter() {
            self.add_variable(text);
        }
    }

    pub fn add_texts_of(&mut self, other: &Self) {
        self.add_variables_of(other);
        for text in other.values() {
            self.values.add(text);
        }
    }

    /// Where both know the places of an object, those of `other` hold.
    pub fn add_all(&mut self, other: &Self) {
        self.add_texts_of(other);
        for (key, namespaces) in &other.objects {
            self.objects.entry(key.clone()).or_default().extend(namespaces.clone());
        }
        for (name, shown) in &other.names {
            self.add_name(name, shown);
        }
    }

    /// What is worth storing beside `objects`: the names, and of the variables only those that the objects hold anyway.
    pub fn within<'a>(&self, objects: impl Iterator<Item = &'a Value>) -> Self {
        let mut held = Self::default();
        let mut within = Self { names: self.names.clone(), ..Self::default() };
        for object in objects {
            held.add_object(object);
        }
        for variable in self.variables.iter().filter(|variable| held.values.iter().any(|it| it.contains(variable))) {
            within.add_variable(variable);
        }
        within
    }

    /// For an object that has no template any more: its annotation says where the secrets went.
    pub fn add_stored(&mut self, object: &Value, namespace: &str) {
        self.add_object(object);
        let record = SecretFields::of(object);
        if record.is_empty() {
            return;
        }
        let keys = record.keys_in(object).into_iter().map(|key| (key, Self::MASK.into())).collect();
        let mut places = SecretPlaces { keys, ..SecretPlaces::default() };
        for Scalar { path, field, text, .. } in Scalar::all_in(object) {
            if record.has(&path) {
                places.fields.insert(field, SecretField { text, shown: Self::MASK.into() });
            } else {
                places.public.insert(field);
            }
        }
        self.add_places(object, namespace, places);
    }

    /// These secrets, and each of their lines as one more: for text that is read a line at a time.
    pub fn line_by_line(&self) -> Self {
        let mut all = self.clone();
        for line in self.variables.iter().chain(self.values.iter()).flat_map(distinctive_lines) {
            all.values.add(line);
        }
        all
    }

    /// Where the template put secrets in this object, which has a namespace if its kind does.
    pub fn places(&self, object: &Value) -> Option<Arc<SecretPlaces>> {
        let namespaces = self.objects.get(&kind_and_name(object))?;
        match object["metadata"]["namespace"].as_str() {
            Some(namespace) => namespaces.get(namespace).cloned(),
            None => namespaces.values().cloned().reduce(|all, one| all.union(&one)),
        }
    }

    pub fn has_variables(&self) -> bool {
        self.variables.iter().next().is_some()
    }

    pub fn has_plain_word(&self) -> bool {
        self.variables.iter().any(is_plain_word)
    }

    pub fn has_names(&self) -> bool {
        !self.names.is_empty()
    }

    pub fn find_variables(&self, text: &str, search: Search) -> Vec<Range<usize>> {
        self.variables.find(text, search)
    }

    pub fn holds_variable(&self, text: &str, search: Search) -> bool {
        !self.find_variables(text, search).is_empty()
    }

    /// A message without secret variables.
    pub fn hide_variables(&self, message: &str) -> String {
        replace(message, self.find_variables(message, Search::Possible), |_| Self::MASK.into())
    }

    /// The same for a message about one object. If its name only happens to equal a secret, it must show, or its mask
    /// would give the secret away.
    pub fn hide_variables_around(&self, message: &str, object: &str) -> String {
        let rest: Vec<_> = message.split(object).map(|part| self.hide_variables(part)).collect();
        rest.join(&self.hide_names(object))
    }

    /// A message from the server or from a program, without secrets of either sort.
    pub fn scrub(&self, message: &str) -> String {
        let found = [&self.variables, &self.values].map(|texts| texts.find(message, Search::Possible));
        replace(message, found.concat(), |_| Self::MASK.into())
    }

    /// Any output without the names that hold a secret. Short ones stay, since they would also match counts.
    pub fn hide_names(&self, text: &str) -> String {
        let patterns = || Patterns::new(self.names.keys().filter(|name| is_distinctive(name)).cloned());
        let mut found = self.name_patterns.get_or_init(patterns).find(text);
        found.retain(|at| {
            is_whole_word(text, at) && !(is_plain_word(&text[at.clone()]) && ends_in_count(&text[..at.start]))
        });
        replace(text, found, |name| self.names.get(name).map_or(Self::MASK, String::as_str).into())
    }

    /// `text` with a mask on each line of these ranges, so that it keeps its lines.
    pub fn mask_lines(text: &str, ranges: Vec<Range<usize>>) -> String {
        let end = |line: &str| if line.ends_with('\n') { "\n" } else { "" };
        replace(text, ranges, |secret| match secret {
            "" => Self::MASK.into(),
            _ => secret.split_inclusive('\n').flat_map(|line| [Self::MASK, end(line)]).collect(),
        })
    }
}

fn kind_and_name(object: &Value) -> String {
    format!("{} {}", GroupKind::of(object), json::text(&object["metadata"]["name"]))
}

/// Whether the next word belongs to a total, as in `1 to create` or `2 unchanged`, and so is no name.
fn ends_in_count(text: &str) -> bool {
    let rest = text.strip_suffix(" to ").or_else(|| text.strip_suffix(' '));
    rest.and_then(|rest| rest.rsplit(' ').next()).is_some_and(|word| word.parse::<usize>().is_ok())
}

/// Ranges that overlap are replaced as one.
fn replace(text: &str, mut ranges: Vec<Range<usize>>, mask: impl Fn(&str) -> String) -> String {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    let mut out = String::new();
    let mut done = 0;
    for range in ranges {
        out += &text[done..range.start];
        done = range.end;
        out += &mask(&text[range]);
    }
    out + &text[done..]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_encoding_is_hidden() {
        let mut secrets = Secrets::default();
        for text in ["hunter2", "ter2x", "7", "a\"b\nc", "pass&2 word", "it's <é> a long one"] {
            secrets.add_variable(text);
        }
        secrets.add_object(&json!({"apiVersion": "v1", "kind": "Secret", "data": {"pin": "OTE4Mjcz"}}));
        for (text, scrubbed) in [
            ("db://u:hunter2@h", "db://u:(secret)@h"),
            ("aHVudGVyMg== HUNTER2", "(secret) (secret)"),
            ("pass%262+word pass\\u00262 word", "(secret) (secret)"),
            ("dTpwYXNzJjIgd29yZA==", "dTpw(secret)ZA=="),
            ("hunter2x!", "(secret)!"),
            ("7 of 77", "(secret) of 77"),
            (r#"got "a\"b\nc""#, r#"got "(secret)""#),
            ("918273 or OTE4Mjcz", "(secret) or (secret)"),
            ("k: 'it''s <é> a\n    long one'", "k: '(secret)'"),
            (r#""it's \\u003c\xE9\\u003e a\n  long one""#, r#""(secret)""#),
            ("it&#39;s &lt;é&gt; a\n long one", "(secret)"),
        ] {
            assert_eq!(secrets.scrub(text), scrubbed);
        }
        assert_eq!(secrets.hide_variables("918273"), "918273");
    }

    #[test]
    fn only_whole_names_are_hidden() {
        let mut secrets = Secrets::default();
        secrets.add_name("db-postgres", "db-(secret)");
        assert_eq!(secrets.hide_names("a/db-postgres postgres db-postgresql"), "a/db-(secret) postgres db-postgresql");
        secrets.add_name("create", Secrets::MASK);
        assert_eq!(
            secrets.hide_names("Role a/create, S3 create: 1 to create"),
            "Role a/(secret), S3 (secret): 1 to create"
        );
    }

    #[test]
    fn namesakes_of_a_kind_without_namespaces_share_their_places() {
        let mut secrets = Secrets::default();
        let object = json!({"kind": "ClusterRole", "metadata": {"name": "a"}});
        for key in ["one", "two"] {
            let keys = [(key.into(), Secrets::MASK.into())].into();
            secrets.add_places(&object, key, SecretPlaces { keys, ..SecretPlaces::default() });
        }
        assert_eq!(secrets.places(&object).unwrap().keys.len(), 2);
    }
}
