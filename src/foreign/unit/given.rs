//! What the command line gives for the things that are not in Git.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::vault::Vault;
use crate::model::limits::Budget;
use crate::model::{Code, Problem, json};
use crate::template::{self, Options};

/// The names of the variables that the base has in the open.
pub type Shown = Arc<Mutex<BTreeSet<String>>>;

pub struct Given {
    /// Those of `--var` and `--var-file`.
    variables: Map<String, Value>,
    shown: Shown,
    is_branch: bool,
    /// `None` without `--clusters`.
    pub clusters: Option<Vec<Cluster>>,
}

/// One that Argo CD knows.
#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub name: String,
    pub server: String,
    pub project: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

impl Given {
    pub fn read(options: &Options, clusters: Option<&Path>, shown: Shown, vault: &Vault) -> Result<Self, Problem> {
        let mut variables = Map::new();
        for (found, is_encrypted) in template::tree::given_variables(options)? {
            let seal = |(name, value)| (name, if is_encrypted { vault.seal(value) } else { value });
            variables.extend(found.into_iter().map(seal));
        }
        let clusters = clusters.map(|path| Cluster::read_all(path, &options.budget)).transpose()?;
        Ok(Self { variables, shown, is_branch: options.side.is_branch(), clusters })
    }

    /// The plain variables, or the map under the name of one ConfigMap or Secret.
    pub fn keys(&self, object: Option<&str>) -> Vec<&String> {
        let all: Box<dyn Iterator<Item = _>> = match object {
            Some(name) => Box::new(self.variables.get(name).into_iter().flat_map(json::entries)),
            None => Box::new(self.variables.iter().filter(|(_, value)| !value.is_object())),
        };
        all.map(|(key, _)| key).collect()
    }

    /// It is sealed unless it stands in for a ConfigMap, and the base of a preview has it in the open too.
    pub fn get(&self, keys: &[&str], is_public: bool, vault: &Vault) -> Option<Value> {
        let value = json::at(self.variables.get(*keys.first()?)?, &keys[1..]);
        if value.is_null() {
            return None;
        }
        let mut shown = self.shown.lock();
        if is_public && !self.is_branch {
            shown.insert(keys.join("/"));
        }
        Some(if is_public && shown.contains(&keys.join("/")) { value.clone() } else { vault.seal(vault.open(value)) })
    }
}

impl Cluster {
    pub const LOCAL_NAME: &str = "in-cluster";
    pub const LOCAL_SERVER: &str = "https://kubernetes.default.svc";

    /// From a list of maps, as `argocd cluster list -o yaml` prints it, or from Argo CD's Secrets.
    fn read_all(path: &Path, budget: &Budget) -> Result<Vec<Self>, Problem> {
        let mut clusters = Vec::new();
        for document in template::read_documents(path, budget)?.iter() {
            let list = [document, &document["clusters"], &document["items"]].into_iter().find_map(Value::as_array);
            for entry in list.map_or(std::slice::from_ref(document), Vec::as_slice) {
                clusters.push(Self::read(entry).ok_or_else(|| {
                    let message = format!("cluster {} in {} has no name", clusters.len() + 1, path.display());
                    let hint = "list each cluster with `name`, `server`, `labels` and `annotations`";
                    Problem::new(Code::Usage, message).hint(hint)
                })?);
            }
        }
        Ok(clusters)
    }

    fn read(entry: &Value) -> Option<Self> {
        let field = |key: &str| {
            let decoded = || String::from_utf8(STANDARD.decode(entry["data"][key].as_str()?).ok()?).ok();
            json::scalar_text(entry.get(key).unwrap_or(&entry["stringData"][key])).map(String::from).or_else(decoded)
        };
        let texts = |key: &str| {
            let entries = json::entries(entry.get(key).unwrap_or(&entry["metadata"][key]));
            // kubectl keeps a copy of the whole Secret there, with its credentials.
            let entries = entries.filter(|(key, _)| *key != crate::model::LAST_APPLIED);
            BTreeMap::from_iter(
                entries.filter_map(|(key, value)| Some((key.clone(), json::scalar_text(value)?.into()))),
            )
        };
        let name = field("name")?;
        let mut labels = texts("labels");
        labels.insert("argocd.argoproj.io/secret-type".into(), "cluster".into());
        let server =
            field("server").unwrap_or(if name == Self::LOCAL_NAME { Self::LOCAL_SERVER } else { &name }.into());
        Some(Self {
            name,
            server,
            project: field("project").unwrap_or_default(),
            labels,
            annotations: texts("annotations"),
        })
    }
}
