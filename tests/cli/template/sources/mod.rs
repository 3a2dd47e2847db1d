//! Remote charts and modules, from real servers on loopback: the lock file, the cache and dependencies.

mod dependencies;
mod git;
mod lock;
mod renovate;
mod repositories;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{config_map, template};
use crate::support::{Command, Server, Test};

/// The chart repository in the folder `repo`.
pub struct Repository {
    pub server: Server,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Repository {
    pub fn start(t: &Test) -> Self {
        Self::with_login(t, None)
    }

    /// `login` is what `Authorization` has to be.
    pub fn with_login(t: &Test, login: Option<&'static str>) -> Self {
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let log = requests.clone();
        let server = Server::of_files_for(t.path("repo"), move |request| {
            log.lock().unwrap().push(request.uri().path().to_owned());
            login.is_none_or(|login| request.headers().get("authorization").is_some_and(|given| given == login))
        });
        Self { server, requests }
    }

    /// Those since the last call, sorted.
    fn requests(&self) -> Vec<String> {
        let mut requests = std::mem::take(&mut *self.requests.lock().unwrap());
        requests.sort();
        requests
    }

    fn include(&self, name: &str, version: &str) -> Value {
        json!({"helm": {"chart": name, "repo": self.server.url, "version": version, "release": name}})
    }
}

impl Test {
    /// A chart whose one ConfigMap has this `text`.
    fn chart_saying(&self, folder: &str, name: &str, version: &str, text: &str) {
        self.write(&format!("{folder}/Chart.yaml"), format!("{{apiVersion: v2, name: {name}, version: {version}}}"));
        let object = format!("{}data:\n  text: {text}\n", config_map(&format!("{name}-{{{{ .Release.Name }}}}")));
        self.write(&format!("{folder}/templates/all.yaml"), object);
    }

    pub fn publish(&self, name: &str, version: &str, text: &str) {
        self.chart_saying("published", name, version, text);
        self.helm("package published -d repo").succeeds();
        self.helm("repo index repo").succeeds();
    }

    fn including(&self, includes: impl IntoIterator<Item = Value>) {
        template(self, &format!("spec: {}", json!({"include": Value::from_iter(includes)})));
    }

    /// As on another machine.
    fn with_empty_cache(&self, line: &str) -> Command {
        self.kubeplan(line).env("XDG_CACHE_HOME", self.home().join(fastrand::u64(..).to_string()))
    }
}

/// The `text` of each ConfigMap that a `render` command prints.
#[track_caller]
fn texts(command: Command) -> Vec<String> {
    super::rendered(command).iter().filter_map(|object| Some(object["data"]["text"].as_str()?.to_owned())).collect()
}
