//! From bytes to documents, read exactly as kubectl reads them.

mod dotenv;
mod json;
mod node;
mod parse;
mod reader;
mod redact;
mod scalar;
mod split;
#[cfg(test)]
mod tests;
mod text;
mod yaml;

pub use node::{Content, Entry, Node};
pub use parse::{Parsed, Quoting, Syntax, parse, parse_variables, value};
pub use scalar::boolean;
pub use text::{Decoded, decode};
