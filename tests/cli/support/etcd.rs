//! Writes to the etcd of a test's own sandbox, for what the API server does not let a client choose, such as a UID.

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::Value;

use super::RUNTIME;
use super::sandbox::Sandbox;

impl Sandbox {
    /// Stores an object as it is. Only for built-in kinds that are stored under their name with an `s`.
    pub fn store(&self, object: &Value) {
        let (kind, metadata) = (object["kind"].as_str().unwrap().to_lowercase(), &object["metadata"]);
        let namespace = metadata["namespace"].as_str().map(|name| format!("{name}/")).unwrap_or_default();
        let key = format!("/registry/{kind}s/{namespace}{}", metadata["name"].as_str().unwrap());
        // The API server writes protobuf, but reads JSON too.
        let request = put_request(&key, &object.to_string());
        RUNTIME.block_on(async {
            let socket = tokio::net::UnixStream::connect(self.folder().join("etcd-clients:0")).await.unwrap();
            let handshake = hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(socket));
            let (mut sender, connection) = handshake.await.unwrap();
            tokio::spawn(connection);
            let (head, body) = sender.send_request(request).await.unwrap().into_parts();
            let status = body.collect().await.unwrap().trailers().cloned().unwrap_or(head.headers);
            assert_eq!(status["grpc-status"], "0", "etcd refused {key}: {status:?}");
        });
    }
}

/// A gRPC call with a protobuf message of two strings.
fn put_request(key: &str, value: &str) -> http::Request<Full<Bytes>> {
    let mut message = Vec::new();
    for (number, text) in [(1, key), (2, value)] {
        message.push(number << 3 | 2);
        let mut length = text.len();
        while length >= 0x80 {
            message.push(length as u8 | 0x80);
            length >>= 7;
        }
        message.push(length as u8);
        message.extend(text.as_bytes());
    }
    let frame = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
    let request = http::Request::post("http://localhost/etcdserverpb.KV/Put");
    request.header("content-type", "application/grpc").header("te", "trailers").body(frame.into()).unwrap()
}
