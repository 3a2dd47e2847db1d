//! `diff`, `sync`, `delete`, `status` and `list`.

mod addresses;
mod adoption;
mod bad_input;
mod basics;
mod bundles;
mod fixtures;
mod jobs;
mod network;
mod permissions;
mod prerequisites;
mod properties;
mod pruning;
mod readiness;
mod replacing;
mod runs;
mod secret_paths;
mod secrets;
mod settling;
mod shortcut;
mod status;
mod teardown;
mod terminal;
mod webhooks;
mod workflow;
mod workflow_commands;
