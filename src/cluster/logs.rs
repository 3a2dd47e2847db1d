//! Reads what a container printed.

use std::ops::ControlFlow;
use std::time::Duration;

use super::handle::Cluster;
use super::request::Request;
use super::server::Failure;
use crate::model::{ApiError, Container, Resource};

/// The rest of a longer line is dropped as it arrives.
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
        let request = Request::collection(&Resource::pods(), Some(&container.namespace))
            .segment(&container.pod)
            .segment("log")
            .accept("application/json, */*")
            .parameter("container", &container.name)
            .optional("previous", container.previous.then_some("true"));
        let request = match range {
            LogRange::Last(lines) => request.parameter("tailLines", &lines.to_string()),
            LogRange::Follow => request.parameter("follow", "true"),
        };
        let server = &self.shared.server;
        let read = async {
            server.log_in(self.silence_limit()).await?;
            // The answer to a container that is silent may not even begin.
            let (mut body, mut line) = (server.open(&request, Duration::MAX).await?, Vec::new());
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
