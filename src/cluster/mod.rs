//! The only code that speaks to the API server.

mod connect;

pub use connect::{Connection, Credentials, connect};
