//! Creating, updating and replacing objects.

mod addresses;
mod aggregated;
mod basics;
mod bundles;
mod new_namespace;
mod nulls;
mod prerequisites;
mod replacing;
mod server_values;
mod settling;
mod shortcut;
mod truthful;
mod webhooks;
