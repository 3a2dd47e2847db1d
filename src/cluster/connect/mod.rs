//! From a kubeconfig to a client, by kubectl's rules.

mod auth;
mod connection;
mod credential;
mod environment;
mod exec;
mod kubeconfig;
mod proxy;
mod sender;
mod target;
mod tls;
mod transport;
mod verifier;

pub use connection::{Connection, connect};
pub use target::Credentials;
