//! The runner configuration that the `SYNAPSE_` variables describe.

use std::io::{self, ErrorKind};

use serde_json::{Value, json};

use crate::model::{Code, Problem, Problems, json};

/// The variables and files of the machine that the command runs on.
pub trait Host {
    fn variable(&self, name: &str) -> Option<String>;
    fn file(&self, path: &str) -> io::Result<String>;

    /// The variable `SYNAPSE_<name>`. A blank one counts as unset.
    fn setting(&self, name: &str) -> Option<String> {
        self.variable(&format!("SYNAPSE_{name}")).filter(|value| !value.trim().is_empty())
    }
}

/// What `spec.runner` would be if the Operator were registered from here.
#[derive(Clone, Debug)]
pub struct Settings {
    pub runner: Value,
    pub warnings: Vec<Problem>,
}

enum Form {
    Text,
    TextOr(&'static str),
    YamlFile,
}

/// A field of a runtime block, and the end of its variable's name. Defaults that depend on the host or on the version
/// of Synapse are left for Synapse to supply.
type Row = (&'static str, &'static str, Form);

const DOCKER: &[Row] = &[
    ("api.endpoint", "DOCKER_API_ENDPOINT", Form::Text),
    ("api.version", "DOCKER_API_VERSION", Form::Text),
    ("imageRegistry", "DOCKER_IMAGE_REGISTRY", Form::Text),
    ("imagePullPolicy", "DOCKER_IMAGE_PULL_POLICY", Form::TextOr("Always")),
    ("containerTemplate", "DOCKER_CONTAINER", Form::YamlFile),
    ("hostConfig", "DOCKER_HOST", Form::YamlFile),
    ("secrets.directory", "DOCKER_SECRETS_DIRECTORY", Form::Text),
    ("secrets.mountPath", "DOCKER_SECRETS_MOUNT_PATH", Form::TextOr("/run/secrets/synapse")),
    ("network", "DOCKER_NETWORK", Form::TextOr("synapse")),
];

const KUBERNETES: &[Row] = &[
    ("kubeconfig", "K8S_KUBECONFIG", Form::Text),
    ("podTemplate", "K8S_POD", Form::YamlFile),
    ("secrets.volumeName", "K8S_SECRETS_VOLUME_NAME", Form::TextOr("secrets")),
    ("secrets.mountPath", "K8S_SECRETS_MOUNT_PATH", Form::TextOr("/run/secrets/synapse")),
    ("namespace", "K8S_NAMESPACE", Form::Text),
    ("serviceAccount", "K8S_SERVICE_ACCOUNT", Form::Text),
];

const NATIVE: &[Row] = &[
    ("directory", "NATIVE_DIRECTORY", Form::Text),
    ("executable", "NATIVE_EXECUTABLE", Form::TextOr("Synapse.Runner")),
    ("secretsDirectory", "NATIVE_SECRETS_DIRECTORY", Form::Text),
];

impl Settings {
    pub fn read(host: &impl Host) -> Result<Self, Problems> {
        let platform = host.setting("RUNNER_CONTAINER_PLATFORM").unwrap_or("docker".into());
        let silent = host.setting("RUNNER_LIFECYCLE_EVENTS").is_some_and(|it| it.trim().eq_ignore_ascii_case("false"));
        let runner = json!({"containerPlatform": platform, "publishLifecycleEvents": !silent});
        let mut settings = Self { runner, warnings: Vec::new() };
        let errors = settings.read_api(host).err().into_iter().chain(settings.read_runtime(host));
        Problems(errors.collect()).or(settings)
    }

    fn read_api(&mut self, host: &impl Host) -> Result<(), Problem> {
        match host.setting("RUNNER_API") {
            Some(uri) if is_absolute_uri(uri.trim()) => json::set(&mut self.runner, &["api", "uri"], uri.trim().into()),
            Some(_) => {
                let problem = Problem::new(Code::InvalidSetting, "SYNAPSE_RUNNER_API is not an absolute URI");
                return Err(problem.hint("give it a scheme and a host, as in http://api:8080"));
            }
            None if host.setting("OPERATOR_RUNNER_API").is_some() => {
                let message = "SYNAPSE_OPERATOR_RUNNER_API is set, but the operator does not read it";
                self.warnings.push(Problem::new(Code::InvalidSetting, message).hint("set SYNAPSE_RUNNER_API"));
            }
            None => {}
        }
        Ok(())
    }

    fn read_runtime(&mut self, host: &impl Host) -> Vec<Problem> {
        let mode = host.setting("RUNTIME_MODE").unwrap_or("docker".into());
        let rows = match mode.as_str() {
            "docker" => DOCKER,
            "kubernetes" => KUBERNETES,
            "native" => NATIVE,
            _ => {
                let message = format!("SYNAPSE_RUNTIME_MODE is {mode:?}, which is no runtime mode");
                let hint = "set it to docker, kubernetes or native";
                return vec![Problem::new(Code::InvalidSetting, message).hint(hint)];
            }
        };
        let fill = |(field, variable, form): &Row| {
            let variable = format!("RUNTIME_{variable}");
            let value = match (host.setting(&variable), form) {
                (Some(path), Form::YamlFile) => self.read_file(host, &variable, &path)?,
                (Some(text), _) => text.into(),
                (None, Form::TextOr(default)) => (*default).into(),
                (None, _) => Value::Null,
            };
            if !value.is_null() {
                let path: Vec<_> = ["runtime", &mode].into_iter().chain(field.split('.')).collect();
                json::set(&mut self.runner, &path, value);
            }
            Ok(())
        };
        rows.iter().map(fill).filter_map(Result::err).collect()
    }

    /// Null if the file does not exist.
    fn read_file(&mut self, host: &impl Host, variable: &str, path: &str) -> Result<Value, Problem> {
        let about = |what: &str| {
            Problem::new(Code::InvalidSetting, format!("SYNAPSE_{variable} names the file {path}, which {what}"))
        };
        let text = match host.file(path) {
            Ok(text) => text,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.warnings.push(about("does not exist, so it counts as unset"));
                return Ok(Value::Null);
            }
            Err(error) => {
                return Err(Problem { code: Code::UnreadableFile, ..about(&format!("cannot be read: {error}")) });
            }
        };
        match serde_yaml::from_str(&text) {
            Ok(value @ (Value::Object(_) | Value::Null)) => Ok(value),
            Ok(_) => Err(about("does not hold a YAML map")),
            Err(error) => Err(about(&format!("is not YAML: {error}"))),
        }
    }
}

fn is_absolute_uri(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once(':') else { return false };
    let is_web = ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    let has_host = || rest.strip_prefix("//").is_some_and(|rest| rest.starts_with(|c| !"/:?#".contains(c)));
    scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        && !rest.is_empty()
        && !rest.contains(char::is_whitespace)
        && (!is_web || has_host())
}
