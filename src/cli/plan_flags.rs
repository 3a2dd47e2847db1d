//! The flags that `diff`, `sync`, `rollback` and `delete` share.

use std::path::PathBuf;
use std::str::FromStr;

use kubeplan::model::{AdoptFrom, EffectType, Reclaim};
use kubeplan::ops::stack::Selector;
use kubeplan::plan::scope::Filter;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Plan")]
pub struct PlanFlags {
    /// Show the plan, and write nothing
    #[arg(short, long)]
    pub dry_run: bool,
    /// Also show the bodies of creates and destroys
    #[arg(short, long)]
    pub verbose: bool,
    /// Show every diff in full: shared label changes with each object, and the schemas of CRDs
    #[arg(long)]
    pub full: bool,
    /// Show the steps and their effects, with no diffs
    #[arg(long, conflicts_with = "full")]
    pub summary: bool,
    /// With a dry run: exit 3 if anything would change
    #[arg(long)]
    pub exit_code: bool,
    /// With a dry run: record the plan, for --plan
    #[arg(long, value_name = "FILE")]
    pub save_plan: Option<PathBuf>,
    /// Go ahead only if the plan is still the one in this file
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Ask the server about every object and run Helm for every chart, with no shortcut
    #[arg(long)]
    pub recheck: bool,
    /// Run no hook of Helm, Argo CD or kluctl
    #[arg(long)]
    pub no_hooks: bool,
    /// Go without these settings of a helmfile, which kubeplan does not honour, such as hooks
    #[arg(long, value_name = "SETTING", value_delimiter = ',')]
    pub skip: Vec<String>,
    /// Also delete the sets that have left the Stack
    #[arg(long)]
    pub prune_sets: bool,
    /// Delete a Namespace or CRD even if others' objects go with it
    #[arg(long, help_heading = "Guards")]
    pub allow_cascade: bool,
    /// Refuse a plan that deletes more than N objects
    #[arg(long, value_name = "N", help_heading = "Guards")]
    pub max_deletes: Option<usize>,
    /// Refuse a plan that has an effect of these types
    #[arg(long, value_name = "TYPE", value_delimiter = ',', help_heading = "Guards")]
    pub deny: Vec<EffectType>,
    /// Accept effects of these types in this run: data-loss, or what the set denies
    #[arg(long, value_name = "TYPE", value_delimiter = ',', hide_possible_values = true, help_heading = "Guards")]
    pub allow: Vec<EffectType>,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Guards")]
pub struct WriteFlags {
    /// Take over existing objects: from anyone, or from one owner (helm:RELEASE, argocd:APP, flux:NAME, kapp, kubectl, set:NAME); repeatable
    #[arg(long, value_name = "OWNER", num_args = 0..=1, require_equals = true, default_missing_value = "any")]
    pub adopt: Vec<AdoptFrom>,
    /// Delete Helm's records of the set's releases, once their objects are adopted
    #[arg(long, conflicts_with = "no_prune")]
    pub forget_helm: bool,
    /// Delete and create again an object whose immutable field changed
    #[arg(long)]
    pub allow_replace: bool,
    /// Remove the fields that kubectl, or another field manager, added to members, and stop it co-owning the template's; repeatable
    #[arg(long, value_name = "MANAGER", num_args = 0..=1, require_equals = true, default_missing_value = "kubectl")]
    pub reclaim: Vec<Reclaim>,
    /// Create the set's namespace if it is missing; it does not become a member
    #[arg(long, help_heading = "Plan")]
    pub create_namespace: bool,
    /// Change only these objects: KIND/NAME with `*`, label:SELECTOR or include:NAME; of a Stack, also set:GLOB and cluster:GLOB; repeatable
    #[arg(long, value_name = "FILTER", help_heading = "Plan")]
    pub only: Vec<Only>,
    /// Leave the members that the template no longer has, and the changes that would make a controller delete anything
    #[arg(long, conflicts_with = "prune_sets", help_heading = "Plan")]
    pub no_prune: bool,
    /// Have a chart make up the passwords, keys and certificates of this object anew; repeatable
    #[arg(long, value_name = "KIND/NAME", value_parser = Filter::of_name, help_heading = "Plan")]
    pub regenerate: Vec<Filter>,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "History")]
pub struct HistoryFlags {
    /// A note to store with the revision
    #[arg(long, value_name = "TEXT", value_parser = message, allow_hyphen_values = true)]
    pub message: Option<String>,
    /// How many revisions to keep; 0 stores none [default: the Template's, or 10]
    #[arg(long, value_name = "N")]
    pub history: Option<usize>,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Execution")]
pub struct RunFlags {
    /// Do not ask before destroying or replacing; with no terminal nothing asks
    #[arg(short, long)]
    pub yes: bool,
    /// Stream the logs of the Jobs and hooks that are awaited
    #[arg(long)]
    pub logs: bool,
    /// Once the deadline has passed, remove third parties' finalizers from our terminating members
    #[arg(long)]
    pub force_finalizers: bool,
}

/// One value of `--only`.
#[derive(Clone)]
pub enum Only {
    Runs(Selector),
    Objects(Filter),
}

impl FromStr for Only {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':').map(|(kind, _)| kind.trim()) {
            Some("set" | "cluster") => Ok(Self::Runs(text.parse()?)),
            _ => text.parse().map(Self::Objects),
        }
    }
}

/// It goes into an annotation, and those are limited.
fn message(text: &str) -> Result<String, &'static str> {
    if text.len() <= 16 << 10 { Ok(text.into()) } else { Err("a message has at most 16 KiB") }
}
