//! What a request is sent through.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use http_body_util::combinators::UnsyncBoxBody;
use tower::BoxError;
use tower::util::BoxCloneSyncService;

pub type RequestBody = Full<Bytes>;
pub type ResponseBody = UnsyncBoxBody<Bytes, BoxError>;

/// It takes requests whose URL is only a path and a query, and sends each once.
pub type Client = BoxCloneSyncService<Request<RequestBody>, Response<ResponseBody>, BoxError>;
