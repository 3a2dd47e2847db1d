//! From bytes to documents, read exactly as kubectl reads them.

mod dotenv;
mod json;
mod node;
mod parse;
mod redact;
mod scalar;
#[cfg(test)]
mod tests;
mod yaml;

pub use node::{Content, Entry, Node};
pub use parse::{Decoded, Parsed, Quoting, Syntax, decode, documents, parse, parse_variables, value};
pub use scalar::boolean;
