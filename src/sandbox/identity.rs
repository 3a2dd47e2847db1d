//! The sandbox's keys, certificates and admin token: random, made once, and kept between runs.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, PKCS_ECDSA_P256_SHA256};

use super::folder::{Folder, failed};
use crate::cluster;
use crate::model::{Problem, random};

pub const CA: &str = "ca.crt";
pub const CA_KEY: &str = "ca.key";
pub const SERVER: &str = "server.crt";
pub const SERVER_KEY: &str = "server.key";
pub const ACCOUNTS_KEY: &str = "accounts.key";
pub const ACCOUNTS_PUBLIC_KEY: &str = "accounts.pub";
pub const TOKENS: &str = "tokens.csv";

pub struct Identity {
    ca: String,
    token: String,
}

impl Identity {
    pub fn load_or_create(folder: &Folder) -> Result<Self, Problem> {
        if let Some(identity) = Self::load(folder) {
            return Ok(identity);
        }
        folder.remove(TOKENS)?;
        let files = generate().map_err(|error| failed(format!("cannot make the sandbox's keys: {error}")))?;
        for (name, text) in &files {
            folder.write(name, text)?;
        }
        Self::load(folder).ok_or_else(|| failed("cannot read back the sandbox's keys"))
    }

    pub fn kubeconfig(&self, port: u16) -> String {
        let ca = STANDARD.encode(&self.ca);
        let token = &self.token;
        format!(
            r#"apiVersion: v1
kind: Config
current-context: sandbox
contexts:
  - name: sandbox
    context: {{cluster: sandbox, user: sandbox, namespace: default}}
clusters:
  - name: sandbox
    cluster:
      server: https://127.0.0.1:{port}
      certificate-authority-data: {ca}
users:
  - name: sandbox
    user:
      token: "{token}"
"#
        )
    }

    /// For asking whether the API server is up.
    pub async fn client(&self, port: u16) -> Result<kube::Client, Problem> {
        cluster::client_with_token(format!("https://127.0.0.1:{port}"), STANDARD.encode(&self.ca), self.token.clone())
            .await
    }

    fn load(folder: &Folder) -> Option<Self> {
        let token = folder.read(TOKENS)?.split_once(',')?.0.to_owned();
        let complete = [CA_KEY, SERVER, SERVER_KEY, ACCOUNTS_KEY, ACCOUNTS_PUBLIC_KEY]
            .iter()
            .all(|name| folder.file(name).exists());
        complete.then_some(Self { ca: folder.read(CA)?, token })
    }
}

/// The tokens come last: a set of files without them is made afresh.
fn generate() -> Result<[(&'static str, String); 7], rcgen::Error> {
    // The default, P-384, adds milliseconds to every connection.
    let key = || KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256);
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "kubeplan sandbox CA");
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, key()?)?;

    let mut server = CertificateParams::new(["127.0.0.1", "localhost", "kubernetes.default.svc"].map(String::from))?;
    server.distinguished_name.push(DnType::CommonName, "kubeplan sandbox");
    let server_key = key()?;
    let accounts_key = key()?;

    let token = random::key().map_err(|_| rcgen::Error::RingUnspecified)?;
    Ok([
        (CA, authority.pem()),
        (CA_KEY, authority.key().serialize_pem()),
        (SERVER, server.signed_by(&server_key, &authority)?.pem()),
        (SERVER_KEY, server_key.serialize_pem()),
        (ACCOUNTS_KEY, accounts_key.serialize_pem()),
        (ACCOUNTS_PUBLIC_KEY, accounts_key.public_key_pem()),
        (TOKENS, format!("{},admin,admin,system:masters\n", URL_SAFE_NO_PAD.encode(token))),
    ])
}
