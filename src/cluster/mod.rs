//! The only code that speaks to the API server.

mod connect;
mod discovery;
mod handle;
mod logs;
mod request;
mod server;
mod verbs;
mod watch;

pub use connect::{Connection, Credentials, client_with_token, connect, context_name};
pub use handle::{Cluster, Permission, Settings};
pub use kube::api::PropagationPolicy as Propagation;
pub use logs::LogRange;
pub use server::Notice;
pub use verbs::{Mode, Patch, Precondition, Write, if_absent, if_same_object, if_same_version};
pub use watch::WatchEvent;
