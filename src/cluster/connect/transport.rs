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
use rustls::pki_types::ServerName;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use super::auth::ClientCertificate;
use super::kubeconfig::Cluster;
use super::tls::Trust;
use super::{proxy, variable};
use crate::model::{Code, Problem};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that answers no ping is dropped, so that a retry gets a new one.
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// Large enough that a big list never waits a round trip for more.
const STREAM_WINDOW: u32 = 16 << 20;
const CONNECTION_WINDOW: u32 = 128 << 20;

type Dialler<Stream> = BoxCloneSyncService<Uri, Stream, BoxError>;
/// To the server, or through a proxy: encrypted only if that proxy is.
type Pipe = MaybeHttpsStream<TokioIo<tokio::net::TcpStream>>;
pub type Pool = hyper_util::client::legacy::Client<Dialler<MaybeHttpsStream<Pipe>>, kube::client::Body>;

pub struct Transport {
    pipe: Dialler<Pipe>,
    trust: Arc<Trust>,
    server_name: Option<ServerName<'static>>,
    /// On loopback, gzip costs more than it saves.
    pub compress: bool,
}

impl Transport {
    pub fn new(server: &Uri, cluster: &Cluster) -> Result<Self, Problem> {
        let trust = Trust::of(cluster)?;
        let proxy = proxy::choose(server, cluster.proxy_url.get(), variable)?;
        let server_name = cluster.tls_server_name.get().map(|name| {
            ServerName::try_from(name.to_owned()).map_err(|_| {
                Problem::new(Code::InvalidKubeconfig, format!("the tls-server-name {name:?} is not a host name"))
            })
        });
        Ok(Self {
            compress: cluster.disable_compression != Some(true) && (proxy.is_some() || !proxy::is_loopback(server)),
            pipe: proxy.map_or_else(|| Ok(direct()), |proxy| through(&proxy, &trust))?,
            trust: trust.into(),
            server_name: server_name.transpose()?,
        })
    }

    /// A pool of connections that show `certificate`.
    pub fn pool(&self, certificate: Option<&ClientCertificate>) -> Result<Pool, Problem> {
        let tls = self.trust.clone().client_config(certificate)?;
        let mut tls = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        if let Some(name) = &self.server_name {
            tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.clone()));
        }
        let tls = tls.enable_all_versions().wrap_connector(self.pipe.clone());
        let dialler = tls.map_future(|connecting| async {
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
            .build(Dialler::new(dialler)))
    }
}

fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(3 * PING_INTERVAL));
    tcp
}

fn direct() -> Dialler<Pipe> {
    Dialler::new(tcp().map_response(MaybeHttpsStream::Http).map_err(BoxError::from))
}

fn through(proxy: &Intercept, trust: &Trust) -> Result<Dialler<Pipe>, Problem> {
    let address = proxy.uri().clone();
    let blame = {
        let address = address.clone();
        move |error: BoxError| {
            let root = std::iter::successors(Some(&*error as &dyn Error), |&cause| cause.source()).last();
            BoxError::from(format!("the proxy {address}: {}", root.unwrap_or(&*error)))
        }
    };
    let hop = match address.scheme_str() {
        Some("http") => direct(),
        Some("https") => {
            let tls = Arc::new(trust.with_system_roots()).client_config(None)?;
            Dialler::new(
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
            return Ok(Dialler::new(socks.map_err(move |error| blame(error.into()))));
        }
    };
    let mut tunnel = Tunnel::new(address, hop);
    if let Some(header) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(header.clone());
    }
    Ok(Dialler::new(tunnel.map_err(move |error| blame(error.into()))))
}
