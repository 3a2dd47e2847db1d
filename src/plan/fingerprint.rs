//! Tells whether two steps make the same change, without keeping the change itself.

use std::num::NonZeroU32;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::{digest, pbkdf2};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::kind::SECRET;
use crate::model::{Live, SECRET_FIELDS};

/// Slows the guessing of a secret from a seal. Changing it would make every saved plan stale.
const ROUNDS: NonZeroU32 = NonZeroU32::new(20_000).unwrap();

/// Hashes of what a step does, with secrets unmasked. They stay in memory; only their seal is stored.
#[derive(Clone, Copy, Debug)]
pub struct Fingerprint {
    pub(super) hashes: Digests<[u8; 32]>,
    sensitive: bool,
}

/// The change as worked out locally, and as the server confirmed it. A plan made with read-only permissions lacks the
/// second, and must still match the same plan made with full permissions.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Digests<T> {
    pub predicted: T,
    confirmed: Option<T>,
}

impl<T: PartialEq> PartialEq for Digests<T> {
    fn eq(&self, other: &Self) -> bool {
        self.predicted == other.predicted
            && self.confirmed.as_ref().zip(other.confirmed.as_ref()).is_none_or(|(a, b)| a == b)
    }
}

impl Fingerprint {
    /// `objects` are those that `content` was drawn from.
    pub(super) fn new(content: &impl Serialize, objects: &[&Value]) -> Self {
        let mut predicted = [0; 32];
        predicted.copy_from_slice(
            digest::digest(&digest::SHA256, &serde_json::to_vec(content).unwrap_or_default()).as_ref(),
        );
        // By name, whatever the group: stored seals depend on which objects count.
        let is_sensitive = |object: &&Value| {
            object["kind"] == SECRET.name || object["metadata"]["annotations"][SECRET_FIELDS].is_string()
        };
        Self { hashes: Digests { predicted, confirmed: None }, sensitive: objects.iter().any(is_sensitive) }
    }

    /// For content that may hold a secret anywhere.
    pub(super) fn of_secret(content: &impl Serialize) -> Self {
        Self { sensitive: true, ..Self::new(content, &[]) }
    }

    /// Covers the old and the new value of each field that changes, and nothing that does not.
    pub(super) fn of_edit(live: &Live, before: &Value, after: &Value) -> Self {
        Self::new(&(&live.meta.uid, json_patch::diff(before, after), json_patch::diff(after, before)), &[before, after])
    }

    pub(super) fn confirmed_by(mut self, server: Self) -> Self {
        self.hashes.confirmed = Some(server.hashes.predicted);
        self
    }

    /// Salted digests that are fit to be stored.
    pub fn seal(&self, salt: &str) -> Digests<String> {
        let rounds = if self.sensitive { ROUNDS } else { NonZeroU32::MIN };
        let seal = |hash: [u8; 32]| {
            let mut seal = [0; 24];
            pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, rounds, salt.as_bytes(), &hash, &mut seal);
            URL_SAFE_NO_PAD.encode(seal)
        };
        Digests { predicted: seal(self.hashes.predicted), confirmed: self.hashes.confirmed.map(seal) }
    }
}
