//! All that one command must not show.

use std::sync::Arc;

use parking_lot::{RwLock, RwLockReadGuard};

use crate::model::Secrets;

/// Whatever makes objects adds their secrets: rendering a template, and reading a revision. Whatever prints asks it.
#[derive(Clone, Default)]
pub struct SecretRegistry(Arc<RwLock<Secrets>>);

impl SecretRegistry {
    pub fn add(&self, secrets: &Secrets) {
        self.0.write().add_all(secrets);
    }

    pub fn all(&self) -> RwLockReadGuard<'_, Secrets> {
        self.0.read_recursive()
    }
}
