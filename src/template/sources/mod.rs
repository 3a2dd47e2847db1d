//! What a template takes from elsewhere: charts, modules and released manifests. The lock file pins them, and the cache
//! keeps them.

mod cache;
mod download;
mod fetcher;
mod git;
mod lock_file;
mod remote;
mod repositories;
mod resolver;
pub mod versions;

pub use cache::Cache;
pub use download::Download;
pub use fetcher::{Content, Fetcher};
pub use lock_file::{Entry, LOCK_FILE, LockFile, Pin};
pub use remote::{Address, Remote};
pub use repositories::Login;
pub use resolver::{Listed, Resolved, Resolver, Sources, Update};
