//! From a kubeconfig to a client, by kubectl's rules.

mod auth;
mod client;
mod connection;
mod credential;
mod environment;
mod exec;
mod kubeconfig;
mod login;
mod oidc;
mod plain_yaml;
mod proxy;
mod sender;
mod target;
mod tls;
mod transport;
mod verifier;

pub use client::{Client, RequestBody, ResponseBody};
pub use connection::{Connection, client_with_token, connect, context_name};
pub use login::{Login, LoginFailure};
pub use target::Credentials;
