//! Gets a fresh credential from whichever source the kubeconfig's user names.

use std::fmt;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::credential::{ClientCertificate, Credential, basic, bearer};
use super::exec::Plugin;
use super::kubeconfig::{AuthProvider, Cluster, User, inline_or_file, read_file};
use super::oidc::Oidc;
use crate::model::{Code, Problem};

/// How long the token in a file is taken to last, since something else renews it.
const TOKEN_FILE_LIFETIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Authenticator {
    certificate: Option<ClientCertificate>,
    source: Source,
}

#[derive(Default)]
enum Source {
    #[default]
    None,
    Fixed(HeaderValue),
    /// `last` serves while the file cannot be read. At first it is the user's `token`.
    TokenFile {
        path: String,
        last: Option<HeaderValue>,
    },
    Plugin(Box<Plugin>),
    Oidc(Box<Oidc>),
}

impl Authenticator {
    /// As in kubectl, a token file beats a token, and a plugin runs only if there is nothing else.
    pub fn new(user: User, cluster: &Cluster) -> Result<Self, Problem> {
        let chain = inline_or_file("client-certificate", &user.client_certificate_data, &user.client_certificate)?;
        let key = inline_or_file("client-key", &user.client_key_data, &user.client_key)?;
        let certificate = match (chain, key) {
            (Some(chain), Some(key)) => Some(ClientCertificate { chain, key }),
            (Some(_), None) => {
                return Err(Problem::new(
                    Code::InvalidKubeconfig,
                    "the user has a client-certificate but no client-key",
                ));
            }
            (None, _) => None,
        };
        let source = if let Some(path) = user.token_file.get() {
            let last = user.token.get().and_then(|token| bearer(token, Code::InvalidKubeconfig).ok());
            Source::TokenFile { path: path.into(), last }
        } else if let Some(token) = user.token.get() {
            Source::Fixed(bearer(token, Code::InvalidKubeconfig)?)
        } else if let Some(name) = user.username.get() {
            Source::Fixed(basic(name, user.password.get().unwrap_or_default())?)
        } else if let Some(provider) = user.auth_provider {
            oidc(provider)?
        } else if let Some(exec) = user.exec
            && certificate.is_none()
        {
            Source::Plugin(Plugin::new(exec, cluster)?.into())
        } else {
            Source::None
        };
        Ok(Self { certificate, source })
    }

    pub async fn credential(&mut self) -> Result<Credential, Problem> {
        let credential = match &mut self.source {
            Source::None => Credential::default(),
            Source::Fixed(header) => Credential { authorization: Some(header.clone()), ..Credential::default() },
            Source::TokenFile { path, last } => {
                *last = Some(read_token(path).or_else(|problem| last.clone().ok_or(problem))?);
                let expires = Timestamp::now().checked_add(TOKEN_FILE_LIFETIME).ok();
                Credential { authorization: last.clone(), certificate: None, expires }
            }
            Source::Plugin(plugin) => return plugin.run().await,
            Source::Oidc(provider) => provider.credential().await?,
        };
        Ok(Credential { certificate: self.certificate.clone(), ..credential })
    }
}

impl fmt::Display for Authenticator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.source {
            Source::None | Source::Fixed(_) => f.write_str("the kubeconfig"),
            Source::TokenFile { .. } => f.write_str("the tokenFile"),
            Source::Plugin(plugin) => plugin.fmt(f),
            Source::Oidc(_) => f.write_str("the OIDC provider"),
        }
    }
}

fn read_token(path: &str) -> Result<HeaderValue, Problem> {
    let bytes = read_file("tokenFile", path).map_err(|problem| Problem { code: Code::LoginFailed, ..problem })?;
    bearer(&String::from_utf8_lossy(&bytes), Code::LoginFailed)
}

fn oidc(provider: AuthProvider) -> Result<Source, Problem> {
    match provider.name.get().unwrap_or("with no name") {
        "oidc" => Ok(Source::Oidc(Oidc::new(provider.config.unwrap_or_default()).into())),
        name => Err(Problem::new(
            Code::InvalidKubeconfig,
            format!("the auth-provider {name} is not supported, here or by kubectl"),
        )
        .hint("use the provider's exec plugin, such as gke-gcloud-auth-plugin or kubelogin")),
    }
}

/// The headers that ask the server to act as another user.
pub fn impersonation(user: &User) -> Result<HeaderMap, Problem> {
    const EXTRA_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    let mut fields: Vec<(String, &str)> = Vec::new();
    fields.extend(user.as_user.get().map(|name| ("user".into(), name)));
    fields.extend(user.as_uid.get().map(|uid| ("uid".into(), uid)));
    fields.extend(user.as_groups.0.iter().map(|group| ("group".into(), group.as_str())));
    for (key, values) in user.as_user_extra.iter().flatten() {
        let name = format!("extra-{}", utf8_percent_encode(key, EXTRA_KEY));
        fields.extend(values.iter().map(|value| (name.clone(), value.as_str())));
    }
    if user.as_user.get().is_none() && !fields.is_empty() {
        return Err(Problem::new(Code::InvalidKubeconfig, "a group or UID cannot be impersonated without a user")
            .hint("name one with --as"));
    }
    let header = |(field, value): (String, &str)| {
        let header = HeaderName::try_from(format!("impersonate-{field}")).ok().zip(HeaderValue::from_str(value).ok());
        header.ok_or_else(|| Problem::new(Code::InvalidKubeconfig, format!("cannot impersonate the {field} {value:?}")))
    };
    fields.into_iter().map(header).collect()
}
