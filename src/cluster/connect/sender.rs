//! Sends each request to the server, with our headers and the current credential.

use std::sync::Arc;

use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Request, Uri};
use kube::Client;
use kube::client::Body;
use kube::config::{AuthInfo, Cluster};
use parking_lot::Mutex;
use tower::BoxError;
use tower_http::decompression::Decompression;

use super::auth::{self, Authenticator};
use super::credential::{ClientCertificate, Credential};
use super::kubeconfig::invalid;
use super::login::Login;
use super::transport::{Pool, Transport};
use crate::model::Problem;

/// The API server allows 100 streams on a connection, and hyper makes the next one wait. Watches stay open, so without
/// a limit they would shut everything else out.
const WATCHES_PER_POOL: usize = 40;

pub struct Sender {
    /// The URL, with its path prefix and no slash at the end.
    pub server: String,
    pub login: Login,
    headers: HeaderMap,
    transport: Transport,
    pools: Mutex<Pools>,
}

/// The connections that show one certificate.
struct Pools {
    certificate: Option<ClientCertificate>,
    pool: Pool,
    /// At first the same as `pool`.
    watch_pool: Pool,
    watches: usize,
}

impl Pools {
    fn new(certificate: Option<ClientCertificate>, transport: &Transport) -> Result<Self, Problem> {
        let pool = transport.pool(certificate.as_ref())?;
        Ok(Self { certificate, watch_pool: pool.clone(), pool, watches: 0 })
    }

    fn pool_for(&mut self, url: &Uri, transport: &Transport) -> Result<Pool, Problem> {
        if !url.query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true")) {
            return Ok(self.pool.clone());
        }
        if self.watches == WATCHES_PER_POOL {
            self.watch_pool = transport.pool(self.certificate.as_ref())?;
            self.watches = 0;
        }
        self.watches += 1;
        Ok(self.watch_pool.clone())
    }
}

impl Sender {
    pub async fn new(cluster: Cluster, user: AuthInfo, say: &(dyn Fn(&str) + Sync)) -> Result<Self, Problem> {
        let url = server_url(&cluster, &user)?;
        let transport = Transport::new(&url, &cluster)?;
        let mut headers = auth::impersonation(&user)?;
        headers.insert(USER_AGENT, HeaderValue::from_static(concat!("kubeplan/", env!("CARGO_PKG_VERSION"))));
        // As in kubectl, credentials never travel unencrypted.
        let encrypted = url.scheme_str() == Some("https");
        let authenticator = if encrypted { Authenticator::new(user, &cluster)? } else { Authenticator::default() };
        let login = Login::start(authenticator, say).await?;
        let pools = Pools::new(login.credential().certificate, &transport)?.into();
        let server = url.to_string().trim_end_matches('/').into();
        Ok(Self { server, login, headers, transport, pools })
    }

    pub fn into_client(self) -> Client {
        let compress = self.transport.compress;
        let sender = Arc::new(self);
        let service = tower::service_fn(move |request| {
            let sender = sender.clone();
            async move {
                let (request, pool) = sender.prepare(request)?;
                Ok::<_, BoxError>(pool.request(request).await?)
            }
        });
        // Every request names its namespace, so the client needs no default.
        Client::new(Decompression::new(service).gzip(compress), "")
    }

    fn prepare(&self, mut request: Request<Body>) -> Result<(Request<Body>, Pool), BoxError> {
        *request.uri_mut() = format!("{}{}", self.server, request.uri()).parse()?;
        request.headers_mut().extend(self.headers.clone());
        let Credential { authorization, certificate, .. } = self.login.credential();
        if let Some(header) = authorization {
            request.headers_mut().insert(AUTHORIZATION, header);
        }
        let mut pools = self.pools.lock();
        // A certificate belongs to its connection, so a new one needs new connections.
        if pools.certificate != certificate {
            *pools = Pools::new(certificate, &self.transport).map_err(|problem| problem.message)?;
        }
        let pool = pools.pool_for(request.uri(), &self.transport).map_err(|problem| problem.message)?;
        Ok((request, pool))
    }
}

/// Drops any user and password. As in kubectl, a bare host means HTTPS only if the kubeconfig has a TLS setting.
fn server_url(cluster: &Cluster, user: &AuthInfo) -> Result<Uri, Problem> {
    let server = cluster.server.as_deref().ok_or_else(|| invalid("the cluster has no server"))?;
    let certificates = [
        &cluster.certificate_authority,
        &cluster.certificate_authority_data,
        &user.client_certificate,
        &user.client_certificate_data,
    ];
    let tls = certificates.iter().any(|field| field.is_some()) || cluster.insecure_skip_tls_verify == Some(true);
    let (scheme, rest) = server.split_once("://").unwrap_or((if tls { "https" } else { "http" }, server));
    let url = format!("{scheme}://{rest}").parse::<Uri>().ok().and_then(|url| {
        let host = url.authority()?.as_str().rsplit('@').next()?;
        let scheme = url.scheme_str()?;
        let port_is_valid = url.port().is_some() || Some(host) == url.host();
        if !matches!(scheme, "http" | "https") || !port_is_valid {
            return None;
        }
        format!("{scheme}://{host}{}", url.path()).parse().ok()
    });
    url.ok_or_else(|| invalid("the cluster's server is not an http:// or https:// URL"))
}
