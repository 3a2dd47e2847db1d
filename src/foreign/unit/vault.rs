//! While units are followed, a token stands in the place of each secret: the value is then sealed. So no secret can
//! get into a path, an address, a message or a temporary file. A Template turns the tokens into secret variables.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use regex::{Captures, Regex};
use serde_json::{Map, Value};

use crate::foreign::values::map_texts;
use crate::model::limits::Budget;
use crate::model::parallel::Memo;
use crate::model::{Manifest, Problem, Scalar, Secrets, digest, json};
use crate::template::{self, Decrypted};

/// It is valid in a name.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"xsecret(\d{7})x").expect("the pattern is valid"));

/// Both sides of a preview share one, so that equal secrets have equal tokens.
#[derive(Default)]
pub struct Vault {
    secrets: Mutex<(Vec<Value>, HashMap<Value, usize>)>,
    files: Memo<String, Result<Arc<Decrypted>, Problem>>,
}

impl Vault {
    pub fn is_sealed(text: &str) -> bool {
        TOKEN.is_match(text)
    }

    /// For a message.
    pub fn masked(text: &str) -> String {
        TOKEN.replace_all(text, Secrets::MASK).into()
    }

    /// Seals each text and number in it. A boolean or an empty text has nothing to hide.
    pub fn seal(&self, mut value: Value) -> Value {
        for scalar in Scalar::values_in(&mut value).into_iter().filter(|it| !it.is_boolean() && **it != "") {
            let (all, numbers) = &mut *self.secrets.lock();
            let number = *numbers.entry(scalar.clone()).or_insert(all.len());
            if number == all.len() {
                all.push(scalar.clone());
            }
            *scalar = format!("xsecret{number:07}x").into();
        }
        value
    }

    pub fn seal_text(&self, text: &str) -> String {
        json::text(&self.seal(text.into())).into()
    }

    pub fn open_text(&self, text: &str) -> String {
        let open = |found: &Captures| match self.get(found) {
            Some(secret) => json::scalar_text(&secret).unwrap_or_default().into_owned(),
            None => found[0].into(),
        };
        TOKEN.replace_all(text, open).into()
    }

    pub fn open(&self, value: &Value) -> Value {
        map_texts(value, &mut |text| self.whole(text).unwrap_or_else(|| self.open_text(text).into()))
    }

    /// The body of an object, sealed where its template has put secrets.
    pub fn sealed_body(&self, manifest: &Manifest, secrets: &Secrets) -> Value {
        let mut body = manifest.without_secret_fields();
        let Some(places) = secrets.places(&body) else { return body };
        for (scalar, value) in Scalar::all_in(&body).into_iter().zip(Scalar::values_in(&mut body)) {
            if let Some(field) = places.fields.get(&scalar.field) {
                let in_parts = value.as_str().and_then(|text| self.seal_parts(text, &field.shown));
                *value = in_parts.map_or_else(|| self.seal(value.clone()), Value::from);
            }
        }
        rename_keys(&mut body, &|key| places.keys.contains_key(key).then(|| self.seal_text(key)));
        body
    }

    /// What the ciphertexts of a file stand for. Each file is decrypted once.
    pub fn decrypt(&self, name: &str, bytes: &[u8], budget: &Budget) -> Result<Arc<Decrypted>, Problem> {
        self.files.get_or_make(digest::of(bytes), || template::decrypt(name, bytes, budget).map(Arc::new))
    }

    /// Puts what they stand for, sealed, in the place of the ciphertexts of these files, and of their base64.
    pub fn replace_ciphertexts(&self, documents: &mut [Value], files: &[Arc<Decrypted>]) {
        let known = HashMap::<_, _>::from_iter(files.iter().flat_map(|it| &it.values).map(|(a, b)| (a.as_str(), b)));
        if known.is_empty() {
            return;
        }
        let encoded = |text: &str| {
            let decoded = String::from_utf8(STANDARD.decode(text.replace('\n', "")).ok()?).ok()?;
            Some(Value::from(STANDARD.encode(json::scalar_text(known.get(&*decoded)?)?.as_bytes())))
        };
        for document in documents {
            let stored = document["sops"]["mac"].is_string().then(|| document.to_string());
            if stored.is_some_and(|stored| known.keys().any(|text| stored.contains(text))) {
                json::remove(document, &["sops"]);
            }
            for scalar in Scalar::values_in(document) {
                let Some(text) = scalar.as_str() else { continue };
                if let Some(plain) = known.get(text).map(|it| (*it).clone()).or_else(|| encoded(text)) {
                    *scalar = self.seal(plain);
                }
            }
        }
    }

    /// As a Template says it. Its secret variables are added to `variables`.
    pub fn spelled(&self, sealed: &Value, variables: &mut Map<String, Value>) -> Value {
        map_texts(sealed, &mut |text| {
            let filter = if self.whole(text).is_some_and(|it| !it.is_string()) { " | typed" } else { "" };
            let expression = |found: &Captures| {
                let Some(secret) = self.get(found) else { return found[0].to_owned() };
                variables.insert(format!("secret{}", &found[1]), secret);
                format!("${{{{ vars.secret{}{filter} }}}}", &found[1])
            };
            // A dollar before a token would escape its expression.
            let text = text.replace("${{", "$${{").replace("$xsecret", "${{ '$' }}xsecret");
            TOKEN.replace_all(&text, expression).into_owned().into()
        })
    }

    fn get(&self, token: &Captures) -> Option<Value> {
        self.secrets.lock().0.get(token[1].parse::<usize>().ok()?).cloned()
    }

    /// The secret, if the text is one token.
    fn whole(&self, text: &str) -> Option<Value> {
        self.get(&TOKEN.captures(text).filter(|found| found[0].len() == text.len())?)
    }

    /// `shown` is `text` with masks for its secret parts.
    fn seal_parts(&self, text: &str, shown: &str) -> Option<String> {
        let public = Vec::from_iter(shown.split(Secrets::MASK));
        let [first, middle @ .., last] = &public[..] else { return None };
        if shown.replace(Secrets::MASK, "").trim().is_empty() {
            return None;
        }
        let mut rest = text.strip_prefix(first)?.strip_suffix(last)?;
        let mut sealed = first.to_string();
        for part in middle {
            let (secret, after) = rest.split_once(part)?;
            sealed += &(self.seal_text(secret) + part);
            rest = after;
        }
        Some(sealed + &self.seal_text(rest) + last)
    }
}

fn rename_keys(value: &mut Value, rename: &impl Fn(&str) -> Option<String>) {
    if let Value::Object(map) = value {
        *map = std::mem::take(map).into_iter().map(|(key, inner)| (rename(&key).unwrap_or(key), inner)).collect();
    }
    for child in json::children_mut(value) {
        rename_keys(child, rename);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_sealed_opens_to_the_same_and_shows_nothing() {
        let vault = Vault::default();
        let value = json!({"a": "hunter2", "b": [8080, true, ""], "c": "hunter2"});
        let sealed = vault.seal(value.clone());
        assert!(!sealed.to_string().contains("hunter2") && !sealed.to_string().contains("8080"), "{sealed}");
        assert_eq!((vault.open(&sealed), &sealed["a"]), (value, &sealed["c"]));
    }

    #[test]
    fn only_the_masked_parts_of_a_text_are_sealed() {
        let vault = Vault::default();
        let sealed = vault.seal_parts("db://me:pw@host/a@b", "db://(secret):(secret)@host/a@b").unwrap();
        assert_eq!(Vault::masked(&sealed), "db://(secret):(secret)@host/a@b");
        assert_eq!(vault.open_text(&sealed), "db://me:pw@host/a@b");
        assert_eq!(vault.seal_parts("other", "db://(secret)"), None);
    }
}
