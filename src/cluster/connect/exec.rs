//! Credential plugins: programs that print an `ExecCredential`.

use std::fmt;
use std::io::{ErrorKind, IsTerminal};
use std::process::Stdio;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use kube::config::{Cluster, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::credential::{ClientCertificate, Credential, bearer};
use super::kubeconfig::invalid;
use super::tls;
use crate::model::{Code, Problem};

const API_VERSIONS: [&str; 2] = ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];
const EXTENSION: &str = "client.authentication.k8s.io/exec";

/// Long enough to log in with a browser.
const DEADLINE: Duration = Duration::from_secs(5 * 60);

pub struct Plugin {
    exec: ExecConfig,
    command: String,
    interactive: bool,
    /// Its `KUBERNETES_EXEC_INFO`.
    request: Value,
}

#[derive(Deserialize)]
struct ExecCredential {
    status: ExecStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecStatus {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

impl Plugin {
    pub fn new(exec: ExecConfig, cluster: &Cluster) -> Result<Self, Problem> {
        let command = exec.command.clone().ok_or_else(|| invalid("the user's exec has no command"))?;
        let api_version =
            exec.api_version.as_deref().filter(|version| API_VERSIONS.contains(version)).ok_or_else(|| {
                invalid(format!("the user's exec needs the apiVersion {}", API_VERSIONS.join(" or ")))
                    .hint("write the kubeconfig again with a current version of your provider's tool")
            })?;
        let interactive = exec.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
        if !interactive && exec.interactive_mode == Some(ExecInteractiveMode::Always) {
            return Err(Problem::new(Code::LoginFailed, format!("the credential plugin {command} needs a terminal")));
        }
        let mut request =
            json!({"apiVersion": api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
        if exec.provide_cluster_info {
            request["spec"]["cluster"] = cluster_info(cluster)?;
        }
        Ok(Self { exec, command, interactive, request })
    }

    pub async fn run(&self) -> Result<Credential, Problem> {
        let mut command = tokio::process::Command::new(&self.command);
        command.args(self.exec.args.iter().flatten());
        for variable in self.exec.env.iter().flatten() {
            let [name, value] = ["name", "value"].map(|key| variable.get(key).map_or("", String::as_str));
            command.env(name, value);
        }
        command.env("KUBERNETES_EXEC_INFO", self.request.to_string()).kill_on_drop(true);
        // Its stderr is the user's: that is where it says how to log in.
        command.stdin(if self.interactive { Stdio::inherit() } else { Stdio::null() }).stdout(Stdio::piped());
        let started = Instant::now();
        let output = tokio::time::timeout(DEADLINE, async { command.spawn()?.wait_with_output().await }).await;
        let outcome = match &output {
            Ok(Ok(output)) => output.status.to_string(),
            Ok(Err(_)) | Err(_) => "failed".into(),
        };
        // Its arguments and its environment can hold secrets, such as `--oidc-client-secret`.
        log::debug!("run {} ...: {outcome} in {}ms", self.command, started.elapsed().as_millis());
        let late = |_| self.problem(&format!("gave no answer in {} s", DEADLINE.as_secs())).hint("log in again");
        match output.map_err(late)? {
            Ok(output) if output.status.success() => self.read(&output.stdout),
            Ok(output) => Err(self.problem(&format!("failed ({})", output.status)).hint("log in again")),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let hint = self.exec.install_hint.as_deref().unwrap_or("install it, or put it on PATH");
                Err(self.problem("was not found").hint(hint.split_whitespace().collect::<Vec<_>>().join(" ")))
            }
            Err(error) => Err(self.problem(&format!("cannot be run: {error}"))),
        }
    }

    /// What it printed may hold a credential, so no error quotes it.
    fn read(&self, output: &[u8]) -> Result<Credential, Problem> {
        let ExecCredential { status } =
            serde_yaml::from_slice(output).map_err(|_| self.problem("did not print an ExecCredential"))?;
        let [token, chain, key] = [status.token, status.client_certificate_data, status.client_key_data]
            .map(|field| field.filter(|text| !text.is_empty()));
        let certificate = chain.zip(key).map(|(chain, key)| ClientCertificate { chain: chain.into(), key: key.into() });
        let authorization = token.map(|token| bearer(&token, Code::LoginFailed)).transpose()?;
        if certificate.is_none() && authorization.is_none() {
            return Err(self.problem("gave neither a token nor a certificate and its key"));
        }
        if let Some(Err(problem)) = certificate.as_ref().map(tls::certified_key) {
            return Err(self.problem(&format!("gave an unusable certificate: {}", problem.message)));
        }
        Ok(Credential { authorization, certificate, expires: status.expiration_timestamp })
    }

    fn problem(&self, what: &str) -> Problem {
        Problem::new(Code::LoginFailed, format!("{self} {what}"))
    }
}

impl fmt::Display for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the credential plugin {}", self.command)
    }
}

fn cluster_info(cluster: &Cluster) -> Result<Value, Problem> {
    let extension = cluster.extensions.iter().flatten().find(|extension| extension.name == EXTENSION);
    let fields = [
        ("server", json!(cluster.server)),
        ("tls-server-name", json!(cluster.tls_server_name)),
        ("insecure-skip-tls-verify", json!(cluster.insecure_skip_tls_verify)),
        ("certificate-authority-data", json!(tls::authority(cluster)?.map(|pem| STANDARD.encode(pem)))),
        ("proxy-url", json!(cluster.proxy_url)),
        ("disable-compression", json!(cluster.disable_compression)),
        ("config", json!(extension.map(|extension| &extension.extension))),
    ];
    Ok(fields.into_iter().filter(|(_, value)| !value.is_null()).collect())
}
