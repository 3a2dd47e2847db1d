//! What each release offered, which today's binary must still offer. `cargo test released::` needs no released binary.
//! Additions pass, and so do reworded messages; whatever is removed or changes its type fails.
//!
//! Each folder here is a release. `inputs/` is written for it, and the other files are recorded from its binary.
//!
//! - `inputs/`: templates, and in `unlisted.txt` the hidden flags and aliases. Today's binary must accept them.
//! - `command-line.txt`: commands, flags, possible values and defaults. It must list them in its help.
//! - `json.txt`: the fields and types of `-o json`, by command and exit code. It must print them.
//! - `template-fields.txt`, `stack-fields.txt`: the fields of `template.schema.json` and `stack.schema.json`. Today's
//!   schemas must have them.
//! - `rendered.txt`, `stack-rendered.txt`: the objects of a Template and of a Stack that use every field and
//!   annotation. It must render the same.
//! - `cluster.yaml`: a synced set, with its inventory, members, hook and release records, secret fields and
//!   `restart-on` stamp. It must find nothing to change, keep old secrets masked, and delete the set.
//! - `plan.json`: a saved plan for that set, with every action. It must execute it.
//! - `history-cluster.yaml`: a set with a bound PVC and two revisions, which hold `deny` and `confirm`. It must list
//!   them and roll back, and keep to `deny` and `confirm` with no template.
//! - `stack-cluster.yaml`: a synced Stack, with the marks on its inventories. It must find nothing to change, find a
//!   set that has left, and delete the Stack.
//! - `stack-plan.json`: a saved plan for that Stack, in which an object moves and a set leaves. It must execute it.
//!
//! Stamps and saved plans depend on UIDs, which the API server assigns anew on a create. The tests therefore write
//! these objects straight into the etcd of a sandbox of their own.
//!
//! # Pinning a release
//!
//! Check out its commit, since the schema is read from the checkout. Add its name to `PINNED` in `release.rs`. Copy the
//! inputs of the last release, add what is new to them and to the scenarios, and record:
//!
//! ```sh
//! mkdir tests/cli/released/NAME
//! cp -R tests/cli/released/d3a78e9/inputs tests/cli/released/NAME/
//! KUBEPLAN_RECORD=NAME:path/to/released/kubeplan cargo test released::
//! ```
//!
//! The scenarios run on the inputs of every release, so a step that older releases lack needs a `Feature` in
//! `release.rs`, which names the first release that has it. A file that a release should have, and lacks, fails the
//! test.

mod command_line;
mod history;
mod json;
mod release;
mod shop;
mod snapshot;
mod stack;
mod state;
mod template;
