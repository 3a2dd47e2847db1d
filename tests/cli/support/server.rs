//! Small servers on loopback: the common part, static files, and an admission webhook.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use futures::TryFutureExt;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::either::Either;

use super::{RUNTIME, Test, crypto};

pub(super) type Body = UnsyncBoxBody<Bytes, io::Error>;
pub type Stream = Either<TlsStream<TcpStream>, TcpStream>;

/// It stops when it is dropped.
pub struct Server {
    pub url: String,
    task: AbortHandle,
}

impl Server {
    /// Hands each connection to `serve`.
    pub fn of_streams<F: Future<Output = io::Result<()>> + Send + 'static>(
        tls: Option<TlsAcceptor>,
        serve: impl Fn(Stream) -> F + Send + Sync + 'static,
    ) -> Self {
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let serve = Arc::new(serve);
        let task = RUNTIME.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((tcp, _)) = listener.accept().await {
                let (tls, serve) = (tls.clone(), serve.clone());
                connections.spawn(async move {
                    tcp.set_nodelay(true)?;
                    let stream = match tls {
                        Some(tls) => {
                            // So that a connection which the proxy drops is reset, not closed.
                            tcp.set_zero_linger()?;
                            Either::Left(tls.accept(tcp).await?)
                        }
                        None => Either::Right(tcp),
                    };
                    serve(stream).await
                });
            }
        });
        Self { url, task: task.abort_handle() }
    }

    /// Speaks HTTP/1.1. An error from `handle` drops the connection.
    pub(super) fn start<F: Future<Output = io::Result<Response<Body>>> + Send + 'static>(
        tls: Option<TlsAcceptor>,
        handle: impl Fn(Request<Bytes>) -> F + Send + Sync + 'static,
    ) -> Self {
        let handle = Arc::new(handle);
        let service = hyper::service::service_fn(move |request: Request<hyper::body::Incoming>| {
            let handle = handle.clone();
            async move {
                let (head, body) = request.into_parts();
                handle(Request::from_parts(head, body.collect().await.map_err(io::Error::other)?.to_bytes())).await
            }
        });
        Self::of_streams(tls, move |stream| {
            http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()).map_err(io::Error::other)
        })
    }

    /// Serves the files of a folder, over plain HTTP.
    pub fn of_files(folder: impl Into<PathBuf>) -> Self {
        Self::of_files_for(folder, |_| true)
    }

    /// The same for the requests that it `admits`.
    pub fn of_files_for(
        folder: impl Into<PathBuf>,
        admits: impl Fn(&Request<Bytes>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let folder = folder.into();
        Self::start(None, move |request| {
            let file = std::fs::read(folder.join(request.uri().path().trim_start_matches('/')));
            let found = file.map_or_else(|_| response(404, "not found"), |bytes| response(200, bytes));
            let answer = if admits(&request) { found } else { response(401, "unauthorized") };
            async { Ok(answer) }
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub(super) fn response(status: u16, body: impl Into<Bytes>) -> Response<Body> {
    let body = Full::new(body.into()).map_err(io::Error::other).boxed_unsync();
    Response::builder().status(status).header("content-type", "application/json").body(body).unwrap()
}

/// What a [`Webhook`] answers.
pub enum Verdict {
    Allow,
    Warn(String),
    Deny(String),
    /// A JSON patch of the object.
    Patch(Value),
}

pub struct Webhook {
    server: Server,
    ca_bundle: String,
}

impl Webhook {
    /// The `clientConfig` of a webhook configuration: its URL and `caBundle`.
    pub fn client_config(&self) -> Value {
        json!({"url": self.server.url, "caBundle": self.ca_bundle})
    }
}

impl Test {
    /// Starts an admission webhook. `decide` gets each review's `request`, with `operation`, `object` and `dryRun`.
    /// On the shared sandbox, register it with a `namespaceSelector`, so that it leaves other tests alone.
    pub fn webhook(&self, decide: impl Fn(&Value) -> Verdict + Send + Sync + 'static) -> Webhook {
        let server = Server::start(Some(self.tls()), move |request| {
            let review: Value = serde_json::from_slice(request.body()).unwrap();
            let mut answer = match tokio::task::block_in_place(|| decide(&review["request"])) {
                Verdict::Allow => json!({"allowed": true}),
                Verdict::Warn(text) => json!({"allowed": true, "warnings": [text]}),
                Verdict::Deny(text) => json!({"allowed": false, "status": {"message": text}}),
                Verdict::Patch(patch) => {
                    json!({"allowed": true, "patchType": "JSONPatch", "patch": STANDARD.encode(patch.to_string())})
                }
            };
            answer["uid"] = review["request"]["uid"].clone();
            let review = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": answer});
            async move { Ok(response(200, review.to_string())) }
        });
        Webhook { server, ca_bundle: STANDARD.encode(std::fs::read(self.sandbox_folder().join("ca.crt")).unwrap()) }
    }

    /// Poses with the API server's own certificate.
    pub fn tls(&self) -> TlsAcceptor {
        let certificate = CertificateDer::from_pem_file(self.sandbox_folder().join("server.crt")).unwrap();
        let key = PrivateKeyDer::from_pem_file(self.sandbox_folder().join("server.key")).unwrap();
        let config = rustls::ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
        Arc::new(config.unwrap().with_no_client_auth().with_single_cert(vec![certificate], key).unwrap()).into()
    }
}
