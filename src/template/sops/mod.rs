//! Files that sops has encrypted. The user's `sops` decrypts them, from one pipe into another.

mod ciphertext;
mod decrypt;

pub use ciphertext::refuse_ciphertext;
pub use decrypt::Sops;
