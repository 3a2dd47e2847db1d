//! Gets a fresh credential from whichever source the kubeconfig's user names.

use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response};
use jiff::Timestamp;
use kube::client::{Body, ConfigExt};
use kube::config::AuthProviderConfig;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Layer, ServiceExt};

use super::credential::{ClientCertificate, Credential, basic, bearer};
use super::exec::Plugin;
use super::kubeconfig::{Cluster, User, inline_or_file, read_file};
use crate::model::{Code, Problem};

/// How often to look for a token that something else renews.
const REREAD_INTERVAL: Duration = Duration::from_secs(5);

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
    TokenFile(String),
    Plugin(Box<Plugin>),
    /// Answers any request with the header that kube's OIDC layer gave it.
    Oidc(BoxCloneSyncService<Request<Body>, Response<Option<HeaderValue>>, BoxError>),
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
            Source::TokenFile(path.into())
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

    pub async fn credential(&self) -> Result<Credential, Problem> {
        let soon = Timestamp::now().checked_add(REREAD_INTERVAL).ok();
        let (authorization, expires) = match &self.source {
            Source::None => (None, None),
            Source::Fixed(header) => (Some(header.clone()), None),
            Source::TokenFile(path) => {
                let bytes =
                    read_file("tokenFile", path).map_err(|problem| Problem { code: Code::LoginFailed, ..problem })?;
                (Some(bearer(&String::from_utf8_lossy(&bytes), Code::LoginFailed)?), soon)
            }
            Source::Plugin(plugin) => return plugin.run().await,
            Source::Oidc(service) => {
                let response = service.clone().oneshot(Request::new(Body::empty())).await;
                (response.map_err(|error| oidc_problem(&error))?.into_body(), soon)
            }
        };
        Ok(Credential { authorization, certificate: self.certificate.clone(), expires })
    }
}

fn oidc(provider: AuthProviderConfig) -> Result<Source, Problem> {
    if provider.name != "oidc" {
        return Err(Problem::new(
            Code::InvalidKubeconfig,
            format!("the auth-provider {} is not supported, here or by kubectl", provider.name),
        )
        .hint("use the provider's exec plugin, such as gke-gcloud-auth-plugin or kubelogin"));
    }
    let mut config = kube::Config::new(http::Uri::default());
    config.auth_info.auth_provider = Some(provider);
    let Some(layer) = config.auth_layer().map_err(|error| oidc_problem(&error))? else { return Ok(Source::None) };
    let echo =
        async |request: Request<Body>| Ok::<_, BoxError>(Response::new(request.headers().get(AUTHORIZATION).cloned()));
    Ok(Source::Oidc(BoxCloneSyncService::new(layer.layer(tower::service_fn(echo)))))
}

fn oidc_problem(error: &dyn std::fmt::Display) -> Problem {
    Problem::new(Code::LoginFailed, format!("cannot get an OIDC token: {error}")).hint("log in again")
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
