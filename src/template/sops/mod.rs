//! Files that sops has encrypted. The user's `sops` decrypts them, from one pipe into another.

mod decrypt;
mod restore;
mod stored;

pub use decrypt::Sops;
pub use stored::{Ciphertext, is_for_an_operator};
