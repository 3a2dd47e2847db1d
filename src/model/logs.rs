//! What a container printed.

use serde::Serialize;

/// One run of one container.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Container {
    pub namespace: String,
    pub pod: String,
    #[serde(rename = "container")]
    pub name: String,
    /// The run before its latest restart.
    pub previous: bool,
}

/// The last lines of the container behind a failure, masked and free of control sequences.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Logs {
    /// `None` if the Pods could not be listed.
    #[serde(flatten)]
    pub container: Option<Container>,
    pub lines: Vec<String>,
    /// Why there are no lines.
    pub note: Option<String>,
}

impl Logs {
    /// What stands above the lines, or in their place.
    pub fn title(&self) -> String {
        let of = self.container.as_ref().map_or(String::new(), |Container { namespace, pod, name, previous }| {
            let run = if *previous { "the previous run of " } else { "" };
            format!(" of {run}container {name} in Pod {namespace}/{pod}")
        });
        match &self.note {
            Some(note) => format!("no logs{of}: {note}"),
            None => format!("the last lines{of}:"),
        }
    }
}
