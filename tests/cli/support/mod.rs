//! The harness. A test reads like a transcript:
//!
//! ```text
//! let t = Test::new();
//! t.write("app.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}");
//! t.run("sync -f app.yaml --name shop").succeeds().prints("creating ConfigMap $NS/settings");
//! assert!(t.exists("ConfigMap/settings"));
//! ```
//!
//! To tell which error or warning happened, run with `-o json` and check its code and object:
//! `.error("foreign-object", "ConfigMap $NS/settings")`. Use `.says` where the wording itself matters.
//!
//! `$NS` stands for the test's namespace in files, command lines, objects, object names and expected output. It also
//! keeps the names of cluster-wide things apart: `group: $NS.example.com`.

mod api;
mod command;
mod etcd;
mod help;
#[path = "../../../src/sandbox/install.rs"]
pub mod install;
pub mod programs;
mod proxy;
mod sandbox;
mod server;
mod test;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

pub use api::*;
pub use command::*;
pub use help::help_entries;
pub use proxy::*;
pub use rustix::process::Signal;
pub use server::*;
pub use test::Test;

/// How long anything may take before its test fails. Generous, for busy machines.
const TIMEOUT: Duration = Duration::from_secs(120);

static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

#[expect(deprecated, reason = "the same provider as kubeplan's")]
fn crypto() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// Waits until `condition` holds.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(comes_true(condition), "gave up waiting until {what}");
}

fn comes_true(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > TIMEOUT {
            return false;
        }
        std::thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
    true
}

/// A path in the folder of third-party manifests, for tests marked `#[ignore = "needs KUBEPLAN_TEST_DATA"]`.
pub fn test_data(path: &str) -> PathBuf {
    let folder = std::env::var_os("KUBEPLAN_TEST_DATA").expect("KUBEPLAN_TEST_DATA is not set");
    let path = PathBuf::from(folder).join(path);
    path.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}
