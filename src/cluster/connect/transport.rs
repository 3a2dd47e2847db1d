//! The connections to the server: TCP, a proxy perhaps, TLS, and HTTP/2 where the server offers it.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::client::Body;
use kube::config::Cluster;
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use super::credential::ClientCertificate;
use super::kubeconfig::{invalid, variable};
use super::proxy;
use super::tls::{self, Trust};
use crate::model::Problem;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that answers no ping is dropped, so that a retry gets a new one.
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// Large enough that a big list never waits a round trip for more.
const STREAM_WINDOW: u32 = 16 << 20;
const CONNECTION_WINDOW: u32 = 128 << 20;

type Connector<Stream> = BoxCloneSyncService<Uri, Stream, BoxError>;
/// To the server, or through a proxy: encrypted only if that proxy is.
type Route = MaybeHttpsStream<TokioIo<tokio::net::TcpStream>>;
pub type Pool = hyper_util::client::legacy::Client<Connector<MaybeHttpsStream<Route>>, Body>;

pub struct Transport {
    route: Connector<Route>,
    /// Without a client certificate.
    tls: ClientConfig,
    server_name: Option<ServerName<'static>>,
    /// On loopback, gzip costs more than it saves.
    pub compress: bool,
}

impl Transport {
    pub fn new(server: &Uri, cluster: &Cluster) -> Result<Self, Problem> {
        let trust = Trust::of(cluster)?;
        let proxy = proxy::choose(server, cluster.proxy_url.as_deref(), variable)?;
        let server_name = cluster.tls_server_name.as_deref().map(|name| {
            ServerName::try_from(name.to_owned())
                .map_err(|_| invalid(format!("the tls-server-name {name:?} is not a host name")))
        });
        let server_name = server_name.transpose()?;
        Ok(Self {
            compress: cluster.disable_compression != Some(true) && (proxy.is_some() || !proxy::is_loopback(server)),
            route: proxy.map_or_else(|| Ok(direct()), |proxy| through(&proxy, &trust))?,
            tls: trust.client_config(server_name.clone().or_else(|| tls::host_name(server)).as_ref())?,
            server_name,
        })
    }

    /// A pool of connections that show `certificate`.
    pub fn pool(&self, certificate: Option<&ClientCertificate>) -> Result<Pool, Problem> {
        let mut config = self.tls.clone();
        // A resumed session would keep the identity of the certificate that began it.
        config.resumption = Resumption::default();
        if let Some(certificate) = certificate {
            config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(tls::certified_key(certificate)?));
        }
        let mut tls = HttpsConnectorBuilder::new().with_tls_config(config).https_or_http();
        if let Some(name) = &self.server_name {
            tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.clone()));
        }
        let tls = tls.enable_all_versions().wrap_connector(self.route.clone());
        let connector = tls.map_future(|connecting| async {
            tokio::time::timeout(CONNECT_TIMEOUT, connecting).await.unwrap_or_else(|_| {
                Err(io::Error::new(ErrorKind::TimedOut, format!("no connection after {CONNECT_TIMEOUT:?}")).into())
            })
        });
        Ok(hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .http2_keep_alive_interval(PING_INTERVAL)
            .http2_keep_alive_timeout(PING_INTERVAL)
            .http2_initial_stream_window_size(STREAM_WINDOW)
            .http2_initial_connection_window_size(CONNECTION_WINDOW)
            .build(Connector::new(connector)))
    }
}

fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(3 * PING_INTERVAL));
    tcp
}

fn direct() -> Connector<Route> {
    Connector::new(tcp().map_response(MaybeHttpsStream::Http).map_err(BoxError::from))
}

fn through(proxy: &Intercept, trust: &Trust) -> Result<Connector<Route>, Problem> {
    let address = proxy.uri().clone();
    let name = format!("the proxy {address}");
    let name_proxy = move |error: BoxError| BoxError::from(format!("{name}: {}", root_cause(&*error)));
    let to_proxy = match address.scheme_str() {
        Some("http") => direct(),
        Some("https") => {
            let tls = trust.with_system_roots().client_config(tls::host_name(&address).as_ref())?;
            Connector::new(
                HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_http1().wrap_connector(tcp()),
            )
        }
        _ => {
            let address = match (address.host(), address.port()) {
                (Some(host), None) => format!("socks5://{host}:1080").parse().unwrap_or(address),
                _ => address,
            };
            let mut socks = SocksV5::new(address, direct());
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            return Ok(Connector::new(socks.map_err(move |error| name_proxy(error.into()))));
        }
    };
    let mut tunnel = Tunnel::new(address, to_proxy);
    if let Some(header) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(header.clone());
    }
    Ok(Connector::new(tunnel.map_err(move |error| name_proxy(error.into()))))
}

pub fn root_cause(error: &dyn Error) -> String {
    std::iter::successors(Some(error), |&cause| cause.source()).last().unwrap_or(error).to_string()
}
