//! The line that `--debug` prints for each attempt at a request. It holds no header and no body.

use std::time::Instant;

use http::StatusCode;

use super::request::Request;

/// Prints its line when it is dropped, so that a request which is abandoned halfway gets one too.
pub struct RequestLog<'a> {
    request: &'a Request,
    started: Instant,
    pub outcome: Outcome,
}

pub enum Outcome {
    Answered(StatusCode),
    /// No complete answer came.
    Failed,
    Cancelled,
}

impl<'a> RequestLog<'a> {
    pub fn start(request: &'a Request) -> Self {
        Self { request, started: Instant::now(), outcome: Outcome::Cancelled }
    }
}

impl Drop for RequestLog<'_> {
    fn drop(&mut self) {
        let outcome = match &self.outcome {
            Outcome::Answered(status) => status.as_str(),
            Outcome::Failed => "failed",
            Outcome::Cancelled => "cancelled",
        };
        log::debug!("{} {outcome} in {}ms", self.request, self.started.elapsed().as_millis());
    }
}
