//! Bytes that nobody can guess.

use ring::rand::{SystemRandom, generate};

use super::{Code, Problem};

pub fn key() -> Result<[u8; 32], Problem> {
    let key = generate(&SystemRandom::new());
    key.map(|key| key.expose()).map_err(|_| Problem::new(Code::SystemError, "the system gives no random numbers"))
}
