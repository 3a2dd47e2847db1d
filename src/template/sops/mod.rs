//! Files that sops has encrypted. The user's `sops` decrypts them, from one pipe into another.

mod ciphertext;
mod decrypt;
mod restore;
mod stored;

pub use ciphertext::{Ciphertext, is_for_an_operator};
pub use decrypt::Sops;
