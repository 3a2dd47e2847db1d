//! A proxy in front of the real API server, which records every request and injects faults.
//!
//! ```text
//! let proxy = t.proxy(|request| if request.is_write() && request.attempt == 1 { Fault::status(503) } else { Fault::None });
//! t.kubeplan("sync").kubeconfig(&proxy.kubeconfig).run().succeeds();
//! assert_eq!(proxy.writes().len(), 2);
//! ```

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{HeaderMap, HeaderName, Response};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::server::{Body, Server, response};
use super::{Api, Test, eventually};

/// What to do with a request.
pub enum Fault {
    /// Forward it.
    None,
    /// Forward it to this path and query instead.
    Rewrite(String),
    /// Answer with this status and body, in the server's place.
    Answer(u16, String),
    /// Reset the connection. The server never sees the request.
    ResetBefore,
    /// Forward it, and reset the connection instead of passing on the answer.
    ResetAfter,
    /// Never answer.
    Hang,
    /// Forward it once the latch is released.
    Hold(Latch),
    /// Forward it, and break off the response's stream once the latch is released.
    Cut(Latch),
    /// Another fault, and a header more in the response.
    WithHeader(Box<Fault>, HeaderName, String),
}

impl Fault {
    /// Answers with a `Status`, as the API server would.
    pub fn status(code: u16) -> Self {
        let reason =
            if code == 410 { "Expired" } else { http::StatusCode::from_u16(code).unwrap().canonical_reason().unwrap() };
        let status = json!({
            "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code,
            "reason": reason.replace(' ', ""), "message": format!("injected {code}"),
        });
        Self::Answer(code, status.to_string())
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self::WithHeader(self.into(), name.parse().unwrap(), value.into())
    }
}

/// Shared between a test and its proxy's closure.
#[derive(Clone, Default)]
pub struct Latch(CancellationToken);

impl Latch {
    pub fn release(&self) {
        self.0.cancel();
    }
}

#[derive(Clone)]
pub struct Request {
    pub method: String,
    /// The path and the query, as sent.
    pub url: String,
    pub headers: HeaderMap,
    pub body: String,
    /// 1 for the first request with this method and URL, 2 for the next.
    pub attempt: usize,
    /// Absent until there is an answer.
    pub status: Option<u16>,
    /// The bytes of the response's body so far.
    pub response_size: usize,
}

impl Request {
    pub fn path(&self) -> &str {
        self.url.split('?').next().unwrap()
    }

    /// A parameter of the query, decoded.
    pub fn query(&self, name: &str) -> Option<String> {
        let mut pairs = self.url.split_once('?')?.1.split('&');
        let value = pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?.replace('+', " ");
        Some(percent_encoding::percent_decode_str(&value).decode_utf8_lossy().into_owned())
    }

    pub fn is_watch(&self) -> bool {
        matches!(self.query("watch").as_deref(), Some("true" | "1"))
    }

    pub fn is_dry_run(&self) -> bool {
        let in_options = || serde_json::from_str::<Value>(&self.body).is_ok_and(|body| body["dryRun"][0] == "All");
        self.query("dryRun").is_some() || self.method == "DELETE" && in_options()
    }

    /// It would change the cluster: it is no read, dry run or access review.
    pub fn is_write(&self) -> bool {
        self.method != "GET" && !self.is_dry_run() && !self.path().ends_with("reviews")
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} -> {:?}", self.method, self.url, self.status)
    }
}

type Log = Arc<Mutex<Vec<Arc<Mutex<Request>>>>>;

pub struct Proxy {
    /// The admin's, but for the server.
    pub kubeconfig: PathBuf,
    pub server: Server,
    log: Log,
}

impl Proxy {
    /// In the order of their arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().unwrap().iter().map(|request| request.lock().unwrap().clone()).collect()
    }

    pub fn writes(&self) -> Vec<Request> {
        self.requests().into_iter().filter(Request::is_write).collect()
    }

    /// Waits until such a request has arrived.
    #[track_caller]
    pub fn wait_for(&self, wanted: impl Fn(&Request) -> bool) {
        eventually("the request arrives", || self.requests().iter().any(&wanted));
    }

    /// Forgets the requests so far.
    pub fn clear(&self) {
        self.log.lock().unwrap().clear();
    }
}

impl Test {
    /// `decide` sees one request at a time. It may keep state, and use a clone of the [`Api`].
    pub fn proxy(&self, decide: impl FnMut(&Request) -> Fault + Send + 'static) -> Proxy {
        let (log, decide, api) = (Log::default(), Mutex::new(decide), Api::clone(self));
        let server = Server::start(Some(self.tls()), {
            let log = log.clone();
            move |request| {
                let (record, fault) = tokio::task::block_in_place(|| {
                    let mut decide = decide.lock().unwrap();
                    let record = record(&log, &request);
                    let seen = record.lock().unwrap().clone();
                    (record, decide(&seen))
                });
                answer(api.clone(), request, fault, record)
            }
        });
        let name = format!("kubeconfig-proxy-{}", server.url.rsplit(':').next().unwrap());
        let kubeconfig =
            self.kubeconfig_with(&name, |file| file["clusters"][0]["cluster"]["server"] = json!(server.url));
        Proxy { kubeconfig, server, log }
    }
}

fn record(log: &Log, request: &http::Request<Bytes>) -> Arc<Mutex<Request>> {
    let (method, url) = (request.method().to_string(), request.uri().to_string());
    let mut log = log.lock().unwrap();
    let same = log.iter().map(|earlier| earlier.lock().unwrap()).filter(|it| it.method == method && it.url == url);
    let record = Arc::new(Mutex::new(Request {
        attempt: same.count() + 1,
        method,
        url,
        headers: request.headers().clone(),
        body: String::from_utf8_lossy(request.body()).into_owned(),
        status: None,
        response_size: 0,
    }));
    log.push(record.clone());
    record
}

async fn answer(
    api: Api,
    request: http::Request<Bytes>,
    fault: Fault,
    record: Arc<Mutex<Request>>,
) -> io::Result<Response<Body>> {
    let response = inject(&api, request, fault).await?;
    record.lock().unwrap().status = Some(response.status().as_u16());
    let count = move |frame: Frame<Bytes>| {
        record.lock().unwrap().response_size += frame.data_ref().map_or(0, Bytes::len);
        frame
    };
    Ok(response.map(|body| body.map_frame(count).boxed_unsync()))
}

async fn inject(api: &Api, mut request: http::Request<Bytes>, fault: Fault) -> io::Result<Response<Body>> {
    match fault {
        Fault::None => forward(api, request).await,
        Fault::Rewrite(url) => {
            *request.uri_mut() = url.parse().unwrap();
            forward(api, request).await
        }
        Fault::Answer(status, body) => Ok(response(status, body)),
        Fault::ResetBefore => Err(io::ErrorKind::ConnectionReset.into()),
        Fault::ResetAfter => forward(api, request).await.and(Err(io::ErrorKind::ConnectionReset.into())),
        Fault::Hang => std::future::pending().await,
        Fault::Hold(latch) => {
            latch.0.cancelled().await;
            forward(api, request).await
        }
        Fault::Cut(latch) => Ok(forward(api, request).await?.map(|body| {
            let frames = body.into_data_stream().take_until(latch.0.clone().cancelled_owned());
            let cut = stream::once(async move {
                // Gives the server's loop a turn, to send the head of the response first.
                tokio::task::yield_now().await;
                if latch.0.is_cancelled() { Err(io::ErrorKind::ConnectionReset.into()) } else { Ok(Bytes::new()) }
            });
            StreamBody::new(frames.chain(cut).map(|bytes| bytes.map(Frame::data))).boxed_unsync()
        })),
        Fault::WithHeader(fault, name, value) => {
            let mut response = Box::pin(inject(api, request, *fault)).await?;
            response.headers_mut().append(name, http::HeaderValue::from_bytes(value.as_bytes()).unwrap());
            Ok(response)
        }
    }
}

async fn forward(api: &Api, mut request: http::Request<Bytes>) -> io::Result<Response<Body>> {
    *request.uri_mut() = format!("{}{}", api.server(), request.uri()).parse().unwrap();
    request.headers_mut().remove("host");
    let response = api.client.request(request.map(Full::new)).await.map_err(io::Error::other)?;
    Ok(response.map(|body| body.map_err(io::Error::other).boxed_unsync()))
}
