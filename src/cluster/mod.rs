//! The only code that speaks to the API server.

mod api_groups;
mod connect;
mod definition;
mod discovery;
mod handle;
mod logs;
mod request;
mod request_log;
mod retry;
mod server;
mod verbs;
mod watch;

pub use api_groups::ApiGroup;
pub use connect::{Client, Connection, Credentials, client_with_token, connect, context_name};
pub use handle::{Cluster, Permission, Settings};
pub use logs::LogRange;
pub use request::Mode;
pub use server::Notice;
pub use verbs::{Patch, Precondition, Propagation, Write};
pub use watch::WatchEvent;
