//! The only code that speaks to the API server.

mod api_groups;
mod capabilities;
mod connect;
mod definition;
mod discovery;
mod handle;
mod logs;
mod relay;
mod request;
mod request_log;
mod retry;
mod server;
mod verbs;
mod watch;

pub use connect::{Client, Connection, Credentials, client_with_token, connect, context_name};
pub use handle::{Cluster, Permission, Settings};
pub use logs::LogRange;
pub use relay::{ForbiddenLookup, Relay};
pub use request::Mode;
pub use server::Notice;
pub use verbs::{Patch, Precondition, Propagation, Write};
pub use watch::WatchEvent;
