//! The sandbox, connecting, the generated files, and the harness itself.

mod credentials;
mod debug;
mod generated;
mod harness;
mod install;
mod kubeconfig;
mod manual;
mod network;
mod oidc;
mod plan_file;
mod renewal;
#[cfg(target_os = "linux")]
mod sandbox;
