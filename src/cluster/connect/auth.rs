//! Gets a fresh credential from whichever source the kubeconfig's user names.

use std::fmt;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use kube::config::{AuthInfo, AuthProviderConfig, Cluster};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::ExposeSecret;

use super::credential::{ClientCertificate, Credential, basic, bearer};
use super::exec::Plugin;
use super::kubeconfig::{inline_or_file, invalid, read_file};
use super::oidc::Oidc;
use crate::model::{Code, Problem};

/// How long the token in a file is taken to last, since something else renews it.
const TOKEN_FILE_LIFETIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Authenticator {
    certificate: Option<ClientCertificate>,
    source: CredentialSource,
}

#[derive(Default)]
enum CredentialSource {
    #[default]
    None,
    Fixed(HeaderValue),
    /// `last` serves while the file cannot be read. At first it is the user's `token`.
    TokenFile {
        path: String,
        last: Option<HeaderValue>,
    },
    Plugin(Box<Plugin>),
    Oidc(Oidc),
}

impl Authenticator {
    /// As in kubectl, a token file beats a token, and a plugin runs only if there is nothing else.
    pub fn new(user: AuthInfo, cluster: &Cluster) -> Result<Self, Problem> {
        let chain = inline_or_file(
            "client-certificate",
            user.client_certificate_data.as_deref(),
            user.client_certificate.as_deref(),
        )?;
        let [key_data, token, password] =
            [&user.client_key_data, &user.token, &user.password].map(|it| it.as_ref().map(ExposeSecret::expose_secret));
        let key = inline_or_file("client-key", key_data, user.client_key.as_deref())?;
        let certificate = match (chain, key) {
            (Some(chain), Some(key)) => Some(ClientCertificate { chain, key }),
            (Some(_), None) => return Err(invalid("the user has a client-certificate but no client-key")),
            (None, _) => None,
        };
        let source = if let Some(path) = user.token_file.as_deref() {
            let last = token.and_then(|token| bearer(token, Code::InvalidKubeconfig).ok());
            CredentialSource::TokenFile { path: path.into(), last }
        } else if let Some(token) = token {
            CredentialSource::Fixed(bearer(token, Code::InvalidKubeconfig)?)
        } else if let Some(name) = user.username.as_deref() {
            CredentialSource::Fixed(basic(name, password.unwrap_or_default())?)
        } else if let Some(provider) = user.auth_provider {
            oidc(provider)?
        } else if let Some(exec) = user.exec
            && certificate.is_none()
        {
            CredentialSource::Plugin(Plugin::new(exec, cluster)?.into())
        } else {
            CredentialSource::None
        };
        Ok(Self { certificate, source })
    }

    pub async fn credential(&mut self) -> Result<Credential, Problem> {
        let credential = match &mut self.source {
            CredentialSource::None => Credential::default(),
            CredentialSource::Fixed(header) => {
                Credential { authorization: Some(header.clone()), ..Credential::default() }
            }
            CredentialSource::TokenFile { path, last } => {
                *last = Some(read_token(path).or_else(|problem| last.clone().ok_or(problem))?);
                let expires = Timestamp::now().checked_add(TOKEN_FILE_LIFETIME).ok();
                Credential { authorization: last.clone(), certificate: None, expires }
            }
            CredentialSource::Plugin(plugin) => return plugin.run().await,
            CredentialSource::Oidc(provider) => provider.credential().await?,
        };
        Ok(Credential { certificate: self.certificate.clone(), ..credential })
    }
}

impl fmt::Display for Authenticator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.source {
            CredentialSource::None | CredentialSource::Fixed(_) => f.write_str("the kubeconfig"),
            CredentialSource::TokenFile { .. } => f.write_str("the tokenFile"),
            CredentialSource::Plugin(plugin) => plugin.fmt(f),
            CredentialSource::Oidc(_) => f.write_str("the OIDC provider"),
        }
    }
}

fn read_token(path: &str) -> Result<HeaderValue, Problem> {
    let bytes = read_file("tokenFile", path).map_err(|problem| Problem { code: Code::LoginFailed, ..problem })?;
    bearer(&String::from_utf8_lossy(&bytes), Code::LoginFailed)
}

fn oidc(provider: AuthProviderConfig) -> Result<CredentialSource, Problem> {
    if provider.name == "oidc" {
        return Ok(CredentialSource::Oidc(Oidc { config: provider.config }));
    }
    let name = if provider.name.is_empty() { "with no name" } else { &provider.name };
    Err(invalid(format!("the auth-provider {name} is not supported, here or by kubectl"))
        .hint("use the provider's exec plugin, such as gke-gcloud-auth-plugin or kubelogin"))
}

/// The headers that ask the server to act as another user.
pub fn impersonation(user: &AuthInfo) -> Result<HeaderMap, Problem> {
    const EXTRA_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    let mut fields: Vec<(String, &str)> = Vec::new();
    fields.extend(user.impersonate.as_deref().map(|name| ("user".into(), name)));
    fields.extend(user.impersonate_uid.as_deref().map(|uid| ("uid".into(), uid)));
    fields.extend(user.impersonate_groups.iter().flatten().map(|group| ("group".into(), group.as_str())));
    for (key, values) in user.impersonate_user_extra.iter().flatten() {
        let name = format!("extra-{}", utf8_percent_encode(key, EXTRA_KEY));
        fields.extend(values.iter().map(|value| (name.clone(), value.as_str())));
    }
    if user.impersonate.is_none() && !fields.is_empty() {
        return Err(invalid("a group or UID cannot be impersonated without a user").hint("name one with --as"));
    }
    let header = |(field, value): (String, &str)| {
        let header = HeaderName::try_from(format!("impersonate-{field}")).ok().zip(HeaderValue::from_str(value).ok());
        header.ok_or_else(|| invalid(format!("cannot impersonate the {field} {value:?}")))
    };
    fields.into_iter().map(header).collect()
}
