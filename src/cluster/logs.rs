//! Reads the logs of a container, line by line.

use std::ops::ControlFlow;
use std::time::Duration;

use http::header::ACCEPT;
use kube::api::LogParams;

use super::handle::Cluster;
use super::request::{Failure, Request};
use crate::model::{ApiError, Container, Resource};

/// The rest of a longer line of a log is dropped as it arrives.
const LINE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum LogRange {
    Last(usize),
    /// From its start until it ends.
    Follow,
}

impl Cluster {
    /// Gives `take` each line. It makes one attempt, and the caller sets the deadline.
    pub async fn read_logs(
        &self,
        container: &Container,
        range: LogRange,
        mut take: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<(), ApiError> {
        let mut params =
            LogParams { container: Some(container.name.clone()), previous: container.previous, ..LogParams::default() };
        match range {
            LogRange::Last(lines) => params.tail_lines = lines.try_into().ok(),
            LogRange::Follow => params.follow = true,
        }
        let request =
            Request::new(&Resource::pods(), Some(&container.namespace), |pods| pods.logs(&container.pod, &params))?;
        let request = request.header(ACCEPT, "application/json, */*");
        let server = &self.shared.server;
        let read = async {
            server.login.ensure_valid(self.silence_limit()).await?;
            // The answer to a container that is silent may not even begin.
            let mut body = server.open(&request, Duration::MAX).await?;
            let mut line = Vec::new();
            while let Some(chunk) = server.read_chunk(&mut body, Duration::MAX).await? {
                for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                    line.extend(piece.iter().take(LINE_BYTES - line.len()));
                    if piece.ends_with(b"\n") && take(&String::from_utf8_lossy(&std::mem::take(&mut line))).is_break() {
                        return Ok(());
                    }
                }
            }
            if !line.is_empty() {
                let _ = take(&String::from_utf8_lossy(&line));
            }
            Ok(())
        };
        self.unless_stopped(read).await?.map_err(|failure: Failure| failure.error)
    }
}
