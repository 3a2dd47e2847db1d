//! Renderings in the user's cache. They hold Secrets, so each is encrypted with a key that is made from all that went
//! into it, and that is stored nowhere: only who could render it again can read it.

use std::fs;
use std::sync::Once;
use std::time::Duration;

use jiff::Timestamp;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::digest::{SHA256, digest};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cluster::Question;
use crate::model::{self, random};
use crate::template::sources::Cache;

const FOLDER: &str = "renderings";
/// An older one is removed. If it is still of use, it costs one more rendering.
const LIFETIME: Duration = Duration::from_secs(14 * 24 * 3600);

pub struct StoredRenderings {
    cache: Cache,
    tidied: Once,
}

/// The first line of a file. Its key is made from the inputs, and that of the rest from the answers too.
#[derive(Serialize, Deserialize)]
struct Head {
    questions: Vec<Question>,
    valid_until: Option<Timestamp>,
}

impl StoredRenderings {
    pub fn new(cache: Cache) -> Self {
        Self { cache, tidied: Once::new() }
    }

    /// `ask` gives a digest of the cluster's answer to each question that the rendering had.
    pub fn read<T: DeserializeOwned>(
        &self,
        inputs: &str,
        ask: impl FnOnce(&[Question]) -> Option<Vec<String>>,
    ) -> Option<T> {
        let mut bytes = self.cache.read(FOLDER, &name(inputs))?;
        let (length, rest) = bytes.split_first_chunk_mut()?;
        let (head, body) = rest.split_at_mut_checked(u32::from_le_bytes(*length) as usize)?;
        let Head { questions, valid_until } = open(inputs, head)?;
        if valid_until.is_some_and(|time| time <= Timestamp::now()) {
            return None;
        }
        open(&with_answers(inputs, &ask(&questions)?), body)
    }

    pub fn write(
        &self,
        inputs: &str,
        (questions, answers): (Vec<Question>, Vec<String>),
        valid_until: Option<Timestamp>,
        rendering: &impl Serialize,
    ) {
        let head = seal(inputs, &Head { questions, valid_until });
        let Some((head, body)) = head.zip(seal(&with_answers(inputs, &answers), rendering)) else { return };
        self.cache.write(FOLDER, &name(inputs), &[&(head.len() as u32).to_le_bytes()[..], &head, &body].concat());
        self.tidied.call_once(|| self.remove_old());
    }

    fn remove_old(&self) {
        let Some(Ok(files)) = self.cache.folder(FOLDER).map(fs::read_dir) else { return };
        for file in files.flatten() {
            let age = file.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > LIFETIME) {
                let _ = fs::remove_file(file.path());
            }
        }
    }
}

fn name(inputs: &str) -> String {
    model::digest::of(format!("name\n{inputs}").as_bytes())
}

fn with_answers(inputs: &str, answers: &[String]) -> String {
    format!("{inputs}\nanswers\n{}", answers.join("\n"))
}

fn key(secret: &str) -> Option<LessSafeKey> {
    let bytes = digest(&SHA256, format!("key\n{secret}").as_bytes());
    UnboundKey::new(&CHACHA20_POLY1305, bytes.as_ref()).ok().map(LessSafeKey::new)
}

fn seal(secret: &str, value: &impl Serialize) -> Option<Vec<u8>> {
    let nonce = *random::key().ok()?.first_chunk::<NONCE_LEN>()?;
    let mut bytes = serde_json::to_vec(value).ok()?;
    key(secret)?.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes).ok()?;
    Some([&nonce[..], &bytes].concat())
}

/// `None` for another secret, and for a file that is damaged.
fn open<T: DeserializeOwned>(secret: &str, sealed: &mut [u8]) -> Option<T> {
    let (nonce, bytes) = sealed.split_first_chunk_mut::<NONCE_LEN>()?;
    let plain = key(secret)?.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), bytes).ok()?;
    serde_json::from_slice(plain).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rendering_opens_only_with_its_inputs_and_answers_and_before_it_expires() {
        let folder = tempfile::tempdir().unwrap();
        let stored = StoredRenderings::new(Cache(Some(folder.path().into())));
        let asked = || (vec![Question::Lookup("api/v1/secrets/hunter2".into())], vec!["answer".to_owned()]);
        let read = |inputs, answer: &str| stored.read::<String>(inputs, |_| Some(vec![answer.into()]));
        stored.write("inputs", asked(), None, &"hunter2");
        assert_eq!(read("inputs", "answer").as_deref(), Some("hunter2"));
        assert_eq!((read("inputs", "other"), read("other", "answer")), (None, None));

        let path = folder.path().join(FOLDER).join(name("inputs"));
        let bytes = fs::read(&path).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"));
        for length in 0..bytes.len() {
            fs::write(&path, &bytes[..length]).unwrap();
            assert_eq!(read("inputs", "answer"), None);
        }
        stored.write("inputs", asked(), Some(Timestamp::now()), &"hunter2");
        assert_eq!(read("inputs", "answer"), None);
    }
}
